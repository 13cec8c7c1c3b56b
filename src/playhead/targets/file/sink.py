"""Appends to a file, after the last whole line that a killed run left in it."""

from io import FileIO
from pathlib import Path

from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.targets.base import ExistingOutput
from playhead.targets.lines import LineSink

_TAIL_BYTES = 256  # the control fields end each line


class FileSink(LineSink):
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
        self.held = ExistingOutput(count, file.read(self._whole_until - start))

    def write(self, lines: memoryview) -> None:
        # Not on opening: the file is first checked to be this replay's own.
        if self._has_torn_line:
            self._file.truncate(self._whole_until)
            self._has_torn_line = False
        super().write(lines)


def open_file(path: Path, address: str, is_resuming: bool) -> FileSink:
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"--output: {path} is no regular file. For a pipe, use --target stdout.")
        if path.exists() and path.stat().st_size and not is_resuming:
            raise BadInput(
                f"--output: {path} exists, and is never overwritten. Name a new file, or resume "
                "into this one with the --checkpoint that it was written with."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileSink(FileIO(path, "a+"), address)
    except OSError as error:
        raise BadInput(f"--output: {path} cannot be written: {error.strerror}.") from None
