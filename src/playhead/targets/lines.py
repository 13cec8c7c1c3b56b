"""The sink behind stdout and files: one JSON object a line."""

import errno
import sys
import threading
from io import FileIO

from playhead.core import columns
from playhead.core.batch import Batch, emit_time, emitted_at
from playhead.core.columns import Column
from playhead.core.errors import DeliveryFailed, ReaderGone
from playhead.core.limits import MEGABYTE
from playhead.core.text import printable
from playhead.targets.base import Sink

# Plays that share a pipe or a file must not mix their lines.
WRITING = threading.RLock()


class LineSink(Sink):
    batch_bytes = MEGABYTE // 4

    def __init__(self, file: FileIO, address: str) -> None:
        self._file, self._address = file, address

    def encode(self, batch: Batch) -> Column:
        return batch.tagged(emit_time(), b"\n")

    def send(self, lane: int, batch: Batch) -> int:
        ready = batch.encoded
        lines = self.encode(batch) if ready is None else emitted_at(ready, emit_time(), b"\n")
        self.write(columns.data_of(lines))
        return len(batch)

    def write(self, lines: memoryview) -> None:
        try:
            with WRITING:
                while lines:
                    lines = lines[self._file.write(lines) or 0 :]
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if error.errno == errno.EPIPE or (
                error.errno == errno.EINVAL and sys.platform == "win32"
            ):
                raise ReaderGone from None
            raise unwritable(self._address, error) from None

    def close(self) -> None:
        self._file.close()


class RawLineSink(LineSink):
    """Each payload as a hub would get it, and a line end. A tombstone is an empty line."""

    def encode(self, batch: Batch) -> Column:
        return columns.joined(batch.raw(), b"\n")

    def send(self, lane: int, batch: Batch) -> int:
        lines = columns.data_of(self.encode(batch) if batch.encoded is None else batch.encoded)
        if self._file.isatty():
            lines = memoryview(printable(str(lines, "utf-8", "backslashreplace")).encode())
        self.write(lines)
        return len(batch)


def unwritable(address: str, error: OSError) -> DeliveryFailed:
    return DeliveryFailed(f"{address}: cannot be written: {error.strerror}.")
