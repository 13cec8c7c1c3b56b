"""One span of a timeline: its index merged in memory, and its event bytes read on demand."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import EVENT, Batch, Catalogue
from playhead.core.columns import Column, Numbers
from playhead.core.limits import MEGABYTE
from playhead.tape.format import ROW
from playhead.tape.reader import SortedSegment

_BATCH_BYTES = 2 * MEGABYTE
# Each run costs a read per batch, so a batch over many runs is made larger.
_BYTES_PER_RUN, _MOST_BATCH_BYTES = 16 * 1024, 16 * MEGABYTE
_REPEAT_STEP = np.uint64(0xD1B54A32D192ED03)

# What a span needs to know of each run.
RUN_FACTS = np.dtype([("stream", "i4"), ("seed", "u8", 2), ("shift", "i8")])


class Span:
    def __init__(
        self,
        position: int,
        runs: Sequence[SortedSegment],
        facts: Numbers,
        pieces: Iterable[tuple[int, int, int]],
    ) -> None:
        self.position, self._runs = position, runs
        parts = {run: runs[run].tape.rows(start, stop) for run, start, stop in pieces}
        # Rows stay grouped by run, as on disk; `_order` lists them in play order.
        self._rows = np.concatenate([part.view(np.uint8) for part in parts.values()]).view(ROW)
        self._run = np.repeat(list(parts), [len(part) for part in parts.values()])
        self._facts = facts
        times = self._rows["time"] + facts["shift"][self._run]
        self._order = np.argsort(times, kind="stable")
        self.times = times[self._order]
        self._sizes = (
            self._rows["payload"].astype(np.int64) + self._rows["key"] + self._rows["headers"]
        )
        self.sizes = self._sizes[self._order]
        self._filled = columns.offsets_from(self.sizes)
        self._batch_bytes = min(max(_BATCH_BYTES, len(parts) * _BYTES_PER_RUN), _MOST_BATCH_BYTES)
        self.events = self._events()

    def __len__(self) -> int:
        return len(self.times)

    def _events(self) -> Numbers:
        run = self._run[self._order]
        ids = self._rows["digest"].take(self._order, 0) + self._facts["seed"].take(run, 0)
        if (self.times[1:] == self.times[:-1]).any():
            _count_repeats(ids)
        events = np.zeros(len(self), EVENT)
        events["position"] = np.arange(self.position, self.position + len(self))
        events["time"], events["id"] = self.times, ids
        events["stream"] = self._facts["stream"][run]
        events["form"] = self._rows["form"][self._order]
        return events

    def sizes_of(self, part: str) -> Numbers:
        """The bytes of each event's `payload`, `key` or `headers`."""
        return self._rows[part][self._order].astype(np.int64)

    def source(self, row: int) -> tuple[SortedSegment, int]:
        """The run that an event comes from, and its place in that run's file."""
        row = self._order[row]
        return self._runs[self._run[row]], int(self._rows["place"][row])

    def read(self, start: int, stop: int, catalogue: Catalogue, extras: tuple[bool, bool]) -> Batch:
        """Rows from `start`: up to `stop`, or fewer if they are large, but at least one."""
        fitting = int(self._filled.searchsorted(self._filled[start] + self._batch_bytes))
        stop = min(stop, fitting, len(self))
        wanted = self._order[start:stop]
        by_run = np.argsort(wanted)
        rank = np.empty_like(by_run)
        rank[by_run] = np.arange(len(by_run))
        on_disk = wanted[by_run]
        offsets = columns.offsets_from(self._sizes[on_disk])
        data = self._bytes(on_disk, offsets)
        # Copied as bytes, which is several times as fast as field by field.
        events = self.events[start:stop].view(np.uint8).copy().view(EVENT)
        rows = self._rows.take(on_disk)
        sizes = np.column_stack([rows["payload"], rows["key"], rows["headers"]])
        thirds = columns.cut(data, columns.offsets_from(sizes.ravel()))
        parts: list[Column | None] = [
            thirds.take(columns.row_numbers(rank * 3 + number)) if present else None
            for number, present in enumerate((True, *extras))
        ]
        for number, name in enumerate(("has_payload", "has_key")):
            if parts[number] is not None and not rows[name].all():
                parts[number] = pc.if_else(rows[name][rank], parts[number], None)
        return Batch(catalogue, events, parts[0], parts[1], parts[2])

    def _bytes(self, on_disk: Numbers, offsets: Numbers) -> Numbers:
        data = np.empty(offsets[-1], np.uint8)
        run = self._run[on_disk]
        firsts = np.flatnonzero(np.r_[True, run[1:] != run[:-1]])
        edges = offsets[np.r_[firsts, len(run)]].tolist()
        places = self._rows["offset"][on_disk[firsts]].tolist()
        for number, place, low, high in zip(
            run[firsts].tolist(), places, edges, edges[1:], strict=False
        ):
            self._runs[number].tape.read_into(data[low:high], place)
        return data


def _count_repeats(ids: Numbers) -> None:
    """Give the second and each later copy of an identical record an id of its own."""
    halves = np.sort(ids[:, 0])
    if not (halves[1:] == halves[:-1]).any():
        return
    order = np.lexsort((ids[:, 1], ids[:, 0]))
    grouped = ids[order]
    is_first = np.r_[True, (grouped[1:] != grouped[:-1]).any(axis=1)]
    rows = np.arange(len(ids))
    copies_before = rows - np.maximum.accumulate(np.where(is_first, rows, 0))
    ids[order, 1] += copies_before.astype(np.uint64) * _REPEAT_STEP
