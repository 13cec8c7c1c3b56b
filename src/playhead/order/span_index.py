"""Divides runs into spans of time that are small enough to merge in memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from playhead.core import columns
from playhead.core.times.time_format import SECOND
from playhead.tape.reader import SortedSegment

SPAN_EVENTS = 32_768
_SAMPLES_PER_SPAN = 64


class SpanIndex:
    """Where each span begins in time, in the merged order and in every run.

    Events of one instant always share a span, so ties and identical records are settled there.
    """

    def __init__(self, runs: Sequence[SortedSegment]) -> None:
        self.times = _cut_times(runs)
        self._first_span = self.times.searchsorted([run.first for run in runs], "right") - 1
        self._last_span = self.times.searchsorted([run.last for run in runs], "right") - 1
        self._bounds = []
        # The largest of 1 s, 1 ms, 1 µs and 1 ns that divides every event time.
        self.grain = SECOND
        sizes = np.zeros(len(self.times), np.int64)
        for run, first, last in zip(runs, self._first_span, self._last_span, strict=True):
            inner = self.times[first + 1 : last + 1]
            bounds = np.full(len(inner), run.start)
            for _, times in run.time_blocks():
                bounds += times.searchsorted(inner)
                while self.grain > 1 and (times % self.grain).any():
                    self.grain //= 1000
            self._bounds.append(np.r_[run.start, bounds, run.stop])
            sizes[first : last + 1] += np.diff(self._bounds[-1])
        self.positions = columns.offsets_from(sizes)

    def __len__(self) -> int:
        return len(self.times)

    def span_at(self, position: int) -> int:
        return int(self.positions.searchsorted(position, "right")) - 1

    def pieces(self, span: int) -> Iterator[tuple[int, int, int]]:
        """The number, first row and end row of each run that has events in a span."""
        for run in np.flatnonzero((self._first_span <= span) & (span <= self._last_span)).tolist():
            here = span - self._first_span[run]
            start, stop = self._bounds[run][here : here + 2].tolist()
            if start < stop:
                yield run, start, stop


def _cut_times(runs: Sequence[SortedSegment]) -> columns.Numbers:
    samples = [np.array([min(run.first for run in runs)])]
    stride = max(SPAN_EVENTS // _SAMPLES_PER_SPAN, 1)
    seen = 0  # carried across runs, so that many short ones are sampled too
    if sum(map(len, runs)) > SPAN_EVENTS:
        for run in runs:
            for _, times in run.time_blocks():
                samples.append(times[-seen % stride :: stride].copy())
                seen += len(times)
    cuts = np.sort(np.concatenate(samples))[:: max(SPAN_EVENTS // stride, 1)]
    return cuts[np.diff(cuts, prepend=cuts[0] - 1) > 0]
