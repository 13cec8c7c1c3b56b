"""Sending to Apache Kafka and recording from it. The broker runs on the same cores.

Every sender is idempotent and waits for its acknowledgements. kcat is handed its lines merged and
tagged, and writes to one partition.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import data
from benchmarks.harness import PLAYHEAD, REPLAY, RIVALS, Bench, Command, Row, Usage
from tests.standins.broker import Broker

_FEW = 40
_STREAMS = [f"s{number}" for number in range(5)]
_KCAT = ["enable.idempotence=true", "linger.ms=50", "queue.buffering.max.messages=2000000"]


def measure(bench: Bench, events: int = 2_000_000) -> Iterator[Row]:
    with Broker({"log.segment.delete.delay.ms": 0}, java_options=["-Xmx1g"]) as broker:
        yield from _sending(bench, broker, events)
        yield _recording(bench, broker, events)


def _sending(bench: Bench, broker: Broker, events: int) -> Iterator[Row]:
    def ours(folder: Path) -> Command:
        return [*REPLAY, folder, "--target", "kafka", *broker.options]

    def script(folder: Path) -> Command:
        return [sys.executable, RIVALS / "kafka_script.py", folder, broker.bootstrap_servers]

    def kcat(folder: Path) -> Command:
        options = ["-P", "-b", broker.bootstrap_servers, *(f"-X{it}" for it in _KCAT)]
        return ["kcat", *options, "-t", _STREAMS[0], "-p", "0", "-l", _tagged(bench, folder)]

    def trial(command: Command, count: int, *, is_first: bool = False) -> Usage:
        broker.reset()
        for topic in _STREAMS:
            broker.create_topic(topic)
        usage = bench.first_run(command) if is_first else bench.run(command)
        assert broker.count() == count
        return usage

    def arrivals(command: Command) -> list[object]:
        trial(command, _FEW)
        found = [json.loads(it.value) | {"_event_id": "", "_emit_ts": ""} for it in broker.drain()]
        return sorted(found, key=lambda event: event["seq"])

    few, folder = (data.scenario(bench.folder, count) for count in (_FEW, events))
    assert arrivals(ours(few)) == arrivals(script(few)) == arrivals(kcat(few))
    trial(kcat(folder), events)  # the broker's code is compiled as it runs
    used = bench.side_by_side(
        {
            "first run": partial(trial, ours(folder), events, is_first=True),
            "cached": partial(trial, ours(folder), events),
            "kcat": partial(trial, kcat(folder), events),
            "script": partial(trial, script(folder), events),
        }
    )
    yield _row(
        "Kafka, first run", events, used["first run"], "json and produce()", used["script"], 5
    )
    yield _row("Kafka, cached", events, used["cached"], "kcat", used["kcat"], 0.7, aim=1)


def _recording(bench: Bench, broker: Broker, events: int) -> Row:
    broker.reset()
    sending = ["--target", "kafka", *broker.options, "--topic", "orders", "--key", "mmsi"]
    bench.run([*REPLAY, data.scenario(bench.folder, events), *sending])
    output = bench.folder / "recorded"
    source = ["--from", "kafka", *broker.options, "--topic", "orders"]
    ours = [*PLAYHEAD, "record", *source, "--since=earliest", "--until=now", "--output", output]
    script = [sys.executable, RIVALS / "kafka_record.py", broker.bootstrap_servers, "orders"]

    def trial(command: Command) -> Usage:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        usage = bench.run(command)
        assert sum(map(_messages_in, output.glob("*.ndjson"))) == events
        shutil.rmtree(output)
        return usage

    used = bench.side_by_side(
        {"ours": partial(trial, ours), "script": partial(trial, [*script, output / "a.ndjson"])}
    )
    return _row("Recording from Kafka", events, used["ours"], "poll() and json", used["script"], 3)


def _messages_in(path: Path) -> int:
    with path.open("rb") as file:
        return sum(line.startswith(b'{"time"') for line in file)


def _tagged(bench: Bench, folder: Path) -> Path:
    def write(draft: Path) -> None:
        with (draft / "lines").open("wb") as file:
            bench.run([*REPLAY, folder], into=file)

    return data.made_once(folder.with_name(f"{folder.name}-ready"), write) / "lines"


def _row(
    work: str,
    events: int,
    ours: Usage,
    rival: str,
    theirs: Usage,
    must: float,
    aim: float | None = None,
) -> Row:
    rate, their_rate = (f"{events / it.seconds:,.0f} events/s" for it in (ours, theirs))
    return Row(
        work, rate, f"{rival}: {their_rate}", theirs.seconds / ours.seconds, must=must, aim=aim
    )
