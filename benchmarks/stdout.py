"""Five NDJSON files, merged and tagged, through a pipe; and what they cost the cache."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks import data
from benchmarks.harness import REPLAY, RIVALS, Bench, Command, Row, Usage, beside

EVENTS, MANY_EVENTS = 2_000_000, 10_000_000
_SAMPLE_EVENTS = 20_000
_DUCKDB = [sys.executable, RIVALS / "duckdb_merge.py"]
_GOALS = {"first run": (1.5, 2), "cached": (4, 6)}
_NO_GOALS = dict.fromkeys(_GOALS, (None, None))


def measure(bench: Bench) -> Iterator[Row]:
    vessels = partial(data.scenario, bench.folder)
    script = [sys.executable, RIVALS / "heapq_merge.py"]
    goals = {"first run": (4, None), "cached": (8, None)}
    yield from _beside(bench, vessels, EVENTS // 2, "events", "json + heapq script", script, goals)
    for events in (EVENTS, MANY_EVENTS):
        yield from _beside(bench, vessels, events, "events", "DuckDB", _DUCKDB, _GOALS)
    for shape, events in (("short", EVENTS), ("nested", EVENTS // 2)):
        make = partial(data.shaped, bench.folder, shape)
        yield from _beside(bench, make, events, f"{shape} records", "DuckDB", _DUCKDB, _NO_GOALS)
    if data.ADSB.exists():
        make, rival = partial(data.shaped, bench.folder, "adsb"), [*_DUCKDB, "DOUBLE"]
        yield from _beside(bench, make, EVENTS, "ADS-B records", "DuckDB", rival, _NO_GOALS)
    yield _cache_size(bench, vessels(EVENTS))
    yield _cache_size(bench, data.shaped(bench.folder, "short", EVENTS))
    yield _grown(bench)


def _beside(
    bench: Bench,
    make: Callable[[int], Path],
    events: int,
    what: str,
    rival: str,
    theirs: Command,
    goals: dict[str, tuple[float | None, float | None]],
) -> Iterator[Row]:
    sample, folder = make(_SAMPLE_EVENTS), make(events)
    assert _events(bench, [*REPLAY, sample]) == _events(bench, [*theirs, sample])
    used = bench.first_and_cached([*REPLAY, folder], [*theirs, folder])
    assert {usage.lines for usage in used.values()} == {events}
    for run, (must, aim) in goals.items():
        work = f"{events:,} {what} of {_size(folder) // events} bytes to stdout, {run}"
        yield beside(work, used[run], rival, used["rival"], must, aim)


def _events(bench: Bench, command: Command) -> tuple[list[object], list[str]]:
    """The times in the order printed, and the events but for the values that are each tool's own.

    DuckDB keeps no order among the events of one instant.
    """
    with TemporaryFile() as output:
        bench.run(command, into=output)
        output.seek(0)
        events = [json.loads(line) for line in output]
    assert all(event.pop("_event_id") and event.pop("_emit_ts") for event in events)
    return [event["timestamp"] for event in events], sorted(map(json.dumps, events))


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _cache_size(bench: Bench, folder: Path) -> Row:
    bench.first_run([*REPLAY, folder])
    cache, size = _size(Path(bench.environment["PLAYHEAD_CACHE_DIR"])), _size(folder)
    work = f"The cache of {EVENTS:,} sorted records of {size // EVENTS} bytes"
    files = f"the files: {size / 1e6:,.0f} MB"
    return Row(work, f"{cache / 1e6:,.1f} MB", files, 100 * cache / size, "%", 20, None, True)


def _grown(bench: Bench) -> Row:
    """Only the first second is sent, so nearly all of the time is the load's."""
    source, file = data.scenario(bench.folder, EVENTS, streams=1), bench.folder / "growing.ndjson"
    size, command = _size(source), [*REPLAY, file, "--end", "+1s"]
    shutil.copyfile(source / "s0.ndjson", file)
    more = "".join(data.lines(range(EVENTS, EVENTS + EVENTS // 100)))

    def whole() -> Usage:
        os.truncate(file, size)
        time.sleep(2)  # or the file's stamp is too fresh to be trusted
        return bench.first_run(command)

    def grown() -> Usage:
        with file.open("a", encoding="utf-8", newline="") as out:
            out.write(more)
        return bench.run(command)

    used = bench.side_by_side({"whole": whole, "same": lambda: bench.run(command), "grown": grown})
    file.unlink()
    first, again = (used[it].seconds - used["same"].seconds for it in ("whole", "grown"))
    return Row(
        f"Loading {EVENTS:,} events again after 1% was added, hashing included",
        str(used["grown"]),
        f"first run: {used['whole']}; unchanged: {used['same']}",
        100 * again / first,
        "%",
        less_is_better=True,
    )
