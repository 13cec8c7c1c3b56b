"""First runs over the same events in each format."""

import gzip
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import duckdb

from benchmarks import data
from benchmarks.harness import REPLAY, RIVALS, Bench, Command, Row, beside

_EVENTS, _MESSAGES, _FILES = 2_000_000, 10_000, 10_000
_COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "parquet": "FORMAT parquet",
    "json": "FORMAT json, ARRAY true",
}


def measure(bench: Bench) -> Iterator[Row]:
    for kind in ("csv", "parquet"):
        yield _beside_duckdb(bench, kind)
    yield _many_csv_files(bench)
    yield from _beside_ndjson(bench, ("json", "ndjson.gz"))
    session = data.made_once(bench.folder / "messages", _write_messages)
    (usage,) = bench.side_by_side({"": lambda: bench.first_run([*REPLAY, session])}).values()
    assert usage.lines == _MESSAGES
    work = f"A folder of {_MESSAGES:,} messages, first run"
    yield Row(work, str(usage), value=usage.seconds, unit="s", must=2, less_is_better=True)


def _beside_duckdb(bench: Bench, kind: str) -> Row:
    theirs: Command = [sys.executable, RIVALS / "duckdb_tables.py"]
    sample = _converted(data.scenario(bench.folder, 20_000), kind)
    assert _events(bench, [*REPLAY, sample]) == _events(bench, [*theirs, sample, kind])
    folder = _converted(data.scenario(bench.folder, _EVENTS), kind)
    ours, rival = bench.side_by_side(
        {
            "ours": lambda: bench.first_run([*REPLAY, folder]),
            "rival": lambda: bench.run([*theirs, folder, kind]),
        }
    ).values()
    assert ours.lines == rival.lines == _EVENTS
    work = f"{_EVENTS:,} events of {kind} to stdout, first run"
    return beside(work, ours, "DuckDB", rival, must=1, aim=2)


def _many_csv_files(bench: Bench) -> Row:
    events = _EVENTS // 2
    few, each = _converted(data.scenario(bench.folder, events), "csv"), events // _FILES

    def split(draft: Path) -> None:
        for file in few.iterdir():
            header, *rows = file.read_bytes().splitlines(keepends=True)
            for start in range(0, len(rows), each):
                part = draft / f"{file.stem}-part{start // each:05}.csv"
                part.write_bytes(b"".join([header, *rows[start : start + each]]))

    folder = data.made_once(few.with_name(f"{few.name}-in-{_FILES}"), split)
    many, five = bench.side_by_side(
        {it.name: lambda it=it: bench.first_run([*REPLAY, it]) for it in (folder, few)}
    ).values()
    assert many.lines == five.lines == events
    work = f"Time for {events:,} events in {_FILES:,} CSV files, first run"
    ratio = many.seconds / five.seconds
    return Row(
        work, str(many), f"in five files: {five}", ratio, must=2, aim=1.3, less_is_better=True
    )


def _beside_ndjson(bench: Bench, kinds: tuple[str, ...]) -> Iterator[Row]:
    source = data.scenario(bench.folder, _EVENTS)
    folders = {"ndjson": source} | {kind: _converted(source, kind) for kind in kinds}
    used = bench.side_by_side(
        {
            kind: lambda folder=folder: bench.first_run([*REPLAY, folder])
            for kind, folder in folders.items()
        }
    )
    assert {usage.lines for usage in used.values()} == {_EVENTS}
    for kind in kinds:
        yield Row(
            f"Time for {_EVENTS:,} events as .{kind}, first run",
            str(used[kind]),
            f"as .ndjson: {used['ndjson']}",
            used[kind].seconds / used["ndjson"].seconds,
            less_is_better=True,
        )


def _events(bench: Bench, command: Command) -> list[dict[str, object]]:
    """What a command prints, but for the values that each tool spells its own way."""
    with TemporaryFile() as output:
        bench.run(command, into=output)
        output.seek(0)
        events = [json.loads(line) for line in output]
    assert all(it.pop(name) for it in events for name in ("timestamp", "_event_id", "_emit_ts"))
    return events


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
