"""Files that are read by offset. Scanning processes use this, so it imports little."""

import os
import sys
import threading
import weakref
from bisect import bisect_right
from collections.abc import Sequence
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
        data = memoryview(bytearray(max(min(size, self.starts[-1] - offset), 0)))
        return data[: self.read_into(data, offset)].tobytes()

    def read_into(self, view: memoryview, offset: int) -> int:
        start, stop, filled = offset, min(offset + len(view), self.starts[-1]), 0
        while start < stop:
            number = bisect_right(self.starts, start) - 1
            (path, size, ending), begins = self._files[number], self.starts[number]
            wanted = min(stop, begins + size) - start
            filled += _read_file_into(view[filled : filled + wanted], path, start - begins)
            if ending and stop > begins + size:
                view[filled : (filled := filled + len(ending))] = ending
            start = self.starts[number + 1]
        return filled


def _read_file_into(view: memoryview, path: str, offset: int) -> int:
    try:
        with FileIO(path) as file:
            if offset:  # after each call, this thread may have to wait for Python's lock
                file.seek(offset)
            return file.readinto(view)
    except FileNotFoundError:
        return 0


Source = OpenFile | JoinedFiles
