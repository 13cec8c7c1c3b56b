"""Files that are read by offset. Scanning processes use this, so it imports little."""

import os
import sys
import threading
import weakref
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO, FileIO
from itertools import accumulate


class OpenFile:
    """It outlives a rename or removal. Reads are copies, not mappings, so memory stays flat."""

    def __init__(self, path: str | os.PathLike[str], hold_up_to: int = 0) -> None:
        """A file within `hold_up_to` is kept in memory, where it counts against no limit."""
        self._file: FileIO | BytesIO = FileIO(path)
        self.size, self._lock = self._file.seek(0, 2), threading.Lock()
        if self.size <= hold_up_to:
            with self._file:
                self._file = BytesIO(self.read(0, self.size))
        weakref.finalize(self, self._file.close).atexit = False

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def read_into(self, view: memoryview, offset: int) -> int:
        """How many bytes were there."""
        if isinstance(self._file, FileIO) and sys.platform != "win32":
            # One call, not two: after each, this thread may have to wait for Python's lock.
            return os.preadv(self._file.fileno(), [view], offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.readinto(view)


class JoinedFiles:
    """Files end to end, each opened only while it is read."""

    def __init__(self, files: Sequence[tuple[str, int, bytes]]) -> None:
        """Each is a path, how much of it counts, and what is to follow that."""
        self._files = files
        self.starts = [0, *accumulate(size + len(ending) for _, size, ending in files)]

    def read(self, offset: int, size: int) -> bytes:
        """Fewer bytes where a file has shrunk or is gone."""
        return b"".join(file.read(count) for file, count in self._parts(offset, size))

    def read_into(self, view: memoryview, offset: int) -> int:
        filled = 0
        for file, count in self._parts(offset, len(view)):
            filled += file.readinto(view[filled : filled + count])
        return filled

    def _parts(self, start: int, most: int) -> Iterator[tuple[FileIO | BytesIO, int]]:
        """Each open at its place, with how much to read of it."""
        stop = min(start + most, self.starts[-1])
        while start < stop:
            number = bisect_right(self.starts, start) - 1
            (path, size, ending), begins = self._files[number], self.starts[number]
            with suppress(FileNotFoundError), FileIO(path) as file:
                if start > begins:  # after each call, a thread may have to wait for Python's lock
                    file.seek(start - begins)
                yield file, min(stop, begins + size) - start
            if ending and stop > begins + size:
                yield BytesIO(ending), len(ending)
            start = self.starts[number + 1]


Source = OpenFile | JoinedFiles
