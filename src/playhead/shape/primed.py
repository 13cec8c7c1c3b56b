"""A window that begins with each key's last earlier event."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.errors import BadInput, Setting
from playhead.core.limits import MEGABYTE
from playhead.order import Timeline
from playhead.order.span import Span
from playhead.shape.view import PARTS, View, ViewSpan, marked, own_copy
from playhead.tape.index import grain_of

MOST_PRIMED_BYTES = 128 * MEGABYTE


class Primed(View):
    """`latest` was read from the timeline `earlier`, and has its positions."""

    def __init__(self, source: Timeline, earlier: Timeline, latest: Batch) -> None:
        super().__init__(source)
        latest = _with_columns_of(source.read(0, 1), latest) if source else latest
        self._earlier, self._latest = earlier, latest
        self.runs = [*source.runs, *earlier.runs]
        self._add_counts(latest.events["stream"])
        own = replace(latest, events=own_copy(latest.events))
        self._first = self._moved = ViewSpan.of(0, np.full(len(latest), source.origin), own)
        self.first = source.origin

    def over(self, source: Timeline) -> Timeline:
        return source

    def only(self, streams: Collection[str]) -> Timeline:
        is_chosen = np.array([name in streams for name in self.catalogue.names])
        latest = self._latest[np.flatnonzero(is_chosen[self._latest.events["stream"]])]
        part = self.source.only(streams)
        if not part:  # these streams have only earlier events
            part.origin = part.last = self.origin
        return Primed(part, self._earlier, latest) if latest else part

    def read(self, start: int, stop: int | None = None) -> Batch:
        if start < (count := len(self._latest)):
            rows = self._first.batch_rows(start, stop)
            return replace(self._latest[rows], events=own_copy(self._first.events[rows]))
        batch = self.source.read(start - count, None if stop is None else stop - count)
        batch.events["position"] += count
        return _with_columns_of(self._latest, batch)

    def span_at(self, position: int) -> Span:
        if position < (count := len(self._latest)):
            return self._first
        if not 0 <= position - (moved := self._moved).position < len(moved):
            span = self.source.span_at(position - count)
            sizes = {part: span.sizes_of(part) for part in PARTS}
            moved = ViewSpan(span.position + count, span.times, own_copy(span.events), sizes)
            self._moved = moved
        return moved

    def position_at(self, time: int) -> int:
        return 0 if time <= self.first else len(self._latest) + self.source.position_at(time)

    def place(self, position: int) -> str:
        if position < len(self._latest):
            return self._earlier.place(int(self._latest.events["position"][position]))
        return self.source.place(position - len(self._latest))

    @cached_property
    def grain(self) -> int:
        return grain_of(self._latest.events["time"], self.source.grain)

    @cached_property
    def fingerprint(self) -> str:
        return marked(self.source.fingerprint, self._latest.events["id"].astype("<u8").tobytes())


def _with_columns_of(other: Batch, batch: Batch) -> Batch:
    """Earlier files may have keys or headers where the window's have none, or the reverse."""
    nothing = pa.nulls(len(batch), columns.BYTES)
    keys = nothing if batch.keys is None and other.keys is not None else batch.keys
    headers = nothing if batch.headers is None and other.headers is not None else batch.headers
    return replace(batch, keys=keys, headers=headers)


def primed(source: Timeline, earlier: Timeline) -> Timeline:
    """Events without a key count as one key of their stream."""
    held: list[Batch] = []
    kept = added = 0
    for batch in earlier.batches():
        held.append(_last_of_each_key(batch))
        added += _weight(held[-1])
        if added > kept or batch.events["position"][-1] == len(earlier) - 1:
            held = [_last_of_each_key(Batch.concat(held))]
            kept, added = _weight(held[0]), 0
        if kept > MOST_PRIMED_BYTES:
            raise BadInput(
                f"the last events of all keys take more than the limit of {MOST_PRIMED_BYTES:,} "
                "bytes. Name a ",
                *(Setting("key"), " with fewer values, or keep fewer with ", Setting("where"), "."),
                option="prime",
            )
    return Primed(source, earlier, held[0]) if held else source


def _weight(batch: Batch) -> int:
    return batch.nbytes + batch.events.nbytes


def _last_of_each_key(batch: Batch) -> Batch:
    _, from_end = np.unique(key_numbers(batch)[::-1], return_index=True)
    return batch[np.sort(len(batch) - 1 - from_end)]


def key_numbers(batch: Batch) -> columns.Numbers:
    """Equal for the events of one key in one stream."""
    numbers = batch.events["stream"].astype(np.int64) << 32
    if batch.keys is not None:
        numbers += np.asarray(batch.keys.dictionary_encode(null_encoding="encode").indices)
    return numbers
