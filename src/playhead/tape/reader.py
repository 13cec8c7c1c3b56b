"""Reads a tape. The file stays open, so a play keeps its data whatever happens to the cache."""

import threading
import weakref
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from playhead.core.columns import Numbers
from playhead.tape.format import FOOTER_SIZE_BYTES, ROW, Footer
from playhead.tape.writer import Reject

_BLOCK_ROWS = 32_768


class Tape:
    """An open tape file. Reads are copies, not mappings, so that memory stays flat."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        end = self._file.seek(-FOOTER_SIZE_BYTES, 2)
        size = int.from_bytes(self._file.read(), "little")
        if size > end:
            raise ValueError(f"{path} is no whole tape")
        self.footer = msgspec.json.decode(self._read(end - size, size).data, type=Footer)

    def read_into(self, buffer: Numbers, offset: int) -> None:
        with self._lock:
            self._file.seek(offset)
            view = buffer.data
            while view:
                if not (count := self._file.readinto(view)):
                    raise OSError(f"{self._file.name} was cut short while it was in use")
                view = view[count:]

    def _read(self, offset: int, size: int) -> Numbers:
        buffer = np.empty(size, np.uint8)
        self.read_into(buffer, offset)
        return buffer

    def rows(self, start: int, stop: int) -> Numbers:
        offset = self.footer.index_offset + start * ROW.itemsize
        return self._read(offset, (stop - start) * ROW.itemsize).view(ROW)

    def rejects(self) -> list[Reject]:
        lines = self._read(self.footer.rejects_offset, self.footer.rejects_size)
        return msgspec.json.Decoder(Reject).decode_lines(lines.data)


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

    def __len__(self) -> int:
        return self.stop - self.start

    def shifted(self, by: int) -> Self:
        return replace(self, shift=self.shift + by, first=self.first + by, last=self.last + by)

    def time_blocks(self) -> Iterator[tuple[int, Numbers]]:
        """The times, a block at a time, each with the number of its first row."""
        for start in range(self.start, self.stop, _BLOCK_ROWS):
            rows = self.tape.rows(start, min(start + _BLOCK_ROWS, self.stop))
            yield start, rows["time"] + self.shift

    def _time_at(self, row: int) -> int:
        return int(self.tape.rows(row, row + 1)["time"][0]) + self.shift

    def _row_at(self, time: int) -> int:
        if not self.first < time <= self.last:
            return self.start if time <= self.first else self.stop
        return bisect_left(range(self.stop), time, self.start, key=self._time_at)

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

    def _last_row_before(self, stop: int) -> Numbers:
        return self.tape.rows(stop - 1, stop) if stop else np.zeros(1, ROW)

    def digest(self) -> int:
        """The sum of the events' marks. It depends on their content and times, not their order."""
        low, high = (self._last_row_before(row)["running"] for row in (self.start, self.stop))
        return int((high - low)[0])

    def place(self, number: int) -> str:
        """Where an event was read from."""
        return self.messages[number] if self.messages else f"{self.file}:{number}"
