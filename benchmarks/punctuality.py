"""When lines reach the reader of a pipe, and how soon a command answers."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.harness import PLAYHEAD, REPLAY, RIVALS, Bench, Command, Row
from tests.standins.broker import Broker
from tests.standins.hub import Hub

_PACED = 10_000


def measure(bench: Bench) -> Iterator[Row]:
    yield from _lateness(bench)
    yield _drift(bench)
    yield _waiting(bench)
    engine = "import cyclopts, msgspec, pyarrow.compute, pydantic.main, xxhash, yaml"
    yield _start(bench, "`playhead --help`", [*PLAYHEAD, "--help"], "import cyclopts, rich.console")
    yield _start(
        bench, "First event of a bundled scenario", [*REPLAY, "01-ais-dark-near-cable"], engine
    )


def _lines(bench: Bench, command: Command) -> list[tuple[float, bytes]]:
    """Each line of a process, with the time at which it was read."""
    times, blocks = [], []
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=bench.environment,
        cwd=bench.folder,
    ) as process:
        while block := os.read(process.stdout.fileno(), 65536):
            times.append(time.time())
            blocks.append(block)
    assert process.returncode == 0
    arrivals = np.repeat(times, [block.count(b"\n") for block in blocks]).tolist()
    return list(zip(arrivals, b"".join(blocks).split(b"\n"), strict=False))


def _arrivals(bench: Bench, command: Command) -> np.ndarray:
    """Seconds from the start of a process until each of its lines was read."""
    began = time.time()
    return np.array([arrived for arrived, _ in _lines(bench, command)]) - began


def _medians(bench: Bench, *trials: Callable[[], float], rounds: int = 1) -> list[float]:
    results = [[trial() for trial in trials] for _ in range(bench.repeats * rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def _lateness(bench: Bench) -> Iterator[Row]:
    """With `--retime wall`, each event carries the time that was planned for it."""
    bench = replace(bench, environment=bench.environment | {"PLAYHEAD_MASK_KEY": "k" * 32})
    folder = data.made_once(bench.folder / "microseconds", _write_microseconds)
    command = [*REPLAY, folder, *("--pace=realtime", "--retime=wall", "--key=mmsi", "--mask=name")]

    def p99(arrivals: Iterable[tuple[float, bytes]]) -> float:
        late = [
            arrived - datetime.fromisoformat(json.loads(line)["timestamp"]).timestamp()
            for arrived, line in arrivals
        ]
        assert len(late) == _PACED
        return float(np.percentile(late, 99)) * 1000

    def at_a_pipe() -> float:
        return p99(_lines(bench, command))

    def bare_loop() -> float:
        """It has no anchor to show, so its earliest line is taken as exactly on time."""
        loop = [sys.executable, RIVALS / "wait_loop.py", str(_PACED), "0.001"]
        late = _arrivals(bench, loop) - np.arange(_PACED) / 1000
        return float(np.percentile(late - late.min(), 99)) * 1000

    def at_a_hub() -> float:
        with Hub() as hub:
            bench.run([*command, "--target=eventhub", *hub.options])
            return p99((event.arrived, event.body) for event in hub.events)

    def at_the_broker() -> float:
        broker.reset()
        broker.create_topic("paced", 4, {"message.timestamp.type": "LogAppendTime"})
        bench.run([*command, "--target=kafka", *broker.options, "--topic=paced"])
        # The broker's clock counts whole milliseconds, so the middle of each is taken.
        return p99(((it.timestamp + 0.5) / 1000, it.value) for it in broker.drain("paced"))

    work = "Lateness at 1,000 events/s with retime and a mask, p99"
    ours, floor = _medians(bench, at_a_pipe, bare_loop)
    beside = f"bare wait loop: {floor:.2f} ms"
    yield Row(f"{work}, at a pipe", f"{ours:.2f} ms", beside, ours, "ms", 0.5, 0.2, True)
    yield Row(f"{work}, at a hub", f"{_medians(bench, at_a_hub)[0]:.1f} ms")
    with Broker(java_options=["-Xmx1g"]) as broker:
        (late,) = _medians(bench, at_the_broker)
    yield Row(f"{work}, at the broker", f"{late:.1f} ms", "", late, "ms", 50, None, True)


def _write_microseconds(folder: Path) -> None:
    """Retiming keeps the precision of the data."""
    lines = data.lines(range(_PACED), step_ms=1)
    (folder / "s.ndjson").write_text("".join(it.replace('Z"', '001Z"', 1) for it in lines))


def _drift(bench: Bench) -> Row:
    folder = data.scenario(bench.folder, 100_001, step_ms=1000)
    command = [*REPLAY, folder, "--pace", "accelerated", "20000"]
    (error,) = _medians(bench, lambda: abs(np.ptp(_arrivals(bench, command)) - 5) * 1000)
    work = "100,001 events 1 s apart, at 20,000x"
    return Row(work, f"{error:.2f} ms off", "5 s exactly", error, "ms", 10, 1, True)


def _waiting(bench: Bench) -> Row:
    command = [*REPLAY, data.scenario(bench.folder, 2, streams=1, step_ms=10_000), "--pace"]
    used = bench.side_by_side(
        {it: lambda it=it: bench.run([*command, it]) for it in ("realtime", "asfast")}
    )
    cpu = [f"{usage.cpu_seconds:.2f} CPU s" for usage in used.values()]
    return Row("Two events with a silence of 10 s", cpu[0], f"without the silence: {cpu[1]}")


def _start(bench: Bench, work: str, command: Command, imports: str) -> Row:
    bare = [sys.executable, "-c", f"{imports}; print(flush=True)"]
    _arrivals(bench, command)
    ours, floor = _medians(
        bench, lambda: _arrivals(bench, command)[0], lambda: _arrivals(bench, bare)[0], rounds=3
    )
    return Row(
        work,
        f"{ours:.2f} s",
        f"imports alone: {floor:.2f} s",
        ours - floor,
        "s more",
        0.3,
        0.1,
        True,
    )
