"""Writes a tape, or carries on from the end of one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import Words, worded
from playhead.core.limits import MEGABYTE
from playhead.tape.checksums import page_checksums
from playhead.tape.format import ROW, TRAILER, BlockEntry, Footer, RunEntry, Section
from playhead.tape.index import Index, marks_of, stored_sizes
from playhead.tape.source import LinesInFile, Pages, as_column

SORT_BYTES = 40 * MEGABYTE
BLOCK_ROWS = 4096
# Lines shorter than this are hashed again when they are read, which keeps their index small.
_SHORT_LINE_BYTES = 128


class Reject(msgspec.Struct):
    place: int
    words: Sequence[Words]
    record: str

    @property
    def reason(self) -> str:
        return worded(self.words)


@dataclass
class TapeChunk:
    """A stretch of one file's events, in the file's order."""

    rows: Numbers  # of dtype ROW, without `offset`
    blobs: Column | LinesInFile  # each payload, followed by its headers
    keys: Column | None = None  # empty where there is none
    from_start_of_play: bool = False
    time_fields: list[str] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)  # summed into `Footer.counts`

    def take(self, rows: Numbers) -> "TapeChunk":
        keys = None if self.keys is None else self.keys.take(columns.row_numbers(rows))
        is_column = not isinstance(self.blobs, LinesInFile)
        blobs = self.blobs.take(columns.row_numbers(rows) if is_column else rows)
        return replace(self, rows=self.rows.take(rows), blobs=blobs, keys=keys)

    def sizes(self) -> Numbers:
        sizes: Numbers = stored_sizes(self.rows) + np.maximum(self.rows["key"], 0)
        return sizes


def make_chunk(
    times: Numbers,
    digests: Numbers,
    places: Numbers,
    payloads: Column | LinesInFile,
    keys: Column | None,
    headers: Column | None,
    forms: Numbers | int,
) -> TapeChunk:
    rows = np.zeros(len(times), ROW)
    rows["time"], rows["digest"], rows["place"], rows["form"] = times, digests, places, forms
    rows["key"] = -1
    if isinstance(payloads, LinesInFile):
        rows["payload"] = payloads.played_sizes()
    else:
        rows["payload"], payloads = _sized(payloads)
    if keys is not None:
        rows["key"], keys = _sized(keys)
    if headers is not None:
        rows["headers"] = np.maximum(_sized(headers)[0], 0)
        payloads = columns.joined(as_column(payloads), headers)
    return TapeChunk(rows, payloads, keys)


def _sized(column: Column) -> tuple[Numbers, Column]:
    """The size of each value, or -1 for null, and the column with those made empty."""
    if not column.null_count:
        return columns.sizes_of(column), column
    filled = column.fill_null(b"")
    return np.where(columns.mask_of(column.is_valid()), columns.sizes_of(filled), -1), filled


class TapeWriter:
    def __init__(self, out: IO[bytes]) -> None:
        self._out, self.footer = out, Footer()

    def begin_with(self, contents: Iterable[bytes], footer: Footer) -> None:
        self._out.writelines(contents)
        self.footer = deepcopy(footer)

    def add(self, chunks: Iterable[TapeChunk], *, in_place: bool = False) -> None:
        """`in_place` allows an index over the source, which must then be there at play."""
        for chunk in _in_sorted_runs(self._tallied(chunks)):
            lines = chunk.blobs
            if not (in_place and isinstance(lines, LinesInFile) and lines.are_dense()):
                chunk.blobs = as_column(lines)
            first_row = self._note_run(chunk)
            for start in range(0, len(chunk.rows), BLOCK_ROWS):
                self._write_block(chunk, slice(start, start + BLOCK_ROWS), first_row + start)

    def finish(self) -> None:
        footer = self._section(msgspec.msgpack.encode(self.footer))
        self._out.write(TRAILER.pack(*msgspec.structs.astuple(footer)))

    def _tallied(self, chunks: Iterable[TapeChunk]) -> Iterator[TapeChunk]:
        footer = self.footer
        latest = {
            it.from_start_of_play: it.last for it in sorted(footer.runs, key=lambda it: it.last)
        }
        for chunk in chunks:
            if chunk.rejects:
                footer.rejects.append(self._section(msgspec.json.encode(chunk.rejects)))
                footer.rejected += len(chunk.rejects)
            counts = Counter(footer.counts)
            counts.update(chunk.counts)
            footer.counts = dict(counts)
            if not len(chunk.rows):
                continue
            times = chunk.rows["time"]
            before = latest.get(chunk.from_start_of_play, times[0])
            highest = np.maximum(np.maximum.accumulate(times), before)
            latest[chunk.from_start_of_play] = highest[-1]
            footer.displaced += int(np.count_nonzero(times < highest))
            footer.keyed += int(np.count_nonzero(chunk.rows["key"] >= 0))
            footer.has_headers |= bool(chunk.rows["headers"].any())
            footer.time_fields = list(dict.fromkeys(footer.time_fields + chunk.time_fields))
            yield chunk

    def _note_run(self, chunk: TapeChunk) -> int:
        """Returns the number of the chunk's first row."""
        runs, kind = self.footer.runs, chunk.from_start_of_play
        first, last = chunk.rows["time"][[0, -1]].tolist()
        start = runs[-1].stop if runs else 0
        if not runs or runs[-1].from_start_of_play != kind or first < runs[-1].last:
            runs.append(RunEntry(kind, start, start, first, last, 0))
        run = runs[-1]
        run.stop, run.last = start + len(chunk.rows), last
        run.largest = max(run.largest, int(chunk.sizes().max()))
        return start

    def _write_block(self, chunk: TapeChunk, part: slice, start: int) -> None:
        rows, lines, patches = chunk.rows[part], chunk.blobs, None
        if in_source := isinstance(lines, LinesInFile):
            offsets, sizes = lines.offsets[part], lines.sizes[part]
            pages = lines.pages.around(int(offsets[0]), int(offsets[-1] + sizes[-1]))
            rows["offset"] = offsets - (pages.offset - lines.pages.offset)
            if lines.patches:
                patches = self._section(lines.patches.part(part).encoded())
        else:
            offsets, data = columns.offsets_of(lines[part]), columns.data_of(lines[part])
            pages = Pages(self._out.tell(), self._out.write(data), page_checksums(data))
            rows["offset"] = offsets[:-1] - offsets[0]
        keys = None if chunk.keys is None else chunk.keys[part]
        index = self._section(msgspec.msgpack.encode(Index.of(rows, keys, pages.checksums)))
        is_short = in_source and not patches and rows["payload"].mean() < _SHORT_LINE_BYTES
        digests = None if is_short else self._section(columns.pairs(rows["digest"]).tobytes())
        self.footer.blocks.append(
            BlockEntry(
                start,
                int(marks_of(rows["time"], rows["digest"]).sum()),
                index,
                digests,
                in_source,
                pages.offset,
                pages.size,
                patches,
            )
        )

    def _section(self, data: Any) -> Section:
        return Section(self._out.tell(), self._out.write(data), xxhash.xxh3_64_intdigest(data))


def _in_sorted_runs(chunks: Iterable[TapeChunk]) -> Iterator[TapeChunk]:
    """Pass on what continues in order, and gather the rest to sort it."""
    held, latest = _Held(), None
    for chunk in chunks:
        if not held.has_room_for(chunk):
            yield from held.sorted()
            latest = None
        times = chunk.rows["time"]
        is_behind = latest is not None and times[0] < latest
        if held.chunks or is_behind or (times[1:] < times[:-1]).any():
            held.add(chunk)
        else:
            latest = times[-1]
            yield chunk
    yield from held.sorted()


class _Held:
    """Chunks that wait to be sorted. Their bytes lie end to end in one buffer, which is reused."""

    def __init__(self) -> None:
        self.chunks: list[TapeChunk] = []
        self._buffer, self._filled, self._weight = np.empty(0, np.uint8), 0, 0

    def has_room_for(self, chunk: TapeChunk) -> bool:
        return not self.chunks or (
            self.chunks[0].from_start_of_play == chunk.from_start_of_play
            and self._weight + _weight(chunk) <= SORT_BYTES
        )

    def add(self, chunk: TapeChunk) -> None:
        data = columns.data_of(as_column(chunk.blobs))
        if len(self._buffer) < (size := max(SORT_BYTES, len(data))):  # only if it is empty
            self._buffer = np.empty(size, np.uint8)
        self._buffer[self._filled : self._filled + len(data)] = data
        self._filled, self._weight = self._filled + len(data), self._weight + _weight(chunk)
        self.chunks.append(replace(chunk, blobs=None))

    def sorted(self) -> Iterator[TapeChunk]:
        if not (held := self.chunks):
            return
        self.chunks, self._filled, self._weight = [], 0, 0
        rows, keys = np.concatenate([chunk.rows for chunk in held]), None
        if any(chunk.keys is not None for chunk in held):
            none = pa.scalar(b"", columns.BYTES)
            keys = pa.concat_arrays(
                pa.repeat(none, len(it.rows)) if it.keys is None else it.keys for it in held
            )
        blobs = columns.cut(self._buffer, columns.offsets_from(stored_sizes(rows)))
        whole, parts = TapeChunk(rows, blobs, keys, held[0].from_start_of_play), len(held)
        held.clear()
        yield from map(whole.take, np.array_split(np.argsort(rows["time"], kind="stable"), parts))


def _weight(chunk: TapeChunk) -> int:
    return int(chunk.sizes().sum()) + chunk.rows.nbytes
