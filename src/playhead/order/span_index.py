"""Divides runs into spans that are small enough to merge in memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from playhead.core import columns
from playhead.core.columns import Numbers
from playhead.tape.reader import SortedSegment

SPAN_EVENTS = 16_384
# Each run in a span has a cost of its own, so a span over many runs is made larger.
_EVENTS_PER_RUN, _MOST_GROWTH = 256, 8
_SAMPLES_PER_SPAN = 512


class SpanIndex:
    """Where each span begins in time and in the merged order, and its rows in every run.

    Time is cut into periods, each of which is one span. An instant that has too many events for
    one span is a period of its own, and is divided among several.
    """

    def __init__(self, runs: Sequence[SortedSegment]) -> None:
        firsts, lasts = np.array([run.first for run in runs]), np.array([run.last for run in runs])
        at_once = (np.arange(len(runs)) - np.sort(lasts).searchsorted(np.sort(firsts))).max() + 1
        size = int(np.clip(at_once * _EVENTS_PER_RUN, SPAN_EVENTS, SPAN_EVENTS * _MOST_GROWTH))
        self._cuts = _cut_times(runs, size)
        self._first = self._cuts.searchsorted(firsts, "right") - 1
        self._last = self._cuts.searchsorted(lasts, "right") - 1
        # Per run, its first row in each of its periods, and its end.
        self._bounds_at = columns.offsets_from(self._last - self._first + 2)
        self._bounds = np.empty(self._bounds_at[-1], np.int64)
        sizes = np.zeros(len(self._cuts), np.int64)
        for run, first, last, at in zip(
            runs, self._first, self._last, self._bounds_at, strict=False
        ):
            bounds = self._bounds[at : at + last - first + 2]
            bounds[:-1], bounds[-1] = run.start, run.stop
            for times in run.time_blocks() if first < last else ():
                bounds[1:-1] += times.searchsorted(self._cuts[first + 1 : last + 1])
            sizes[first : last + 1] += bounds[1:] - bounds[:-1]
        self._starts = columns.offsets_from(sizes)
        is_instant = np.append(np.diff(self._cuts) == 1, False)
        crowded = np.flatnonzero(is_instant & (sizes > size))
        inner = (np.arange(self._starts[it], self._starts[it + 1], size) for it in crowded)
        self.positions = _distinct([self._starts, *inner])

    def __len__(self) -> int:
        return len(self.positions) - 1

    def span_at(self, position: int) -> int:
        return int(self.positions.searchsorted(position, "right")) - 1

    def start_near(self, time: int) -> int:
        """The position at which the period of a time begins."""
        return int(self._starts[self._cuts.searchsorted(time, "right") - 1])

    def period_of(self, span: int) -> range:
        """The spans that share its period."""
        period = self._period(span)
        return range(*self.positions.searchsorted(self._starts[period : period + 2]))

    def _period(self, span: int) -> int:
        return int(self._starts.searchsorted(self.positions[span], "right")) - 1

    def pieces(self, span: int) -> Iterator[tuple[int, int, int]]:
        """The number, first row and end row of each run that has events in a span."""
        period = self._period(span)
        runs = np.flatnonzero((self._first <= period) & (period <= self._last))
        here = self._bounds_at[runs] + period - self._first[runs]
        starts = self._bounds[here]
        # At one instant the runs follow each other, so a span is a stretch of them end to end.
        ends = self._starts[period] + columns.offsets_from(self._bounds[here + 1] - starts)
        kept = np.clip(ends, *self.positions[span : span + 2])
        pieces = np.column_stack(
            [runs, starts + kept[:-1] - ends[:-1], starts + kept[1:] - ends[:-1]]
        )
        return map(tuple, pieces[kept[:-1] < kept[1:]].tolist())


def _cut_times(runs: Sequence[SortedSegment], size: int) -> Numbers:
    samples = [np.array([min(run.first for run in runs)])]
    stride = max(size // _SAMPLES_PER_SPAN, 1)
    seen = 0  # carried across runs, so that many short ones are sampled too
    if sum(map(len, runs)) > size:
        for run in runs:
            for times in run.time_blocks():
                samples.append(times[-seen % stride :: stride].copy())
                seen += len(times)
    cuts = np.sort(np.concatenate(samples))[:: max(size // stride, 1)]
    crowded = cuts[1:][cuts[1:] == cuts[:-1]]
    return _distinct([cuts, crowded + 1])


def _distinct(parts: list[Numbers]) -> Numbers:
    """In order. `np.unique` would import `numpy.ma`, which takes longer than a small replay."""
    values = np.sort(np.concatenate(parts))
    distinct: Numbers = values[np.diff(values, prepend=values[0] - 1) > 0]
    return distinct
