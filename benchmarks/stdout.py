"""Five NDJSON files, merged and tagged, through a pipe."""

import json
import sys
from collections.abc import Iterator
from tempfile import TemporaryFile

from benchmarks import data
from benchmarks.harness import REPLAY, RIVALS, Bench, Command, Row


def measure(bench: Bench) -> Iterator[Row]:
    yield from _beside(
        bench, 1_000_000, "heapq_merge.py", "json + heapq script", (4, None), (8, None)
    )
    yield from _beside(bench, 2_000_000, "duckdb_merge.py", "DuckDB", (1, 2), (2, 5))


def _beside(
    bench: Bench,
    events: int,
    script: str,
    rival: str,
    first_goals: tuple[float, float | None],
    cached_goals: tuple[float, float | None],
) -> Iterator[Row]:
    theirs: Command = [sys.executable, RIVALS / script]
    sample = data.scenario(bench.folder, 20_000)
    assert _events(bench, [*REPLAY, sample]) == _events(bench, [*theirs, sample])
    folder = data.scenario(bench.folder, events)
    used = bench.side_by_side(
        {
            "first run": lambda: bench.first_run([*REPLAY, folder]),
            "tape cached": lambda: bench.run([*REPLAY, folder]),
            "rival": lambda: bench.run([*theirs, folder]),
        }
    )
    assert {usage.lines for usage in used.values()} == {events}
    for run, (must, aim) in (("first run", first_goals), ("tape cached", cached_goals)):
        yield Row(
            f"{events:,} events to stdout, {run}",
            str(used[run]),
            f"{rival}: {used['rival']}",
            used["rival"].seconds / used[run].seconds,
            must=must,
            aim=aim,
        )


def _events(bench: Bench, command: Command) -> list[dict[str, object]]:
    """What a command prints, but for the two values that are each tool's own."""
    with TemporaryFile() as output:
        bench.run(command, into=output)
        output.seek(0)
        events = [json.loads(line) for line in output]
    assert all(event.pop("_event_id") and event.pop("_emit_ts") for event in events)
    return events
