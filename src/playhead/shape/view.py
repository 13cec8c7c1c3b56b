"""What the timelines that are made of another one have in common."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
import xxhash

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.limits import MEGABYTE
from playhead.order import Timeline
from playhead.order.span import Span

BATCH_BYTES = 2 * MEGABYTE
PARTS = ("payload", "key", "headers")


class ViewSpan(Span):
    """`times` say when the events are sent, which may be after their event times."""

    def __init__(
        self, position: int, times: Numbers, events: Numbers, sizes: Mapping[str, Numbers]
    ) -> None:
        self.position, self.times, self.events, self._part_sizes = position, times, events, sizes
        events["position"] = np.arange(position, position + len(times))
        self.sizes = sum(sizes.values(), np.zeros(len(times), np.int64))

    @classmethod
    def of(cls, position: int, times: Numbers, batch: Batch) -> Self:
        parts = zip(PARTS, (batch.payloads, batch.keys, batch.headers), strict=True)
        nothing = np.zeros(len(batch), np.int64)
        sizes = {name: nothing if it is None else columns.sizes_of(it) for name, it in parts}
        return cls(position, times, batch.events, sizes)

    def sizes_of(self, part: str) -> Numbers:
        return self._part_sizes[part]

    def batch_rows(self, start: int, stop: int | None) -> slice:
        """The rows of a batch that begins at a position: at least one, and not too many bytes."""
        low = start - self.position
        high = int(self._before.searchsorted(self._before[low] + BATCH_BYTES))
        most = len(self) if stop is None else min(stop - self.position, len(self))
        return slice(low, min(max(high, low + 1), most))

    @cached_property
    def _before(self) -> Numbers:
        return columns.offsets_from(self.sizes)


class View(Timeline):
    """The events of a source in another order or number. Nothing of it is stored."""

    def __init__(self, source: Timeline) -> None:
        super().__init__(source.catalogue, source.runs)
        self.source, self.first, self.last = source, source.first, source.last
        self.origin, self.has_own_origin = source.origin, source.has_own_origin
        self._counts = source.counts()

    def over(self, source: Timeline) -> Timeline:
        """The same view of another source."""
        raise NotImplementedError

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(self._counts.values())

    def counts(self) -> dict[str, int]:
        return dict(self._counts)

    def between(self, start: int, end: int) -> Timeline:
        """By event time, so that a late event stays with the range that it is of."""
        return self.over(part) if (part := self.source.between(start, end)) else part

    def only(self, streams: Collection[str]) -> Timeline:
        return self.over(part) if (part := self.source.only(streams)) else part

    def as_released(self) -> Timeline:
        return self

    def file_digests(self) -> dict[str, dict[str, int]]:
        return self.source.file_digests()

    def spans(self) -> Iterator[Span]:
        position = 0
        while position < len(self):
            yield (span := self.span_at(position))
            position += len(span)

    @cached_property
    def grain(self) -> int:
        return self.source.grain

    def _add_counts(self, streams: Numbers) -> None:
        more = np.bincount(streams, minlength=len(self._counts))
        for number in np.flatnonzero(more).tolist():
            self._counts[self.catalogue.names[number]] += int(more[number])


def marked(fingerprint: str, *shape: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode([fingerprint, *shape]))


def whole_batch(source: Timeline, start: int, stop: int) -> Batch:
    return Batch.concat(list(source.batches(start, stop)))


def own_copy(events: Numbers) -> Numbers:
    """Copied as bytes, which is several times as fast as field by field."""
    return events.view(np.uint8).copy().view(events.dtype)


def time_at(timeline: Timeline, position: int) -> int:
    span = timeline.span_at(position)
    return int(span.times[position - span.position])
