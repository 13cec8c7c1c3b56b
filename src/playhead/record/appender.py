"""Appends to files on another thread, so that the disk works while more is read."""

import os
import sys
from collections import defaultdict
from concurrent.futures import Executor, Future
from contextlib import suppress
from pathlib import Path

from playhead.core.limits import MEGABYTE

_SYNC_BYTES, _MOST_WAITING_BYTES = 4 * MEGABYTE, 16 * MEGABYTE


class Appender:
    """Nothing is written behind a write that failed, so a file never has a gap."""

    def __init__(self, thread: Executor) -> None:
        self._thread = thread
        self._writing: Future[None] | None = None
        self._waiting: dict[Path, list[bytes]] = defaultdict(list)
        self._unsynced: set[Path] = set()
        self._waiting_bytes = self._unsynced_bytes = 0

    def append(self, path: Path, data: bytes) -> None:
        self._waiting[path].append(data)
        self._waiting_bytes += len(data)
        if not self._writing or self._writing.done() or self._waiting_bytes > _MOST_WAITING_BYTES:
            self._hand_over(sync=self._unsynced_bytes >= _SYNC_BYTES)

    def sync(self) -> None:
        """Return once all that was appended is on the disk."""
        self._hand_over(sync=True).result()

    def settle(self) -> None:
        """Write what can still be written. The files then tell how far it got."""
        with suppress(OSError):
            self._hand_over(sync=False).result()

    def _hand_over(self, *, sync: bool) -> Future[None]:
        if self._writing:
            self._writing.result()
        waiting, self._waiting = self._waiting, defaultdict(list)
        self._unsynced.update(waiting)
        self._unsynced_bytes += self._waiting_bytes
        self._waiting_bytes, to_sync = 0, self._unsynced if sync else set()
        if sync:
            self._unsynced, self._unsynced_bytes = set(), 0
        self._writing = self._thread.submit(_write, waiting, to_sync)
        return self._writing


def _write(waiting: dict[Path, list[bytes]], to_sync: set[Path]) -> None:
    for path in waiting.keys() | to_sync:
        with path.open("ab") as file:
            file.write(b"".join(waiting[path]))
            if path in to_sync:
                file.flush()
                os.fsync(file.fileno())
                if sys.platform == "linux":  # so that the next lines reuse these pages of memory
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
