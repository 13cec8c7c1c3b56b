"""Standard output."""

import sys
from contextlib import suppress
from io import FileIO
from typing import ClassVar

from playhead.core.limits import MEGABYTE
from playhead.targets.base import Opening, Sink, Target
from playhead.targets.shared_options import RawOptions

_STDOUT = 1


class StdoutTarget(RawOptions, Target):
    """One JSON object a line, on standard output."""

    is_remote: ClassVar[bool] = False

    @property
    def address(self) -> str:
        return "stdout"

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.lines import LineSink, RawLineSink

        return (RawLineSink if self.raw else LineSink)(open_stdout(), self.address)


def open_stdout() -> FileIO:
    """Unbuffered, so that a write that has returned is an event that has left."""
    sys.stdout.flush()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # a wider pipe means far fewer switches to its reader
            fcntl.fcntl(_STDOUT, fcntl.F_SETPIPE_SZ, MEGABYTE)
    return FileIO(_STDOUT, "w", closefd=False)
