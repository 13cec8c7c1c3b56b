"""What each option that shapes a replay costs, and a filter, a mask and a set beside DuckDB."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from tempfile import TemporaryFile

from benchmarks import data
from benchmarks.harness import REPLAY, RIVALS, Bench, Command, Row, beside

# Each sends about as many events as a plain replay, so that starting up weighs the same in both.
_OPTIONS = {
    "where": ["--where", "sog_kn>0.2"],
    "mask": ["--mask", "name"],
    "set": ["--set", "env=staging"],
    "drop": ["--drop", "callsign"],
    "rename-stream": ["--rename-stream", "s0=first"],
    "prime": ["--start", "+10s", "--prime"],
    "late": ["--late", "5%:2m"],
    "duplicate": ["--duplicate", "1%"],
}
_COPIES = 100
_STAGING = ["--where", "sog_kn>10", "--mask", "name", "--set", "env=staging"]


def measure(bench: Bench, events: int = 2_000_000) -> Iterator[Row]:
    bench = replace(bench, environment=bench.environment | {"PLAYHEAD_MASK_KEY": "a benchmark"})
    yield from _beside_plain(bench, events)
    yield from _beside_duckdb(bench, events)


def _beside_plain(bench: Bench, events: int) -> Iterator[Row]:
    plain = [*REPLAY, data.scenario(bench.folder, events), "--key", "mmsi"]
    few = data.scenario(bench.folder, events // _COPIES, step_ms=1000)
    copies = [*REPLAY, few, "--key", "mmsi", "--copies", str(_COPIES)]
    commands = {f"`--{name}`": [*plain, *options] for name, options in _OPTIONS.items()}
    commands[f"`--copies {_COPIES}`"] = copies
    commands["all but copies"] = [*plain, *chain(*_OPTIONS.values())]
    commands["all together"] = [*copies, *chain(*_OPTIONS.values())]
    for run, timed in (("first run", bench.first_run), ("cached", bench.run)):
        for work, command in commands.items():
            if run == "cached":
                bench.run(plain), bench.run(command)
            used = bench.side_by_side(
                {"plain": partial(timed, plain), work: partial(timed, command)}
            )
            each = {name: usage.seconds / usage.lines for name, usage in used.items()}
            yield Row(
                f"Time for each event sent, {run}: {work}",
                f"{used[work].lines:,} events in {used[work]}",
                f"plain: {events:,} in {used['plain']}",
                each[work] / each["plain"],
                must=2.5 if work.startswith("all") else 1.5,
                less_is_better=True,
            )


def _beside_duckdb(bench: Bench, events: int) -> Iterator[Row]:
    theirs: Command = [sys.executable, RIVALS / "shape_duckdb.py"]
    sample = data.scenario(bench.folder, 20_000)
    assert _events(bench, [*REPLAY, sample, *_STAGING]) == _events(bench, [*theirs, sample])
    ours = [*REPLAY, folder := data.scenario(bench.folder, events), *_STAGING]
    used = bench.first_and_cached(ours, [*theirs, folder])
    assert len({usage.lines for usage in used.values()}) == 1
    for run, must in (("first run", 1), ("cached", 3)):
        work = f"A filter, a mask and a set on {events:,} events, {run}"
        yield beside(work, used[run], "DuckDB", used["rival"], must)


def _events(bench: Bench, command: Command) -> list[dict[str, object]]:
    """What a command prints, without its own ids and times, and with its pseudonyms numbered."""
    with TemporaryFile() as output:
        bench.run(command, into=output)
        output.seek(0)
        events = [json.loads(line) for line in output]
    numbers: dict[str, int] = {}
    for event in events:
        assert event.pop("_event_id") and event.pop("_emit_ts") and "TRADER" not in event["name"]
        event["name"] = numbers.setdefault(event["name"], len(numbers))
    return events
