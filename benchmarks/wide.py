"""Each feature of the command line, and inputs of unusual shapes, beside a plain replay."""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.harness import PLAYHEAD, REPLAY, Bench, Row, Usage

_EVENTS = 500_000


def measure(bench: Bench) -> Iterator[Row]:
    plain = data.scenario(bench.folder, _EVENTS)

    def shaped(events: int = _EVENTS, **shape: int) -> Path:
        return data.scenario(bench.folder, events, **shape)

    def first(*arguments: str | Path) -> Callable[[], Usage]:
        return lambda: bench.first_run([*REPLAY, *arguments])

    def cached(command: str, *arguments: str) -> Callable[[], Usage]:
        return lambda: bench.run([*PLAYHEAD, command, "--scenario", plain, *arguments])

    def checkpointed() -> Usage:
        (bench.folder / "checkpoint.json").unlink(missing_ok=True)
        return cached("replay", "--checkpoint", "checkpoint.json")()

    first_runs = {
        "the same bytes in events of 5 KB": first(shaped(_EVENTS * 2 // 25, padding=4600)),
        "1,000 streams": first(shaped(streams=1000)),
        "100,000 keys": first(shaped(keys=100_000), "--key", "mmsi"),
        "one NaN in 1,000 lines": first(_spoiled(plain, "nan", '"loa_m":NaN')),
        "one bad line in 1,000, skipped": first(
            _spoiled(plain, "bad", "?"), "--on-bad-record", "skip"
        ),
        "`--retime shift`": first(plain, "--retime", "shift"),
        "plain": first(plain),
    }
    yield from _beside_plain(bench, "first run", first_runs)
    cached_runs = {
        "a minute's window": cached("replay", "--start", "+30m", "--end", "+31m"),
        "`--checkpoint`": checkpointed,
        "a finished checkpoint": cached("replay", "--checkpoint", "checkpoint.json"),
        "`--retime shift`": cached("replay", "--retime", "shift"),
        "`--retime wall`": cached("replay", "--retime", "wall"),
        "`--max-gap`": cached("replay", "--speed", "1e9", "--max-gap", "5ms"),
        "`inspect`": cached("inspect"),
        "`kql`": cached("kql"),
        "plain": cached("replay"),
    }
    cached_runs["`--retime shift`"]()  # which notes in the cache where the time fields are
    yield from _beside_plain(bench, "cached", cached_runs)


def _beside_plain(bench: Bench, run: str, trials: dict[str, Callable[[], Usage]]) -> Iterator[Row]:
    used = bench.side_by_side(trials)
    plain = used.pop("plain")
    for work, usage in used.items():
        ratio = usage.seconds / plain.seconds
        yield Row(
            f"Time for {_EVENTS:,} events, {run}: {work}",
            str(usage),
            f"plain: {plain}",
            ratio,
            must=1.5 if "--retime" in work else None,
            less_is_better=True,
        )


def _spoiled(source: Path, name: str, replacement: str) -> Path:
    def write(draft: Path) -> None:
        for file in source.iterdir():
            lines = file.read_text().splitlines(keepends=True)
            lines[::1000] = [line.replace('"loa_m":180.5', replacement) for line in lines[::1000]]
            (draft / file.name).write_text("".join(lines))

    return data.made_once(source.with_name(f"{source.name}-{name}"), write)
