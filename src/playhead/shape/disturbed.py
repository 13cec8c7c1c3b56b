"""A timeline in which some events come late, and some twice."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import msgspec
import numpy as np

from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.order import Timeline
from playhead.order.span import Span
from playhead.shape.view import BATCH_BYTES, View, ViewSpan, marked, own_copy, whole_batch

MOST_LATE_BYTES = 128 * MEGABYTE
_BLOCK_BYTES = BATCH_BYTES * 7 // 8  # so that a block is one batch of the source, and of the view


class Disturbance(msgspec.Struct, frozen=True):
    """An event's id and the seed decide its lot, so that it has the same in any window."""

    late_share: float
    longest_delay: int
    doubled_share: float
    seed: int

    def delays(self, events: Numbers) -> Numbers:
        """In nanoseconds, and 0 for an event that is on time."""
        delays = np.zeros(len(events), np.int64)
        if self.late_share:
            lots = self._lots(events, 1)
            late = np.flatnonzero(lots < self.late_share)
            delays[late] = 1 + lots[late] / self.late_share * (self.longest_delay - 1)
        return delays

    def are_doubled(self, events: Numbers) -> Numbers:
        if not self.doubled_share:
            return np.zeros(len(events), bool)
        return self._lots(events, 2) < self.doubled_share

    def _lots(self, events: Numbers, purpose: int) -> Numbers:
        """Evenly spread from 0 up to 1, by the mixing steps of SplitMix64."""
        mixed = events["id"][:, 0] ^ events["id"][:, 1]
        mixed += np.uint64((2 * self.seed + purpose) * 0x9E3779B97F4A7C15 % 2**64)
        mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
        lots: Numbers = ((mixed ^ mixed >> 31) >> 11).view(np.int64) * 2.0**-53
        return lots


class _LateEvents(msgspec.Struct, frozen=True):
    """Events of the source, in the order of the times at which they are sent."""

    times: Numbers
    batch: Batch

    def between(self, start: int, end: int) -> Batch | None:
        rows = slice(*self.times.searchsorted((start, end)).tolist())
        return self.batch[rows] if rows.start < rows.stop else None


class _Block(msgspec.Struct, frozen=True):
    span: ViewSpan
    batch: Batch
    in_source: Numbers  # each event's position there


class Disturbed(View):
    """The source is cut into blocks. A late event moves to the block in which it is sent."""

    def __init__(self, source: Timeline, disturbance: Disturbance) -> None:
        super().__init__(source)
        self._disturbance = disturbance
        # Both are replaced whole, never changed, so that threads can share them without a lock.
        self._late: dict[int, _LateEvents] = {}
        self._block: _Block | None = None
        starts, times, counts, late_bytes = [], [], [0], [0]
        waiting = np.empty(0, np.int64)  # when the late events are sent, doubled ones twice
        for span, rows in _blocks_of(source):
            events, first = span.events[rows], int(span.times[rows.start])
            delays, is_doubled = disturbance.delays(events), disturbance.are_doubled(events)
            late = np.flatnonzero(delays > 0)
            sent = np.repeat(events["time"][late] + delays[late], 1 + is_doubled[late])
            later = waiting[waiting >= first]
            counts[-1] += len(waiting) - len(later)
            counts.append(len(events) + int(is_doubled.sum()) - len(sent))
            waiting, self.last = np.r_[later, sent], int(sent.max(initial=self.last))
            starts.append(span.position + rows.start)
            times.append(first)
            late_bytes.append(int(span.sizes[rows][late].sum()) + len(late) * events.itemsize)
            self._add_counts(events["stream"][is_doubled])
        counts[-1] += len(waiting)
        self._starts, self._positions = [*starts, len(source)], np.cumsum(counts)
        self._times = np.array([*times, self.last + 1])
        # Per block, the first one whose late events may reach it.
        reached: Numbers = self._times.searchsorted(self._times[:-1] - disturbance.longest_delay)
        self._reach, held = np.maximum(reached - 1, 0), np.cumsum(late_bytes)
        if (held[1:] - held[self._reach]).max() > MOST_LATE_BYTES:
            raise BadInput(
                f"the events that wait would take more than the limit of {MOST_LATE_BYTES:,} "
                "bytes. Give a smaller share, or a shorter delay.",
                option="late",
            )

    def over(self, source: Timeline) -> Timeline:
        return Disturbed(source, self._disturbance)

    def read(self, start: int, stop: int | None = None) -> Batch:
        block = self._block_at(start)
        rows = block.span.batch_rows(start, stop)
        return replace(block.batch[rows], events=own_copy(block.batch.events[rows]))

    def span_at(self, position: int) -> Span:
        return self._block_at(position).span

    def position_at(self, time: int) -> int:
        position = int(self._positions[max(int(self._times.searchsorted(time)) - 1, 0)])
        if position == len(self):
            return position
        return position + int(self.span_at(position).times.searchsorted(time))

    def place(self, position: int) -> str:
        block = self._block_at(position)
        return self.source.place(int(block.in_source[position - block.span.position]))

    @cached_property
    def fingerprint(self) -> str:
        return marked(self.source.fingerprint, self._disturbance)

    def _block_at(self, position: int) -> _Block:
        block = self._block
        if block is None or not 0 <= position - block.span.position < len(block.span):
            number = int(self._positions.searchsorted(position, "right")) - 1
            block = self._block = self._made_block(number)
        return block

    def _made_block(self, number: int) -> _Block:
        own = self._read_block(number)
        late = {
            it: self._late.get(it) or _late_of(own if it == number else self._read_block(it))
            for it in range(self._reach[number], number + 1)
            if self._disturbance.late_share
        }
        self._late = late
        arrived = filter(
            None, (it.between(*self._times[number : number + 2]) for it in late.values())
        )
        batch = Batch.concat([own, *arrived])
        times = batch.events["time"] + batch.events["delay"]
        is_sent = np.concatenate([own.events["delay"] == 0, np.ones(len(batch) - len(own), bool)])
        rows = np.flatnonzero(is_sent)
        rows = rows[np.argsort(times[rows], kind="stable")]
        if self._disturbance.doubled_share:
            rows = np.repeat(rows, 1 + self._disturbance.are_doubled(batch.events)[rows])
        batch = batch[rows]
        batch.events["is_repeat"][1:] = rows[1:] == rows[:-1]
        in_source = batch.events["position"].copy()
        span = ViewSpan.of(int(self._positions[number]), times[rows], batch)
        return _Block(span, batch, in_source)

    def _read_block(self, number: int) -> Batch:
        batch = whole_batch(self.source, *self._starts[number : number + 2])
        batch.events["delay"] = self._disturbance.delays(batch.events)
        return batch


def _late_of(batch: Batch) -> _LateEvents:
    late = np.flatnonzero(batch.events["delay"] > 0)
    times = batch.events["time"][late] + batch.events["delay"][late]
    order = np.argsort(times, kind="stable")
    return _LateEvents(times[order], batch[late[order]])


def _blocks_of(source: Timeline) -> Iterator[tuple[Span, slice]]:
    for span in source.spans():
        ends = span.sizes.cumsum()
        cuts = ends.searchsorted(np.arange(_BLOCK_BYTES, ends[-1], _BLOCK_BYTES))
        for low, high in pairwise(sorted({0, *cuts.tolist(), len(span)})):
            yield span, slice(low, high)
