"""Reads a tape, and checks every byte that it hands out."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

import msgspec
import numpy as np
import xxhash

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import PlayheadError
from playhead.core.limits import MEGABYTE
from playhead.tape.files import OpenFile, Source
from playhead.tape.format import TRAILER, BlockEntry, Footer, Section
from playhead.tape.index import Index, marks_of
from playhead.tape.members import Members
from playhead.tape.patches import Patches
from playhead.tape.source import FileChanged, Pages
from playhead.tape.writer import Reject

_SMALL_TAPE_BYTES = 16 * 1024
_INDEX = msgspec.msgpack.Decoder(Index)


class Damaged(PlayheadError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            "this file of the cache is damaged, and could not be made again as it was. Run the "
            "command again. If it keeps happening, check that disk.",
            place=str(path),
        )


class Tape:
    """Its files stay open, so a play keeps its data when they are renamed or removed."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, OpenFile(path, _SMALL_TAPE_BYTES)
        trailer = self._file.read(max(self._file.size - TRAILER.size, 0), TRAILER.size)
        self._end = Section(*TRAILER.unpack(trailer)) if len(trailer) == TRAILER.size else None
        if not self._end or self._end.offset + self._end.size + TRAILER.size != self._file.size:
            raise Damaged(path)
        self._mending, self._blocks = threading.Lock(), WeakValueDictionary[int, Block]()
        # Whoever made the tape says how to make it again, and which file it indexes.
        self.remake: Callable[[], Tape] | None = None
        self.source: tuple[Source, str] | None = None
        self.footer = msgspec.msgpack.decode(self.section(self._end), type=Footer)
        self._starts = [entry.start for entry in self.footer.blocks]

    def contents(self) -> Iterator[bytes]:
        """All that lies before the footer."""
        end = self._end.offset if self._end else 0
        return (self._file.read(at, min(MEGABYTE, end - at)) for at in range(0, end, MEGABYTE))

    def rejects(self) -> list[Reject]:
        sections = map(self.section, self.footer.rejects)
        return [reject for it in sections for reject in msgspec.json.decode(it, type=list[Reject])]

    def block_starts(self, start: int, stop: int) -> list[int]:
        """Of these rows, the first in each block."""
        numbers = self._numbers(start, stop)
        return [start, *self._starts[numbers.start + 1 : numbers.stop]]

    def _numbers(self, start: int, stop: int) -> range:
        return range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, stop - 1))

    def blocks(self, start: int, stop: int) -> Iterator[tuple["Block", int, int]]:
        """Those that hold these rows, each with the first and the end row of them within it."""
        for number in self._numbers(start, stop):
            # A block stays decoded for as long as some span uses it.
            if (block := self._blocks.get(number)) is None:
                block = self._blocks[number] = Block(self, self.footer.blocks[number])
            yield (
                block,
                max(start - block.entry.start, 0),
                min(stop - block.entry.start, block.index.count),
            )

    def section(self, section: Section) -> memoryview:
        view = np.empty(section.size, np.uint8).data

        def is_read(file: OpenFile) -> bool:
            is_there = file.read_into(view, section.offset) == section.size
            return is_there and xxhash.xxh3_64_intdigest(view) == section.checksum

        self._read(is_read)
        return view

    def read_pages(self, pages: Pages, view: memoryview, in_source: bool) -> None:
        if not in_source:
            self._read(lambda file: pages.read_into(view, file))
            return
        assert self.source
        if not pages.read_into(view, self.source[0]):
            with suppress(OSError):
                self._path.unlink()  # in case the file's stamp does not show the change
            raise FileChanged(
                "was rewritten or removed after it was loaded. Nothing new from it was sent. "
                "Put the old content back to go on, or start again to play the new.",
                place=self.source[1],
            )

    def _read(self, is_read: Callable[[OpenFile], bool]) -> None:
        if is_read(file := self._file):
            return
        with self._mending:
            if self._file is file and self.remake:
                # The same input gives the same file, so every offset and checksum still holds.
                self._file = self.remake()._file
        if not is_read(self._file):
            raise Damaged(self._path)


class Block:
    def __init__(self, tape: Tape, entry: BlockEntry) -> None:
        self._tape, self.entry = tape, entry
        self.index = _INDEX.decode(tape.section(entry.index))
        self._pages = Pages(entry.offset, entry.size, self.index.checksums)
        self._columns: dict[str, Numbers | int] = {}

    def column(self, name: str, low: int, high: int) -> Numbers | int:
        """As `Index.column`, for some rows."""
        if (column := self._columns.get(name)) is None:
            column = self._columns[name] = self.index.column(name)
        return column if isinstance(column, int) else column[low:high]

    def whole_column(self, name: str, low: int, high: int) -> Numbers:
        column = self.column(name, low, high)
        return np.full(high - low, column) if isinstance(column, int) else column

    @cached_property
    def digests(self) -> Numbers:
        if self.entry.digests:
            digests = self._tape.section(self.entry.digests)
        else:
            data = bytearray(self.entry.size)
            self.read_into(memoryview(data), 0)
            spans = (self.whole_column(it, 0, self.index.count) for it in ("offset", "payload"))
            lines = columns.excerpts(data, *spans).to_pylist()
            digests = memoryview(b"".join(map(xxhash.xxh3_128_digest, lines)))
        return np.frombuffer(digests, "<u8").reshape(-1, 2)

    def marks(self, low: int, high: int) -> Numbers:
        return marks_of(self.whole_column("time", low, high), self.digests[low:high])

    @cached_property
    def keys(self) -> Column:
        return self.index.keys()

    @cached_property
    def patches(self) -> Patches:
        if section := self.entry.patches:
            return Patches.decoded(self._tape.section(section), self.index.count)
        return Patches()

    def read_into(self, view: memoryview, start: int) -> None:
        """Whole pages of its events' bytes."""
        pages = self._pages.around(start, start + len(view))
        self._tape.read_pages(pages, view[: pages.size], self.entry.in_source)


@dataclass(frozen=True, slots=True)
class SortedSegment:
    """Rows `start` to `stop` of a tape, which are in time order and of one stream."""

    tape: Tape
    stream: str
    file: str
    start: int
    stop: int
    first: int
    last: int
    largest: int  # no event here has more bytes
    from_start_of_play: bool = False
    shift: int = 0  # added to the tape's times
    messages: Sequence[str] = ()  # file names, where each event is a file
    id_stream: str = ""  # the name that its event ids are made with, if not the stream's
    members: Members | None = None  # where files share the tape; `file` is the first of them

    def __len__(self) -> int:
        return self.stop - self.start

    def shifted(self, by: int) -> Self:
        return replace(self, shift=self.shift + by, first=self.first + by, last=self.last + by)

    def time_blocks(self) -> Iterator[Numbers]:
        for block, low, high in self.tape.blocks(self.start, self.stop):
            yield block.index.times()[low:high] + self.shift

    def _time_at(self, row: int) -> int:
        [(block, low, _)] = self.tape.blocks(row, row + 1)
        return int(block.index.times()[low]) + self.shift

    def _row_at(self, time: int) -> int:
        if not self.first < time <= self.last:
            return self.start if time <= self.first else self.stop
        starts = self.tape.block_starts(self.start, self.stop)
        start = starts[bisect_left(starts, time, 1, key=self._time_at) - 1]
        times = next(replace(self, start=start).time_blocks())
        return start + int(times.searchsorted(time))

    def between(self, start: int, end: int) -> Self | None:
        """The part with `start <= time < end`, if there is one."""
        if start <= self.first and self.last < end:
            return self
        low, high = self._row_at(start), self._row_at(end)
        if low >= high:
            return None
        return replace(
            self, start=low, stop=high, first=self._time_at(low), last=self._time_at(high - 1)
        )

    def digest(self) -> int:
        """The sum of the events' marks. It depends on their content and times, not their order."""
        return (
            sum(
                block.entry.marks
                if high - low == block.index.count
                else int(block.marks(low, high).sum())
                for block, low, high in self.tape.blocks(self.start, self.stop)
            )
            % 2**64
        )

    def place(self, number: int) -> str:
        """Where an event was read from."""
        return place_of(number, self.file, self.messages, self.members)

    def by_file(self) -> dict[tuple[str, str], int]:
        """The digest of each file with events here, by its name and that of its ids' stream."""
        seed = self.id_stream or self.stream
        if not (members := self.members):
            return {(self.file, seed): self.digest()}
        sums, counts = np.zeros(len(members.names), np.uint64), np.zeros(len(members.names))
        for block, low, high in self.tape.blocks(self.start, self.stop):
            files = members.holding(block.whole_column("place", low, high))
            np.add.at(sums, files, block.marks(low, high))
            counts[files] = 1
        return {
            (members.names[it], members.id_streams[it] or seed): int(sums[it])
            for it in np.flatnonzero(counts).tolist()
        }


def place_of(number: int, file: str, messages: Sequence[str], members: Members | None) -> str:
    if messages:
        return messages[number]
    return "{}:{}".format(*members.locate(number) if members else (file, number))
