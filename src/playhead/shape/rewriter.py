"""The step that gives a run's events their ids and times, on their way from a schedule."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from playhead.core import columns
from playhead.core.batch import Batch, emit_time
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput, Setting
from playhead.core.payloads import Form
from playhead.core.times.time_format import SECOND
from playhead.edit.scan import Scan
from playhead.edit.spans import Spans, replaced
from playhead.order.schedule import ENDLESS, Schedule
from playhead.shape.groups import groups_of
from playhead.shape.retime import (
    FoundTimes,
    Retiming,
    find_times,
    first_written_time,
    moved,
    moved_one,
)
from playhead.shape.time_finder import TimeFinder

_LAST_SHIFTED = 9_214_646_400 * SECOND  # 2262, where nanoseconds pass 64 bits
_FEW_EVENTS = 8
_KEPT_BATCHES = 4


class _ReadAhead(msgspec.Struct, frozen=True):
    position: int
    payloads: Column
    times: list[FoundTimes]


class Rewriter:
    """`read` does all that can be done ahead. `stamped` adds what depends on the clock."""

    def __init__(self, schedule: Schedule, retiming: Retiming) -> None:
        self.schedule, self._retiming = schedule, retiming
        self._groups = groups_of(schedule.timeline)
        self._times_in = TimeFinder(schedule.timeline, self._groups).times_in
        self._played_at = [it for it in self._groups if it.stream.played_at_field]
        self.stamps = retiming.mode == "wall" or bool(self._played_at)
        self._epochs = _epochs(schedule) if retiming.mode != "off" else np.empty(0)
        self._ahead: deque[_ReadAhead] = deque(maxlen=_KEPT_BATCHES)
        self._latest = 0

    def read(self, position: int, stop: int = ENDLESS) -> Batch:
        """The same on every call, so that a target can be compared with it."""
        batch = self.schedule.read(position, stop)
        if self._retiming.salt:
            batch.events["id"][:, 1] += np.uint64(self._retiming.salt)
        if self._retiming.mode == "shift":
            return moved(batch, self._times_in(batch), self._shifts(batch.events))
        if self._retiming.mode == "wall":
            self._ahead.append(_ReadAhead(position, batch.payloads, self._times_in(batch)))
        return batch

    def batches(self, stop: int) -> Iterator[Batch]:
        """All that lies before a position."""
        position = 0
        while position < stop:
            yield (batch := self.read(position, stop))
            position += len(batch)

    def stamped(self, batch: Batch, now: float) -> Batch:
        """Part of a batch that was read. `now` is on the timer, as its due times are."""
        if self._retiming.mode == "wall":
            batch = self._at_due_times(batch, now)
        if self._played_at:
            scan = Scan(batch.payloads, batch.events["form"])
            spans = self._played_at_in(scan, batch.events["stream"])
            edits = [(it, b'"%b"' % emit_time()) for it in spans]
            batch = replace(batch, payloads=replaced(batch.payloads, *edits))
        return batch

    def unstamped(self, payloads: Column, streams: Numbers) -> Column:
        """Any payloads of these streams, with a 0 for each value that `stamped` would change."""
        scan = Scan(payloads, Form.ANY)
        spans = self._played_at_in(scan, streams)
        if self._retiming.mode == "wall":
            spans += [part for it in find_times(self._groups, scan, streams) for part in it.parts]
        return replaced(payloads, *((it, b"0") for it in spans))

    def _played_at_in(self, scan: Scan, streams: Numbers) -> list[Spans]:
        return [it.find(scan, streams, it.stream.played_at_field) for it in self._played_at]

    def _shifts(self, events: Numbers) -> Numbers:
        timeline, period = self.schedule.timeline, self.schedule.recorded_period
        passes, shift = events["position"] // len(timeline), self._retiming.shift_ns
        if timeline.last + shift + int(passes[-1]) * period > _LAST_SHIFTED:
            wall = Setting("retime", "wall")
            raise BadInput("the loop has shifted times past the year 2261. Use ", wall, ".")
        epochs = self._epochs[events["stream"]] // SECOND * SECOND
        return np.asarray(shift + passes * period - epochs)

    def _at_due_times(self, batch: Batch, now: float) -> Batch:
        events, by = batch.events, self._moves_to_due_times(batch.events, now)
        first, last = int(events["position"][0]), int(events["position"][-1])
        for ahead in tuple(self._ahead):
            if ahead.position <= first <= last < ahead.position + len(ahead.payloads):
                if len(batch) == len(ahead.payloads):
                    return moved(batch, ahead.times, by)
                rows = events["position"] - ahead.position
                if len(batch) > _FEW_EVENTS:
                    times = [it.taken(rows, ahead.payloads, batch.payloads) for it in ahead.times]
                    return moved(batch, times, by)
                each = zip(rows.tolist(), by.tolist(), events["time"].tolist(), strict=True)
                payloads = [moved_one(ahead.payloads, ahead.times, *it) for it in each]
                return replace(batch, payloads=columns.from_bytes(payloads))
        return moved(batch, self._times_in(batch), by)

    def _moves_to_due_times(self, events: Numbers, now: float) -> Numbers:
        waits = events["due"] - now
        waits[np.isnan(waits)] = 0
        # Two clocks are read a moment apart, which must not let time step back.
        due = np.maximum(time.time_ns() + (waits * SECOND).astype(np.int64), self._latest)
        if events["is_repeat"][0] and self._latest:
            due[0] = self._latest
        self._latest = int(due[-1])
        # A late event shows when it should have come.
        due -= (events["delay"] / (self.schedule.speed or 1)).astype(np.int64)
        grain = self.schedule.timeline.grain
        moves: Numbers = (due - events["time"] - self._epochs[events["stream"]]) // grain * grain
        return moves


def _epochs(schedule: Schedule) -> Numbers:
    """Per stream, the instant that its payloads give to time 0 of the timeline.

    That is 1970, unless the timeline counts from the start of play, as message folders do.
    """
    whole = schedule.window.whole
    epochs = np.zeros(len(whole.catalogue.streams), np.int64)
    for number, name in enumerate(whole.catalogue.names if whole.has_own_origin else ()):
        written, on_timeline = first_written_time(whole.only([name])) or (0, 0)
        epochs[number] = written - on_timeline
    return epochs
