"""First runs over the same events, laid out in many files or as a table."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from benchmarks import data
from benchmarks.harness import PLAYHEAD, REPLAY, RIVALS, Bench, Row, beside

_TABLE_EVENTS, _DAYS = 6_000_000, 30
_SPREAD_EVENTS, _STREAMS, _FILES = 1_000_000, 1000, 10_000


def measure(bench: Bench) -> Iterator[Row]:
    yield from _tables(bench)
    yield from _many_files(bench)


def _tables(bench: Bench) -> Iterator[Row]:
    folder = data.made_once(bench.folder / f"month-{_TABLE_EVENTS}", _write_month)
    start = data.START + timedelta(days=_DAYS // 2, hours=12)
    hour = ["--start", start.isoformat(), "--end", (start + timedelta(hours=1)).isoformat()]
    commands = {"DuckDB": [PLAYHEAD[0], RIVALS / "duckdb_delta.py", folder / "Delta"]}
    for kind in ("Parquet", "Delta"):
        commands[kind] = [*REPLAY, folder / kind]
        commands[f"{kind} hour"] = [*commands[kind], *hour]
    used = bench.side_by_side({k: partial(bench.first_run, it) for k, it in commands.items()})
    assert {used[it].lines for it in ("DuckDB", "Parquet", "Delta")} == {_TABLE_EVENTS}
    assert used["Parquet hour"].lines == used["Delta hour"].lines > 0
    work = f"{_TABLE_EVENTS:,} events of a Delta table to stdout, first run"
    yield beside(work, used["Delta"], "DuckDB", used["DuckDB"], must=1, aim=2)
    for kind in ("Parquet", "Delta"):
        work = f"One hour out of {_DAYS} days of {kind}, first run"
        whole = f"all {_TABLE_EVENTS:,} events"
        yield beside(work, used[f"{kind} hour"], whole, used[kind], must=5, aim=20)


def _write_month(draft: Path) -> None:
    """A file a day, as a nightly job leaves them."""
    (draft / "Parquet").mkdir()
    each, lines = _TABLE_EVENTS // _DAYS, draft / "day.ndjson"
    for day in range(_DAYS):
        with lines.open("w", encoding="utf-8") as file:
            numbers = range(day * each, (day + 1) * each)
            file.writelines(data.lines(numbers, step_ms=86_400_000 // each))
        table = pa.table(duckdb.read_json(str(lines)))
        table = table.set_column(0, "timestamp", table[0].cast(pa.timestamp("us", "UTC")))
        pq.write_table(table, draft / f"Parquet/{data.START + timedelta(day):%Y-%m-%d}.parquet")
        write_deltalake(draft / "Delta", table, mode="append")
    lines.unlink()


def _many_files(bench: Bench) -> Iterator[Row]:
    few = data.scenario(bench.folder, _SPREAD_EVENTS)
    folders = {
        "five": few,
        f"{_STREAMS:,} streams": data.scenario(bench.folder, _SPREAD_EVENTS, streams=_STREAMS),
        f"{_FILES:,} files": data.made_once(
            few.with_name(f"{few.name}-in-{_FILES}"), partial(_split, few)
        ),
    }
    used = bench.side_by_side(
        {name: partial(bench.first_run, [*REPLAY, it]) for name, it in folders.items()}
    )
    assert {usage.lines for usage in used.values()} == {_SPREAD_EVENTS}
    five = used.pop("five")
    for name, usage in used.items():
        yield Row(
            f"Time for {_SPREAD_EVENTS:,} events in {name}, first run",
            str(usage),
            f"in five files: {five}",
            usage.seconds / five.seconds,
            must=2,
            aim=1.3,
            less_is_better=True,
        )


def _split(source: Path, draft: Path) -> None:
    each = _SPREAD_EVENTS // _FILES
    for file in source.iterdir():
        lines = file.read_bytes().splitlines(keepends=True)
        for start in range(0, len(lines), each):
            part = draft / f"{file.stem}-part{start // each:05}.ndjson"
            part.write_bytes(b"".join(lines[start : start + each]))
