"""First runs over the same events in each format."""

import gzip
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks import data
from benchmarks.harness import REPLAY, Bench, Row

_EVENTS, _MESSAGES = 1_000_000, 10_000
_COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "parquet": "FORMAT parquet",
    "json": "FORMAT json, ARRAY true",
}


def measure(bench: Bench) -> Iterator[Row]:
    source = data.scenario(bench.folder, _EVENTS)
    folders = {kind: _converted(source, kind) for kind in (*_COPY_OPTIONS, "ndjson.gz")}
    used = bench.side_by_side(
        {
            kind: lambda folder=folder: bench.first_run([*REPLAY, folder])
            for kind, folder in {"ndjson": source, **folders}.items()
        }
    )
    assert {usage.lines for usage in used.values()} == {_EVENTS}
    for kind in folders:
        yield Row(
            f"Time for {_EVENTS:,} events as .{kind}, first run",
            str(used[kind]),
            f"as .ndjson: {used['ndjson']}",
            used[kind].seconds / used["ndjson"].seconds,
            must=2 if kind in ("csv", "parquet") else None,
            less_is_better=True,
        )
    session = data.made_once(bench.folder / "messages", _write_messages)
    (usage,) = bench.side_by_side({"": lambda: bench.first_run([*REPLAY, session])}).values()
    assert usage.lines == _MESSAGES
    work = f"A folder of {_MESSAGES:,} messages, first run"
    yield Row(work, str(usage), value=usage.seconds, unit="s", must=2, less_is_better=True)


def _converted(source: Path, kind: str) -> Path:
    def convert(draft: Path) -> None:
        for file in source.iterdir():
            copy = draft / f"{file.stem}.{kind}"
            if kind in _COPY_OPTIONS:
                rows = duckdb.read_json(str(file))  # noqa: F841 - DuckDB finds it by name
                duckdb.execute(f"COPY rows TO ? ({_COPY_OPTIONS[kind]})", [str(copy)])
            else:
                with file.open("rb") as plain, gzip.open(copy, "wb", 3) as packed:
                    shutil.copyfileobj(plain, packed)

    return data.made_once(source.with_name(f"{source.name}-{kind}"), convert)


def _write_messages(draft: Path) -> None:
    for number, line in enumerate(data.lines(range(_MESSAGES))):
        topic = draft / f"topic{number % 5}"
        topic.mkdir(exist_ok=True)
        (topic / f"{number * 10}_position.json").write_text(line.replace(",", ",\n  "))
