"""One span of a timeline: its index merged in memory, and its event bytes read on demand."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import EVENT, Batch, Catalogue
from playhead.core.columns import Column, Numbers
from playhead.core.limits import MEGABYTE
from playhead.tape.checksums import PAGE_BYTES
from playhead.tape.patches import Patches
from playhead.tape.reader import SortedSegment

_BATCH_BYTES = 2 * MEGABYTE
# Each run costs a read, so with many runs several batches are read at once.
_BYTES_PER_RUN, _MOST_READ_BYTES = 64 * 1024, 48 * MEGABYTE
_REPEAT_STEP = np.uint64(0xD1B54A32D192ED03)

# What a span needs to know of each run.
RUN_FACTS = np.dtype([("stream", "i4"), ("shift", "i8")], align=True)


class _Bytes(NamedTuple):
    """What was read for some rows. Payloads are excerpts of `data`, and headers begin at `ends`."""

    start: int
    stop: int
    data: Numbers
    offsets: Numbers
    sizes: Numbers
    ends: Numbers


class Span:
    def __init__(
        self,
        position: int,
        runs: Sequence[SortedSegment],
        facts: Numbers,
        seeds: Sequence[Numbers],
        pieces: Iterable[tuple[int, int, int]],
    ) -> None:
        self.position, self._runs = position, runs
        parts = [
            (run, *it) for run, start, stop in pieces for it in runs[run].tape.blocks(start, stop)
        ]
        self._parts = [part[1:] for part in parts]
        self._counts = np.array([high - low for _, low, high in self._parts])
        self._run_of_part = np.array([part[0] for part in parts])
        facts = facts[self._run_of_part]
        times = self._stored("time")
        if facts["shift"].any():
            times += facts["shift"].repeat(self._counts)
        # Rows are stored block by block, and `_order` lists them in play order.
        self._order = np.argsort(times, kind="stable")
        self.times = times.take(self._order)
        self._part = np.arange(len(parts)).repeat(self._counts).take(self._order)
        self._sizes = {name: self._played(name) for name in ("payload", "key", "headers")}
        self.sizes = np.full(len(self), sum(np.maximum(it, 0) for it in self._sizes.values()))
        for_runs = len(set(self._run_of_part.tolist())) * _BYTES_PER_RUN
        self._read_bytes = min(max(_BATCH_BYTES, for_runs), _MOST_READ_BYTES)
        self._ahead: _Bytes | None = None
        self.events = events = np.zeros(len(self), EVENT)
        columns.pairs(events["id"])[:] = columns.pairs(self._ids(seeds))
        events["position"] = np.arange(position, position + len(self))
        events["time"], events["form"] = self.times, self._played("form")
        events["stream"] = facts["stream"].take(self._part)

    def __len__(self) -> int:
        return len(self.times)

    def _stored(self, name: str) -> Numbers:
        return np.concatenate([it.whole_column(name, low, high) for it, low, high in self._parts])

    def _played(self, name: str) -> Numbers | int:
        """A column in play order, or the one number that all of it has."""
        parts = (block.column(name, low, high) for block, low, high in self._parts)
        numbers = list(takewhile(lambda it: isinstance(it, int), parts))
        if len(numbers) < len(self._parts):
            return self._stored(name).take(self._order)
        return numbers[0] if len(set(numbers)) == 1 else np.array(numbers).take(self._part)

    def _ids(self, seeds: Sequence[Numbers]) -> Numbers:
        runs = self._run_of_part.tolist()
        ids = np.concatenate([seeds[run][:1] for run in runs]).repeat(self._counts, 0)
        starts = columns.offsets_from(self._counts).tolist()
        for run, (block, low, high), start in zip(runs, self._parts, starts, strict=False):
            if members := self._runs[run].members:
                files = members.holding(block.whole_column("place", low, high))
                ids[start : start + high - low] = seeds[run].take(files, 0)
        ids += np.concatenate([block.digests[low:high] for block, low, high in self._parts])
        return ids.take(self._order, 0)

    def tell_apart(self, copies_before: Numbers) -> None:
        """Give the second and each later copy of an identical record an id of its own."""
        self.events["id"][:, 1] += np.asarray(copies_before, np.uint64) * _REPEAT_STEP

    def sizes_of(self, part: str) -> Numbers:
        """The bytes of each event's `payload`, `key` or `headers`."""
        return np.full(len(self), np.maximum(self._sizes[part], 0))

    def source(self, row: int) -> tuple[SortedSegment, int]:
        """The run that an event comes from, and its place in that run's file."""
        run = self._run_of_part[self._part[row]]
        return self._runs[run], int(self._places[self._order[row]])

    def read(self, start: int, stop: int, catalogue: Catalogue, extras: tuple[bool, bool]) -> Batch:
        """Rows from `start`: up to `stop`, or fewer if they are large, but at least one."""
        stop, ahead = min(stop, len(self)), self._ahead
        if not (ahead and ahead.start <= start < ahead.stop):
            ahead = self._read(start, min(stop, self._fitting(start, self._read_bytes)))
        stop = min(stop, ahead.stop, self._fitting(start, _BATCH_BYTES))
        # Replaced whole, never changed, so that threads can share it without a lock.
        self._ahead = ahead if stop < ahead.stop else None
        part = slice(start - ahead.start, stop - ahead.start)
        payloads = columns.excerpts(ahead.data, ahead.offsets[part], ahead.sizes[part])
        rows, (has_keys, has_headers), headers = slice(start, stop), extras, None
        if has_headers:
            sizes = np.full(stop - start, self._size_of("headers", rows))
            headers = columns.excerpts(ahead.data, ahead.ends[part], sizes)
        return Batch(
            catalogue,
            # Copied as bytes, which is several times as fast as field by field.
            self.events[rows].view(np.uint8).copy().view(EVENT),
            _nulled(payloads, self._size_of("payload", rows)),
            self._keys[rows] if has_keys else None,
            headers,
        )

    def _size_of(self, part: str, rows: slice) -> Numbers | int:
        return sizes if isinstance(sizes := self._sizes[part], int) else sizes[rows]

    def _fitting(self, start: int, size: int) -> int:
        """A small rest goes along, as a sink would copy the next batch to fill it up."""
        if self._filled[-1] - self._filled[start] <= size + size // 4:
            return len(self)
        return int(self._filled.searchsorted(self._filled[start] + size))

    @cached_property
    def _filled(self) -> Numbers:
        return columns.offsets_from(self.sizes)

    @cached_property
    def _offsets(self) -> Numbers:
        return self._stored("offset").take(self._order)

    @cached_property
    def _places(self) -> Numbers:
        return self._stored("place")

    @cached_property
    def _keys(self) -> Column:
        keys = pa.concat_arrays([block.keys[low:high] for block, low, high in self._parts])
        return _nulled(keys.take(columns.row_numbers(self._order)), self._sizes["key"])

    @cached_property
    def _patches(self) -> Patches:
        if not any(block.entry.patches for block, _, _ in self._parts):
            return Patches()
        parts = [block.patches.part(slice(low, high)) for block, low, high in self._parts]
        return Patches.concat(parts, self._counts.tolist())

    def _read(self, start: int, stop: int) -> _Bytes:
        rows = slice(start, stop)
        patches = self._patches.take(self._order[rows])
        played = np.maximum(self._size_of("payload", rows), 0)
        sizes = np.full(stop - start, played - patches.growth())
        data, offsets = self._pages(rows, sizes + self._size_of("headers", rows), patches.size)
        return _Bytes(start, stop, data, *patches.pieces(data, offsets, sizes), offsets + sizes)

    def _pages(self, rows: slice, sizes: Numbers, spare: int) -> tuple[Numbers, Numbers]:
        """After `spare` bytes, the pages that hold these rows. And where each row begins."""
        offsets, part_of = self._offsets[rows], self._part[rows]
        starts, stops = np.full(len(self._parts), 2**62), np.zeros(len(self._parts), np.int64)
        np.minimum.at(starts, part_of, offsets)
        np.maximum.at(stops, part_of, offsets + sizes)
        starts, stops = starts // PAGE_BYTES * PAGE_BYTES, -(-stops // PAGE_BYTES) * PAGE_BYTES
        parts = np.flatnonzero(starts < stops)
        places = spare + columns.offsets_from((stops - starts)[parts])
        data = np.empty(places[-1], np.uint8)
        view, ends = data.data, places.tolist()
        for part, start, low, high in zip(
            parts.tolist(), starts[parts].tolist(), ends, ends[1:], strict=False
        ):
            self._parts[part][0].read_into(view[low:high], start)
        moves = -starts
        moves[parts] += places[:-1]
        return data, offsets + moves.take(part_of)


def _nulled(column: Column, sizes: Numbers | int) -> Column:
    if np.min(sizes) >= 0:
        return column
    return pc.if_else(np.full(len(column), sizes) >= 0, column, None)
