"""What it takes to read a replay back and compare it."""

from collections.abc import Iterator

from benchmarks import data
from benchmarks.harness import PLAYHEAD, Bench, Row
from tests.standins.broker import Broker


def measure(bench: Bench, events: int = 10_000_000) -> Iterator[Row]:
    def verified(count: int, *target: str) -> tuple[str, str, float]:
        options = ["--scenario", data.scenario(bench.folder, count), "--key=mmsi", *target]
        sent = bench.run([*PLAYHEAD, "replay", *options])
        usage = bench.run([*PLAYHEAD, "verify", *options])
        return str(usage), f"sending them: {sent}", usage.peak_mb

    output = bench.folder / "verified.ndjson"
    output.unlink(missing_ok=True)
    figures = verified(events, "--target=file", f"--output={output}")
    output.unlink()
    yield Row(f"Verifying {events:,} events in a file", *figures, "MB", 500, None, True)
    with Broker(java_options=["-Xmx1g"]) as broker:
        figures = verified(events, "--target=kafka", *broker.options)
    yield Row(f"Verifying {events:,} events in Kafka", *figures, "MB", 500, None, True)
