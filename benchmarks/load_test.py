"""A recording of 20 devices drives 20,000 into a real Kafka broker."""

import json
import subprocess
from collections.abc import Iterator
from tempfile import TemporaryFile

from benchmarks import data
from benchmarks.harness import PLAYHEAD, Bench, Command, Row
from tests.standins import wait_until
from tests.standins.broker import Broker

_DEVICES, _COPIES = 20, 1000


def measure(bench: Bench, rate: int = 50_000, ramp: int = 10, seconds: int = 60) -> Iterator[Row]:
    events = rate * ramp // 2 + rate * seconds
    recording = data.scenario(bench.folder, events // _COPIES, streams=1, keys=_DEVICES)
    with Broker(java_options=["-Xmx1g"]) as broker:
        broker.create_topic("s0")
        options = ["--scenario", recording, "--key", "mmsi", "--copies", str(_COPIES)]
        options += ["--target", "kafka", *broker.options]
        replay = [*PLAYHEAD, "replay", *options, "--max-rate", str(rate), "--ramp", f"{ramp}s"]
        usage = bench.run([*replay, "--report", "report.json"])
        assert broker.count() == events
        # Every event was acknowledged, so the time that it took tells the rate after the ramp.
        took = json.loads((bench.folder / "report.json").read_text())["seconds"]
        reached = rate * seconds / (took - ramp)
        work = f"{_DEVICES * _COPIES:,} devices to Kafka for {seconds} s, after a ramp"
        off, asked = abs(reached / rate - 1) * 100, f"asked for: {rate:,}"
        yield Row(work, f"{reached:,.0f} events/s", asked, off, "% off", 1, less_is_better=True)
        peak = usage.peak_mb
        yield Row(f"Memory for {work}", f"{peak:,.0f} MB", "", peak, "MB", 400, less_is_better=True)
        broker.reset()
        broker.create_topic("s0")
        yield _killed_and_resumed(bench, broker, replay, [*PLAYHEAD, "verify", *options], events)


def _killed_and_resumed(
    bench: Bench, broker: Broker, replay: Command, verify: Command, events: int
) -> Row:
    (bench.folder / "checkpoint.json").unlink(missing_ok=True)
    replay = [*replay, "--checkpoint", "checkpoint.json"]
    with subprocess.Popen(
        replay, stderr=subprocess.DEVNULL, env=bench.environment, cwd=bench.folder
    ) as process:
        try:
            wait_until(lambda: broker.count() > events // 3, 300)
        finally:
            process.kill()
    assert broker.count() < events
    bench.run(replay)
    with TemporaryFile() as output:
        bench.run([*verify, "--json"], into=output)
        output.seek(0)
        counts = json.load(output)
    assert counts["expected"] == counts["found"] == events
    faults = counts["missing"] + counts["altered"] + counts["out_of_order"]
    ours = f"{counts['found']:,} found, {counts['repeats']:,} repeats"
    return Row("The same, killed, resumed and verified", ours, "", faults, "faults", 0, None, True)
