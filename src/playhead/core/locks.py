"""One process at a time for a file. The system frees a lock when its process dies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def lock(descriptor: int) -> None:
    """Until the file is closed. Raises `BlockingIOError` if another has it."""
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)  # a locked byte cannot be read by others
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            raise BlockingIOError from None
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """A file that is there only to be locked. Raises `BlockingIOError` if another has it."""
    with path.open("ab") as file:
        lock(file.fileno())
        # Its last holder may have removed it between the opening and the lock.
        if not os.fstat(file.fileno()).st_nlink:
            raise BlockingIOError
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
