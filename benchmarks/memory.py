"""Peak memory, and how it and the time grow with the input."""

import sys
from collections.abc import Iterator

from benchmarks import data
from benchmarks.harness import REPLAY, RIVALS, Bench, Row

_EVENTS = 10_000_000


def measure(bench: Bench) -> Iterator[Row]:
    """One run each: these are long, and peak memory hardly varies."""
    for order, most in (("in order", 400), ("shuffled", 700)):
        small, large = (
            data.scenario(bench.folder, events, shuffled=order == "shuffled")
            for events in (_EVENTS // 10, _EVENTS)
        )
        tenth, ours = bench.first_run([*REPLAY, small]), bench.first_run([*REPLAY, large])
        bench.empty_cache()
        rival = bench.run([sys.executable, RIVALS / "duckdb_merge.py", large])
        assert ours.lines == rival.lines == _EVENTS
        work = f"Peak memory at {_EVENTS:,} events, {order}"
        yield Row(work, str(ours), f"DuckDB: {rival}", ours.peak_mb, "MB", most, 300, True)
        growth = ours.seconds / tenth.seconds
        yield Row(f"Time for ten times the events, {order}", str(ours), f"a tenth: {tenth}", growth)
    loop = [*REPLAY, data.scenario(bench.folder, 4, streams=1), "--passes"]
    few, many = bench.run([*loop, "100000"]), bench.run([*loop, "1000000"])
    assert many.lines == 4_000_000
    yield Row("A loop of 1,000,000 passes over 4 events", str(many), f"100,000 passes: {few}")
