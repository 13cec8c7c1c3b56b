"""Looks through a file's times for what no single one of them can tell."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.times.column import has_other_format, parse_times, repeats_of
from playhead.core.times.time_format import SECOND, TimeFormat, day_and_month
from playhead.read.decisions import Cell
from playhead.read.records import ReadSettings, Records
from playhead.read.timing import own_times

_MINUTE = 60 * SECOND


class _Minute(NamedTuple):
    """Successive records of one minute on the clock."""

    time: int
    repeat: int  # how much later the clock showed it again, or 0
    places: Numbers


def time_examples(pieces: Iterable[Records], settings: ReadSettings) -> dict[str, Cell]:
    """The first time of each kind that `_kinds_in` knows."""
    examples: dict[str, Cell] = {}
    for records in pieces:
        for rows, texts in _texts_of(records, settings):
            for kind, row in _kinds_in(texts, settings.stream.spelling):
                examples.setdefault(kind, Cell(texts[row].as_py(), int(records.places[rows[row]])))
    return examples


def second_hour(pieces: Iterable[Records], settings: ReadSettings) -> list[tuple[int, int]]:
    """The first and last place of each stretch of records from after the clocks went back."""
    minutes = (minute for records in pieces for minute in _minutes(records, settings))
    whole = (
        _Minute(time, repeat, np.concatenate([part.places for part in parts]))
        for (time, repeat), parts in groupby(minutes, lambda it: (it.time, it.repeat))
    )
    found, before, stretch = [], None, list[_Minute]()
    for minute in chain(whole, [None]):
        if minute and minute.repeat:
            stretch.append(minute)
            continue
        if stretch and len(places := _after_the_change(before, stretch, minute)):
            found.append((int(places.min()), int(places.max())))
        before, stretch = minute, []
    return found


def _texts_of(records: Records, settings: ReadSettings) -> Iterator[tuple[Numbers, Column]]:
    return ((rows, texts) for name, rows, texts in own_times(records, settings) if name)


def _kinds_in(texts: Column, spelling: TimeFormat) -> Iterator[tuple[str, int]]:
    """Rows with a date that is "day_first", "month_first" or "either", and with numbers that are
    plain "epoch" or that all have an "other format" too.
    """
    if spelling.format:
        return
    if spelling.origin is None and (row := pc.index(pc.ascii_is_decimal(texts), True).as_py()) >= 0:
        yield "other format" if has_other_format(texts) else "epoch", row
    # The date is in the first ten characters, which repeat far more than whole times do.
    dates = pc.binary_slice(texts.view(columns.BYTES), 0, 10).dictionary_encode().indices
    for row in np.unique(dates.to_numpy(), return_index=True)[1].tolist():
        left, right = day_and_month(texts[row].as_py()) or (0, 0)
        if left != right and min(left, right) <= 12:
            yield "day_first" if left > 12 else "month_first" if right > 12 else "either", row


def _minutes(records: Records, settings: ReadSettings) -> Iterator[_Minute]:
    """Those that the clock showed twice, and those that may lie next to one."""
    spelling = settings.stream.spelling
    times, repeats = np.zeros((2, len(records.places)), np.int64)
    for rows, texts in _texts_of(records, settings):
        times[rows], _ = parse_times(texts, spelling)
        repeats[rows] = repeats_of(texts, times[rows], spelling)
    if not len(timed := np.flatnonzero(times)):
        return
    times, repeats, places = (
        times[timed] // _MINUTE * _MINUTE,
        repeats[timed],
        records.places[timed],
    )
    edges = np.r_[0, np.flatnonzero(np.diff(times) | np.diff(repeats)) + 1, len(times)]
    twice = np.r_[True, repeats[edges[:-1]] > 0, True]
    for number in np.flatnonzero(twice[:-2] | twice[1:-1] | twice[2:]).tolist():
        start, stop = edges[number : number + 2]
        yield _Minute(int(times[start]), int(repeats[start]), places[start:stop])


def _after_the_change(
    before: _Minute | None, stretch: list[_Minute], after: _Minute | None
) -> Numbers:
    """The places that follow the one step back, where the records around it are in time order."""
    first, nothing = stretch[0], np.zeros(0, np.int64)
    rising = {it.time < first.time for it in [before] if it} | {
        it.time > first.time for it in [after] if it
    }
    if len(rising) != 1:
        return nothing
    if not rising.pop():
        stretch = [it._replace(places=it.places[::-1]) for it in reversed(stretch)]
    if len(stretch) == 1:
        # Hourly records never step back: that hour has twice as many as the ones around it.
        others = [it for it in (before, after) if it]
        is_hourly = all(
            abs(it.time - first.time) in (first.repeat, 2 * first.repeat) for it in others
        )
        is_doubled = all(2 * len(it.places) == len(first.places) for it in others)
        return stretch[0].places[len(first.places) // 2 :] if is_hourly and is_doubled else nothing
    steps = np.array([one.time - other.time for one, other in pairwise(stretch)])
    # A record that is a little late steps back too, but far less than the clock did.
    back = np.flatnonzero(steps >= max(steps.max() // 2, first.repeat // 6))
    if len(back) != 1:
        return nothing
    return np.concatenate([it.places for it in stretch[back[0] + 1 :]])
