"""Event Hubs Capture's files to stdout, on a first run."""

import json
import sys
from collections.abc import Iterator
from datetime import timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks import data
from benchmarks.harness import REPLAY, RIVALS, Bench, Command, Row, beside
from tests.messages.support import capture_file, captured

_PARTITIONS, _STEP_MS, _MESSAGES_A_WINDOW = 4, 10, 30_000  # a file for every five minutes


def measure(bench: Bench, count: int = 1_000_000) -> Iterator[Row]:
    def commands(folder: Path) -> list[Command]:
        return [[*REPLAY, folder], [sys.executable, RIVALS / "capture_sort.py", folder]]

    played, sorted_ = (_events(bench, it) for it in commands(_capture(bench, 1000)))
    assert played == sorted_
    ours, script = commands(_capture(bench, count))
    used = bench.side_by_side(
        {"ours": lambda: bench.first_run(ours), "script": lambda: bench.run(script)}
    )
    assert used["ours"].lines == used["script"].lines == count
    work = f"{count:,} Capture messages to stdout, first run"
    yield beside(work, used["ours"], "fastavro and a sort", used["script"], must=1.5)


def _events(bench: Bench, command: Command) -> list[object]:
    with TemporaryFile() as output:
        bench.run(command, into=output)
        output.seek(0)
        return [json.loads(line) | {"_event_id": "", "_emit_ts": ""} for line in output]


def _capture(bench: Bench, count: int) -> Path:
    def row(number: int, line: str) -> object:
        at = data.START + timedelta(milliseconds=number * _STEP_MS)
        system = {
            "x-opt-enqueued-time": round(at.timestamp() * 1000),
            "x-opt-partition-key": str(number % 40),
        }
        return captured(number // _PARTITIONS, line.rstrip().encode(), at=at, system=system)

    def write(draft: Path) -> None:
        for first, partition in product(range(0, count, _MESSAGES_A_WINDOW), range(_PARTITIONS)):
            numbers = range(first + partition, min(first + _MESSAGES_A_WINDOW, count), _PARTITIONS)
            began = data.START + timedelta(milliseconds=first * _STEP_MS)
            path = draft / f"space/orders/{partition}/{began:%Y/%m/%d/%H/%M/%S}.avro"
            path.parent.mkdir(parents=True)
            path.write_bytes(capture_file(map(row, numbers, data.lines(numbers))))

    return data.made_once(bench.folder / f"capture-{count}", write)
