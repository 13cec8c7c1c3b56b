"""When each event of each pass is due, in scenario seconds from the start of play."""

import math
from bisect import bisect_left
from functools import cached_property

import numpy as np

from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.errors import Words
from playhead.core.limits import MEGABYTE
from playhead.core.options import PaceOptions
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline, Window
from playhead.order.span import Span

ENDLESS = 2**62
_PASS_STEP = np.uint64(0x9FB21C651E98DF25)
_REPEATED_EVENTS = 4096


class Schedule:
    """A position counts events through all passes: pass times the event count, plus index."""

    def __init__(self, window: Window, options: PaceOptions, timeline: Timeline) -> None:
        """`timeline` is what is sent: the window's events, as the shape has made them."""
        self.window, self.timeline, self.options = window, timeline, options
        self.notes: list[tuple[Words, ...]] = []  # for the plan and the summary
        # None is as fast as possible.
        self.speed = 1.0 if options.pace == "realtime" else options.speed
        passes = options.passes or (ENDLESS if options.loop or options.duration else 1)
        self.end = min(len(self.timeline) * passes, ENDLESS)
        self._max_gap = round((options.max_gap or 0) * SECOND)
        # Per span: the time of the event before it, and that event's offset.
        self._span_starts: dict[int, tuple[int, int]] = {}
        length = self._shorten_silences() if self._max_gap else self._recorded_length
        self.length = length / SECOND if self.timeline else 0.0

    @property
    def _recorded_length(self) -> int:
        return self.timeline.last - self.timeline.origin

    def _shorten_silences(self) -> int:
        time, offset = self.timeline.origin, 0
        for span in self.timeline.spans():
            self._span_starts[span.position] = time, offset
            time, offset = int(span.times[-1]), int(self._nanoseconds(span)[-1])
        return offset

    def _nanoseconds(self, span: Span) -> Numbers:
        if not self._max_gap:
            return np.asarray(span.times - self.timeline.origin)
        time, offset = self._span_starts[span.position]
        offsets: Numbers = np.minimum(np.diff(span.times, prepend=time), self._max_gap).cumsum()
        return offsets + offset

    def offsets(self, span: Span) -> Numbers:
        """The offsets of a span's events in the first pass."""
        return self._nanoseconds(span) / SECOND

    @cached_property
    def recorded_period(self) -> int:
        """Event time from one pass to the next, in ns: the window and one average gap more.

        It is whole in the data's own unit, so that retiming by it loses no digit.
        """
        length, timeline = self._recorded_length, self.timeline
        gap = (timeline.last - timeline.first) // max(len(timeline) - 1, 1) or SECOND
        grain = SECOND if length >= 60 * SECOND else timeline.grain
        return -(-(length + gap) // grain) * grain

    @cached_property
    def period(self) -> float:
        """Scenario seconds from one pass to the next."""
        gap = self.recorded_period - self._recorded_length
        return self.length + min(gap, self._max_gap or gap) / SECOND

    @property
    def expected_seconds(self) -> float | None:
        """Wall time, where the options decide it. Endless is infinite."""
        options = self.options
        if self.end == ENDLESS or not self.end:
            return (options.duration or math.inf) if self.end else 0.0
        if not self.speed and not options.max_rate:
            return None
        paced = self.offset_at(self.end - 1) / self.speed if self.speed else 0.0
        capped, ramp = (self.end - 1) / (options.max_rate or math.inf), options.ramp or 0.0
        # A ramp lets out half as many events as the full rate would in its time.
        capped = math.sqrt(2 * capped * ramp) if capped < ramp / 2 else capped + ramp / 2
        return min(max(paced, capped), options.duration or math.inf)

    def offset_at(self, position: int) -> float:
        passes, index = divmod(position, len(self.timeline))
        span = self.timeline.span_at(index)
        return float(self.offsets(span)[index - span.position]) + (passes and passes * self.period)

    def position_at(self, offset: float) -> int:
        """The position of the first event that is due at or after an offset."""
        if not self.timeline:
            return 0
        passes = int(max(offset, 0) // self.period)
        within, count = offset - passes * self.period, len(self.timeline)
        if self._max_gap:
            starts = [(before / SECOND, start) for start, (_, before) in self._span_starts.items()]
            span = self.timeline.span_at(starts[max(bisect_left(starts, (within, 0)) - 1, 0)][1])
            index = span.position + int(self.offsets(span).searchsorted(within))
        else:
            index = self.timeline.position_at(self.timeline.origin + round(within * SECOND))
        return passes * count + index

    def read(self, position: int, stop: int = ENDLESS) -> Batch:
        """A batch that begins at a position, with the offsets and ids of its pass."""
        count = len(self.timeline)
        if position >= count and (whole := self._whole_pass):
            # Many short passes in one batch, or each would pay for a batch of its own.
            most = min(_REPEATED_EVENTS, 2 * MEGABYTE * count // whole.nbytes)
            positions = np.arange(position, min(position + most, stop))
            batch = whole[positions % count]
        else:
            index = position % count
            batch = self._read_pass(index, index + stop - position)
            positions = np.arange(position, position + len(batch))
        if position >= count:
            passes = positions // count
            batch.events["position"] = positions
            batch.events["offset"] += passes * self.period
            batch.events["id"][:, 0] += passes.astype(np.uint64) * _PASS_STEP
        return batch

    def _read_pass(self, index: int, stop: int) -> Batch:
        batch = self.timeline.read(index, stop)
        span = self.timeline.span_at(index)
        rows = slice(index - span.position, index - span.position + len(batch))
        if self._max_gap:
            batch.events["offset"] = self.offsets(span)[rows]
        else:
            batch.events["offset"] = (span.times[rows] - self.timeline.origin) / SECOND
        return batch

    @cached_property
    def _whole_pass(self) -> Batch | None:
        count = len(self.timeline)
        if count > _REPEATED_EVENTS:
            return None
        batch = self._read_pass(0, count)
        return batch if len(batch) == count and batch.nbytes <= 2 * MEGABYTE else None
