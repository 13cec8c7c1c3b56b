"""Finds the time fields of a batch. A large replay notes in the cache where they were."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
import xxhash

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.edit.scan import Scan
from playhead.edit.spans import Spans, edges_of
from playhead.edit.times import TimeMover
from playhead.order import Timeline
from playhead.shape.copies import Copied
from playhead.shape.groups import StreamGroup
from playhead.shape.retime import FoundTimes, find_times
from playhead.tape.cache import Cache
from playhead.tape.index import Packed

_NOTE_VERSION = "time fields 2"
# Anything smaller is searched too quickly to be worth a file.
LEAST_EVENTS, LEAST_BATCH_BYTES = 20_000, MEGABYTE // 4


class _NotedSpans(msgspec.Struct, array_like=True):
    """Each is counted from the last one's row and from its own row's start, so they pack well."""

    count: int
    steps: Packed
    starts: Packed
    sizes: Packed

    @classmethod
    def of(cls, spans: Spans, edges: Numbers) -> Self:
        steps, starts = np.diff(spans.rows, prepend=-1), spans.starts - edges[spans.rows]
        return cls(len(spans), *map(Packed.of, (steps, starts, spans.stops - spans.starts)))

    def spans(self, edges: Numbers) -> Spans:
        rows = np.full(self.count, self.steps.values()).cumsum() - 1
        starts = edges.take(rows) + self.starts.values()
        return Spans(rows, starts, starts + self.sizes.values())


class _NotedField(msgspec.Struct, array_like=True):
    parts: list[_NotedSpans]
    is_event_time: bool

    @classmethod
    def of(cls, found: FoundTimes, edges: Numbers) -> Self:
        return cls([_NotedSpans.of(it, edges) for it in found.parts], found.mover.is_event_time)

    def times(self, batch: Batch, edges: Numbers) -> FoundTimes:
        parts = [part.spans(edges) for part in self.parts]
        stream = batch.catalogue.streams[batch.events["stream"][parts[0].rows[0]]]
        return FoundTimes(parts, TimeMover(stream.spelling, self.is_event_time))


class TimeFinder:
    """A note is named after all that the search looks at, so it can never be out of date."""

    def __init__(self, timeline: Timeline, groups: Sequence[StreamGroup]) -> None:
        self._groups = groups
        sought = [(it.stream, sorted(it.in_tables), it.is_member.tolist()) for it in groups]
        self._sought = msgspec.json.encode([_NOTE_VERSION, sought])
        # Copies must not fill the cache.
        is_noted = len(timeline) >= LEAST_EVENTS and not isinstance(timeline, Copied)
        self._cache = Cache() if is_noted else None

    def times_in(self, batch: Batch) -> list[FoundTimes]:
        if self._cache and batch.nbytes >= LEAST_BATCH_BYTES:
            try:
                return self._noted(batch, self._cache)
            except (OSError, BadInput):  # a full or read-only cache is no reason to stop a play
                self._cache = None
        return self._searched(batch)

    def _searched(self, batch: Batch) -> list[FoundTimes]:
        scan = Scan(batch.payloads, batch.events["form"])
        return find_times(self._groups, scan, batch.events["stream"])

    def _noted(self, batch: Batch, cache: Cache) -> list[FoundTimes]:
        edges, key = edges_of(batch.payloads), xxhash.xxh3_128(self._sought)
        for part in edges, batch.events["stream"], batch.events["form"]:
            key.update(part.tobytes())
        key.update(columns.data_of(batch.payloads))
        try:
            noted = cache.read_note(key.hexdigest(), list[_NotedField])
        except LookupError:
            found = self._searched(batch)
            cache.write_note(key.hexdigest(), [_NotedField.of(it, edges) for it in found])
            return found
        return [it.times(batch, edges) for it in noted]
