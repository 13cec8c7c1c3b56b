"""Appends to a file, after the last whole line that a killed run left in it."""

import os
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from playhead.core.errors import BadInput, DeliveryFailed, Setting
from playhead.core.limits import MEGABYTE
from playhead.core.locks import lock
from playhead.targets.base import ExistingOutput
from playhead.targets.lines import WRITING, LineSink, unwritable

_TAIL_BYTES = 256  # the control fields end each line


class AppendingSink(LineSink):
    """It leaves only whole lines, and notices that its file is gone."""

    def write(self, lines: memoryview) -> None:
        with WRITING:
            size = self._size_if_there()
            try:
                super().write(lines)
            except DeliveryFailed:
                with suppress(OSError):
                    self._file.truncate(size)
                raise
            self._size_if_there()

    def _size_if_there(self) -> int:
        if not (status := os.fstat(self._file.fileno())).st_nlink:
            raise DeliveryFailed(f"{self._address}: was deleted while it was being written.")
        return status.st_size

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise unwritable(self._address, error) from None


class FileSink(AppendingSink):
    def __init__(self, file: FileIO, address: str) -> None:
        super().__init__(file, address)
        count, self._whole_until = 0, 0
        file.seek(0)
        while block := file.read(4 * MEGABYTE):
            if lines := block.count(b"\n"):
                count += lines
                self._whole_until = file.tell() - len(block) + block.rindex(b"\n") + 1
        self._has_torn_line = file.tell() > self._whole_until
        start = file.seek(max(self._whole_until - _TAIL_BYTES, 0))
        last_line = file.read(self._whole_until - start)[:-1].rpartition(b"\n")[2]
        self.existing = ExistingOutput(count, last_line)

    def write(self, lines: memoryview) -> None:
        # Not on opening: the file is first checked to be this replay's own.
        if self._has_torn_line:
            self._file.truncate(self._whole_until)
            self._has_torn_line = False
        super().write(lines)


def append_to(path: Path, address: str) -> AppendingSink:
    try:
        return AppendingSink(FileIO(path, "a"), address)
    except OSError as error:
        raise unwritable(address, error) from None


def open_file(path: Path, address: str, is_resuming: bool) -> FileSink:
    if path.exists() and not path.is_file():
        words = f"{path} is no regular file. For a pipe, use ", Setting("target", "stdout"), "."
        raise BadInput(*words, option="output")
    try:
        with ExitStack() as unless_kept:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = unless_kept.enter_context(FileIO(path, "a+"))
            lock(file.fileno())
            if path.stat().st_size and not is_resuming:
                raise BadInput(
                    f"{path} exists, and is never overwritten. Name a new file, or resume into "
                    "this one with the ",
                    Setting("checkpoint"),
                    " that it was written with.",
                    option="output",
                )
            sink = FileSink(file, address)
            unless_kept.pop_all()
            return sink
    except BlockingIOError:
        why = "is being written by a replay that is still running. Wait for it, or name a new file"
    except OSError as error:
        why = f"cannot be written: {error.strerror}"
    raise BadInput(f"{path} {why}.", option="output")
