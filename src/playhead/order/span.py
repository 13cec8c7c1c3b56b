"""One span of a timeline: its index merged in memory, and its event bytes read on demand."""

from collections.abc import Iterable, Sequence
from functools import cached_property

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
from playhead.tape.reader import SortedSegment

_BATCH_BYTES = 2 * MEGABYTE
# Each run costs a read, so with many runs several batches are read at once.
_BYTES_PER_RUN, _MOST_READ_BYTES = 64 * 1024, 16 * MEGABYTE
_REPEAT_STEP = np.uint64(0xD1B54A32D192ED03)

# What a span needs to know of each run.
RUN_FACTS = np.dtype([("stream", "i4"), ("shift", "i8")], align=True)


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
        self._part = np.repeat(np.arange(len(parts)), [high - low for _, low, high in self._parts])
        self._run_of_part = np.array([part[0] for part in parts])
        self._seed(seeds)
        facts = facts[self._run_of_part]
        times = self._rows["time"]
        if facts["shift"].any():
            times = times + facts["shift"][self._part]
        self._order = np.argsort(times, kind="stable")
        rows = self._played = self._rows.take(self._order)
        self.times = times[self._order]
        self.sizes = stored_sizes(rows).astype(np.int64) + np.maximum(rows["key"], 0)
        self._filled = columns.offsets_from(self.sizes)
        for_runs = len(set(self._run_of_part.tolist())) * _BYTES_PER_RUN
        self._read_bytes = min(max(_BATCH_BYTES, for_runs), _MOST_READ_BYTES)
        self._ahead: tuple[int, int, Numbers, Numbers] | None = None
        self.events = self._events(facts)

    def __len__(self) -> int:
        return len(self.times)

    def _seed(self, seeds: Sequence[Numbers]) -> None:
        """Turn the digests into ids."""
        added = []
        for run, (block, low, high) in zip(self._run_of_part.tolist(), self._parts, strict=True):
            members = self._runs[run].members
            files = (
                members.holding(block.rows["place"][low:high])
                if members
                else np.zeros(high - low, np.int64)
            )
            added.append(seeds[run].take(files, 0))
        for half, seed in enumerate(np.concatenate(added).T):
            self._rows["digest"][:, half] += seed

    def _events(self, facts: Numbers) -> Numbers:
        events = np.zeros(len(self), EVENT)
        columns.pairs(events["id"])[:] = columns.pairs(self._played["digest"])
        events["position"] = np.arange(self.position, self.position + len(self))
        events["time"], events["form"] = self.times, self._played["form"]
        events["stream"] = facts["stream"][self._part[self._order]]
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
        stop = min(stop, len(self))
        first, end, data, offsets = self._ahead or (0, 0, np.empty(0), np.empty(0))
        if not first <= start < end:
            first, end = start, min(stop, self._fitting(start, self._read_bytes))
            data, offsets = self._bytes(self._order[first:end])
        stop = min(stop, end, self._fitting(start, _BATCH_BYTES))
        # Replaced whole, never changed, so that threads can share it without a lock.
        self._ahead = (first, end, data, offsets) if stop < end else None
        offsets = offsets[start - first : stop - first]
        rows, (has_keys, has_headers) = self._played[start:stop], extras
        sizes = np.maximum(rows["payload"], 0)
        return Batch(
            catalogue,
            # Copied as bytes, which is several times as fast as field by field.
            self.events[start:stop].view(np.uint8).copy().view(EVENT),
            _nulled(columns.excerpts(data, offsets, sizes), rows["payload"]),
            self._keys[start:stop] if has_keys else None,
            columns.excerpts(data, offsets + sizes, rows["headers"]) if has_headers else None,
        )

    def _fitting(self, start: int, size: int) -> int:
        return int(self._filled.searchsorted(self._filled[start] + size))

    @cached_property
    def _keys(self) -> Column:
        keys = pa.concat_arrays([block.keys[low:high] for block, low, high in self._parts])
        return _nulled(keys.take(columns.row_numbers(self._order)), self._played["key"])

    def _bytes(self, wanted: Numbers) -> tuple[Numbers, Numbers]:
        """The pages that hold these rows' bytes, and where in them each row's begin."""
        on_disk = np.sort(wanted)
        part_of = self._part[on_disk]
        edges = np.concatenate([[0], (part_of[1:] != part_of[:-1]).nonzero()[0] + 1, [len(wanted)]])
        firsts, lasts = on_disk[edges[:-1]], self._rows.take(on_disk[edges[1:] - 1])
        parts = self._part[firsts]
        starts = self._rows["offset"][firsts].astype(np.int64) // PAGE_BYTES * PAGE_BYTES
        stops = (
            -(-(lasts["offset"].astype(np.int64) + stored_sizes(lasts)) // PAGE_BYTES) * PAGE_BYTES
        )
        places = columns.offsets_from(stops - starts)
        data = np.empty(places[-1], np.uint8)
        view, ends = data.data, places.tolist()
        for part, start, low, high in zip(
            parts.tolist(), starts.tolist(), ends, ends[1:], strict=False
        ):
            self._parts[part][0].read_into(view[low:high], start)
        moves = np.empty(len(self._parts), np.int64)
        moves[parts] = places[:-1] - starts
        return data, self._rows["offset"][wanted] + moves[self._part[wanted]]


def _nulled(column: Column, sizes: Numbers) -> Column:
    return column if sizes.min() >= 0 else pc.if_else(sizes >= 0, column, None)
