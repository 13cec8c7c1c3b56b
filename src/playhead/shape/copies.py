"""A timeline with several copies of each event, as if from as many devices."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.limits import MEGABYTE
from playhead.core.times.time_format import SECOND
from playhead.edit.scan import Scan
from playhead.edit.spans import Spans, merged, replaced, texts_at
from playhead.edit.variants import Variants, variants_of
from playhead.order import Timeline
from playhead.order.span import Span
from playhead.shape.groups import StreamGroup, groups_of
from playhead.shape.primed import key_numbers
from playhead.shape.view import BATCH_BYTES, PARTS, View, ViewSpan, marked, time_at

SPAN_EVENTS = 16_384
# The events whose copies are still to come are held in memory: about three times this.
_HELD_BYTES = 8 * MEGABYTE
_EVENT_BYTES = 256  # what is held beside an event's own bytes
_SAMPLE_EVENTS = 32_768
_COPY_STEPS = np.array([0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


class _CopiesSpan(msgspec.Struct, frozen=True):
    span: ViewSpan
    sources: Numbers  # per event, the position of its original
    copies: Numbers  # and which copy it is. The original is 0


class _Originals(msgspec.Struct, frozen=True):
    position: int
    batch: Batch
    spans: Spans  # of the fields that vary
    values: Variants
    keys: Variants | None


class Copied(View):
    """Copy n of every event is sent n steps after it, so each copy keeps its device's rhythm."""

    def __init__(self, source: Timeline, count: int) -> None:
        super().__init__(source)
        self._copies, self._groups = count, groups_of(source)
        self._counts = {name: events * count for name, events in self._counts.items()}
        self._step = min(_usual_interval(source), _longest_holdable(source)) // count
        self._spread = self._step * (count - 1)
        self.last += self._spread
        self._has_other_key = np.any(
            [it.is_member & _varies_key(it) for it in self._groups], axis=0
        )
        # Both are replaced whole, never changed, so that threads can share them without a lock.
        self._made: _CopiesSpan | None = None
        self._originals: _Originals | None = None

    def over(self, source: Timeline) -> Timeline:
        return Copied(source, self._copies)

    def read(self, start: int, stop: int | None = None) -> Batch:
        made = self._made_at(start)
        rows = made.span.batch_rows(start, stop)
        sources, copies = made.sources[rows], made.copies[rows]
        held = self._holding(int(made.sources[rows.start :].min()), int(sources.max()) + 1)
        taken = sources - held.position
        batch = held.batch[taken]
        batch.events["position"] = made.span.events["position"][rows]
        batch.events["id"] = made.span.events["id"][rows]
        spans, numbers = held.spans.taken(taken, held.batch.payloads, batch.payloads)
        spans, numbers = spans[is_copy := copies[spans.rows] > 0], numbers[is_copy]
        payloads = replaced(batch.payloads, (spans, held.values.of(numbers, copies[spans.rows])))
        if held.keys is None or batch.keys is None:
            return replace(batch, payloads=payloads)
        differs = (copies > 0) & self._has_other_key[batch.events["stream"]]
        differs &= columns.sizes_of(batch.keys) > 0
        keys = pc.if_else(differs, held.keys.of(taken, copies), batch.keys)
        return replace(batch, payloads=payloads, keys=keys)

    def span_at(self, position: int) -> Span:
        return self._made_at(position).span

    def position_at(self, time: int) -> int:
        low, high = (self.source.position_at(it) for it in (time - self._spread, time))
        if low == high:
            return low * self._copies
        times = np.concatenate([span.times[rows] for span, rows in self._pieces(low, high)])
        return low * self._copies + int(self._sent_before(time, times).sum())

    def place(self, position: int) -> str:
        made = self._made_at(position)
        return self.source.place(int(made.sources[position - made.span.position]))

    @cached_property
    def fingerprint(self) -> str:
        varied = [stream.vary for stream in self.catalogue.streams]
        return marked(self.source.fingerprint, self._copies, self._step, varied)

    def _sent_before(self, time: int, times: Numbers) -> Numbers:
        """How many copies of the events at these times."""
        begun = np.maximum(-((times - time) // self._step), 0)
        return np.asarray(np.minimum(begun, self._copies))

    def _pieces(self, low: int, high: int) -> list[tuple[Span, slice]]:
        pieces = []
        while low < high:
            span = self.source.span_at(low)
            pieces.append((span, slice(low - span.position, high - span.position)))
            low = span.position + len(span)
        return pieces

    def _made_at(self, position: int) -> _CopiesSpan:
        start, made = position - position % SPAN_EVENTS, self._made
        if made is None or made.span.position != start:
            made = self._made = self._made_span(start, min(start + SPAN_EVENTS, len(self)))
        return made

    def _made_span(self, start: int, stop: int) -> _CopiesSpan:
        low, high = start // self._copies, (stop - 1) // self._copies + 1
        if self._step:
            # Position p is sent within one spread after the original at p // copies is.
            earliest, latest = time_at(self.source, low), time_at(self.source, high - 1)
            low = self.source.position_at(earliest - self._spread)
            high = self.source.position_at(latest + self._spread + 1)
        pieces = self._pieces(low, high)
        times = np.concatenate([span.times[rows] for span, rows in pieces])
        rows, copies = self._in_order(times, start - low * self._copies, stop - low * self._copies)
        events = np.concatenate([span.events[it].view(np.uint8) for span, it in pieces])
        events = events.view(pieces[0][0].events.dtype).take(rows)
        for half, step in enumerate(_COPY_STEPS):
            events["id"][:, half] += copies.astype(np.uint64) * step
        sizes = {
            part: np.concatenate([span.sizes_of(part)[it] for span, it in pieces])[rows]
            for part in PARTS
        }
        span = ViewSpan(start, times[rows] + copies * self._step, events, sizes)
        return _CopiesSpan(span, rows + low, copies)

    def _in_order(self, times: Numbers, start: int, stop: int) -> tuple[Numbers, Numbers]:
        """Of all copies of these events, the row and copy of those from `start` to `stop`."""
        if not self._step:
            return np.divmod(np.arange(start, stop), self._copies)

        def time_of(number: int) -> int:
            """The last time before which no more than that many are sent."""
            first = int(times[number // self._copies])
            near = range(first, first + self._spread + 1)
            low, high = times.searchsorted((first - self._spread, near.stop)).tolist()
            number, around = number - low * self._copies, times[low:high]
            up_to = bisect_right(near, number, key=lambda it: self._sent_before(it, around).sum())
            return first + up_to - 1

        firsts = self._sent_before(time_of(start), times)
        counts = self._sent_before(time_of(stop - 1) + 1, times) - firsts
        rows = np.repeat(np.arange(len(times)), counts)
        copies = np.arange(len(rows)) + (firsts - counts.cumsum() + counts)[rows]
        order = np.argsort(times[rows] + copies * self._step, kind="stable")
        order = order[start - firsts.sum() :][: stop - start]
        return rows[order], copies[order]

    def _holding(self, low: int, high: int) -> _Originals:
        held = self._originals
        if held and held.position <= low and high <= held.position + len(held.batch):
            return held
        is_near = held is not None and 0 <= low - held.position < len(held.batch)
        parts = [held.batch[low - held.position :]] if held and is_near else []
        # As much again is read as is kept, so that no event is searched more than a few times.
        wanted, end = max(sum(it.nbytes for it in parts), BATCH_BYTES), low + sum(map(len, parts))
        for part in self.source.batches(end):
            parts.append(part)
            wanted, end = wanted - part.nbytes, end + len(part)
            if end >= high and wanted <= 0:
                break
        batch = Batch.concat(parts)
        spans = _varied_spans(self._groups, batch)
        values = variants_of(texts_at(batch.payloads, spans), are_json=True)
        keys = None if batch.keys is None else variants_of(batch.keys, are_json=False)
        held = self._originals = _Originals(low, batch, spans, values, keys)
        return held


def _varies_key(group: StreamGroup) -> bool:
    key, vary = group.stream.key, group.stream.vary
    varied = {spelling for path in vary for spelling in group.spellings(path)}
    return not (key and vary and varied.isdisjoint(group.spellings(key)))


def _varied_spans(groups: Sequence[StreamGroup], batch: Batch) -> Spans:
    scan, streams = Scan(batch.payloads, batch.events["form"]), batch.events["stream"]
    found = [
        group.find(scan, streams, path)
        for group in groups
        for path in dict.fromkeys(filter(None, group.stream.vary or [group.stream.key]))
    ]
    return scan.texts_and_numbers(merged(found)[0])


def _usual_interval(source: Timeline) -> int:
    """From one of a key's events to its next, at the beginning. Copies are spread over that."""
    sample = source.batches(0, _SAMPLE_EVENTS)
    batch = Batch.concat([replace(it, payloads=columns.from_bytes([])) for it in sample])
    order = np.argsort(keys := key_numbers(batch), kind="stable")
    gaps = np.diff(batch.events["time"][order])
    gaps = gaps[(np.diff(keys[order]) == 0) & (gaps > 0)]
    # Longer than the gaps within one report of several events, and shorter than a rare outage.
    return int(np.quantile(gaps, 0.9, method="lower")) if len(gaps) else SECOND


def _longest_holdable(source: Timeline) -> int:
    """A time in which the source never has more events than can be held."""
    marks, filled = [], 0
    for span in source.spans():
        after = filled + (span.sizes + _EVENT_BYTES).cumsum()
        is_mark = np.diff(after // _HELD_BYTES, prepend=filled // _HELD_BYTES) > 0
        marks += span.times[is_mark].tolist()
        filled = int(after[-1])
    return min((late - early for early, late in zip(marks, marks[2:], strict=False)), default=2**62)
