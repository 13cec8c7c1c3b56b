"""Peak memory of all processes together, and how it and the time grow with the input."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from benchmarks import data
from benchmarks.harness import REPLAY, Bench, Row

EVENTS = 10_000_000


def measure(bench: Bench) -> Iterator[Row]:
    """One run each: these are long, and peak memory hardly varies."""
    for order in ("in order", "shuffled"):
        small, large = (
            data.scenario(bench.folder, events, shuffled=order == "shuffled")
            for events in (EVENTS // 10, EVENTS)
        )
        tenth, ours = bench.first_run([*REPLAY, small]), bench.first_run([*REPLAY, large])
        assert ours.lines == EVENTS
        work = f"Peak memory at {EVENTS:,} events, {order}"
        yield Row(work, str(ours), "", ours.peak_mb, "MB", 400, 300, True)
        growth = ours.seconds / tenth.seconds
        yield Row(f"Time for ten times the events, {order}", str(ours), f"a tenth: {tenth}", growth)
    for rows, days, what in (
        (EVENTS // 2, 1, "at one instant"),
        (EVENTS // 5, 3, "with only a date"),
    ):
        ours = bench.first_run([*REPLAY, _dated(bench.folder, rows, days)])
        assert ours.lines == rows
        work = f"Peak memory at {rows:,} CSV rows {what}"
        yield Row(work, str(ours), "", ours.peak_mb, "MB", 400, 300, True)
    loop = [*REPLAY, data.scenario(bench.folder, 4, streams=1), "--passes"]
    few, many = bench.run([*loop, str(EVENTS // 100)]), bench.run([*loop, str(EVENTS // 10)])
    assert many.lines == 4 * EVENTS // 10
    work = f"A loop of {EVENTS // 10:,} passes over 4 events"
    yield Row(work, str(many), f"{EVENTS // 100:,} passes: {few}")


def _dated(folder: Path, rows: int, days: int) -> Path:
    """Each row comes twice, so that identical records must be told apart."""

    def write(draft: Path) -> None:
        dates = [f"{data.START + timedelta(day):%Y-%m-%d}" for day in range(days)]
        with (draft / "meters.csv").open("w", encoding="utf-8") as file:
            file.write("timestamp,meter,kwh\n")
            file.writelines(
                f"{dates[row * days // rows]},m{row // 2},{row // 2 % 997}.5\n"
                for row in range(rows)
            )

    return data.made_once(folder / f"dated-{rows}-{days}", write)
