"""One span of a timeline: its index merged in memory, and its event bytes read on demand."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import EVENT, Batch, Catalogue
from playhead.core.columns import Column, Numbers
from playhead.core.limits import MEGABYTE
from playhead.tape.checksums import PAGE_BYTES
from playhead.tape.format import ROW
from playhead.tape.index import stored_sizes
from playhead.tape.patches import Patches
from playhead.tape.reader import SortedSegment

_BATCH_BYTES = 2 * MEGABYTE
# Each run costs a read, so with many runs several batches are read at once.
_BYTES_PER_RUN, _MOST_READ_BYTES = 64 * 1024, 16 * MEGABYTE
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
        # Rows stay grouped by block, as on disk; `_order` lists them in play order.
        stored = [block.rows[low:high].view(np.uint8) for block, low, high in self._parts]
        self._rows = np.concatenate(stored).view(ROW)
        self._counts = np.array([high - low for _, low, high in self._parts])
        self._part = np.repeat(np.arange(len(parts)), self._counts)
        self._run_of_part = np.array([part[0] for part in parts])
        self._seed(seeds)
        facts = facts[self._run_of_part]
        times = self._rows["time"]
        if facts["shift"].any():
            times = times + facts["shift"][self._part]
        self._order = np.argsort(times, kind="stable")
        rows = self._played = self._rows.take(self._order)
        self.times = times.take(self._order)
        self.sizes = stored_sizes(rows).astype(np.int64) + np.maximum(rows["key"], 0)
        self._filled = columns.offsets_from(self.sizes)
        for_runs = len(set(self._run_of_part.tolist())) * _BYTES_PER_RUN
        self._read_bytes = min(max(_BATCH_BYTES, for_runs), _MOST_READ_BYTES)
        self._ahead: _Bytes | None = None
        self.events = self._events(facts)

    def __len__(self) -> int:
        return len(self.times)

    def _seed(self, seeds: Sequence[Numbers]) -> None:
        """Turn the digests into ids."""
        added = np.repeat([seeds[run][0] for run in self._run_of_part.tolist()], self._counts, 0)
        edges = columns.offsets_from(self._counts).tolist()
        for run, start, stop in zip(self._run_of_part.tolist(), edges, edges[1:], strict=False):
            if members := self._runs[run].members:
                added[start:stop] = seeds[run][members.holding(self._rows["place"][start:stop])]
        for half, seed in enumerate(added.T):
            self._rows["digest"][:, half] += seed

    def _events(self, facts: Numbers) -> Numbers:
        events = np.zeros(len(self), EVENT)
        columns.pairs(events["id"])[:] = columns.pairs(self._played["digest"])
        events["position"] = np.arange(self.position, self.position + len(self))
        events["time"], events["form"] = self.times, self._played["form"]
        events["stream"] = np.repeat(facts["stream"], self._counts).take(self._order)
        return events

    def tell_apart(self, copies_before: Numbers | int) -> None:
        """Give the second and each later copy of an identical record an id of its own."""
        self.events["id"][:, 1] += np.asarray(copies_before, np.uint64) * _REPEAT_STEP

    def sizes_of(self, part: str) -> Numbers:
        """The bytes of each event's `payload`, `key` or `headers`."""
        sizes: Numbers = np.maximum(self._played[part], 0).astype(np.int64)
        return sizes

    def source(self, row: int) -> tuple[SortedSegment, int]:
        """The run that an event comes from, and its place in that run's file."""
        run = self._run_of_part[self._part[self._order[row]]]
        return self._runs[run], int(self._played["place"][row])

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
        rows, (has_keys, has_headers), headers = self._played[start:stop], extras, None
        if has_headers:
            headers = columns.excerpts(ahead.data, ahead.ends[part], rows["headers"])
        return Batch(
            catalogue,
            # Copied as bytes, which is several times as fast as field by field.
            self.events[start:stop].view(np.uint8).copy().view(EVENT),
            _nulled(payloads, rows["payload"]),
            self._keys[start:stop] if has_keys else None,
            headers,
        )

    def _fitting(self, start: int, size: int) -> int:
        return int(self._filled.searchsorted(self._filled[start] + size))

    @cached_property
    def _keys(self) -> Column:
        keys = pa.concat_arrays([block.keys[low:high] for block, low, high in self._parts])
        return _nulled(keys.take(columns.row_numbers(self._order)), self._played["key"])

    @cached_property
    def _patches(self) -> Patches:
        if not any(block.entry.patches for block, _, _ in self._parts):
            return Patches()
        parts = [block.patches.part(slice(low, high)) for block, low, high in self._parts]
        return Patches.concat(parts, self._counts.tolist())

    def _read(self, start: int, stop: int) -> _Bytes:
        wanted, rows = self._order[start:stop], self._played[start:stop]
        patches = self._patches.take(wanted)
        sizes = np.maximum(rows["payload"], 0) - patches.growth()
        data, offsets = self._pages(wanted, rows["offset"], sizes + rows["headers"], patches.size)
        return _Bytes(start, stop, data, *patches.pieces(data, offsets, sizes), offsets + sizes)

    def _pages(
        self, wanted: Numbers, offsets: Numbers, sizes: Numbers, spare: int
    ) -> tuple[Numbers, Numbers]:
        """After `spare` bytes, the pages that hold these rows. And where each row begins."""
        offsets, part_of = offsets.astype(np.int64), self._part[wanted]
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
        return data, offsets + moves[part_of]


def _nulled(column: Column, sizes: Numbers) -> Column:
    return column if sizes.min() >= 0 else pc.if_else(sizes >= 0, column, None)
