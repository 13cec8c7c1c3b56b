"""Scans small NDJSON files in groups ahead of their turn, while those before them are indexed."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager

from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.json_scan import Keys, Scan, scan_files
from playhead.read.pool import THREADS
from playhead.read.scan_pool import SCAN_POOL

_GROUP_BYTES = 8 * MEGABYTE


class ScanAhead(AbstractContextManager["ScanAhead"]):
    """It begins only when a file is asked for, so a load from the cache scans nothing."""

    def __init__(self, files: Sequence[DataFile]) -> None:
        """In the order in which they will be read."""
        self._groups: list[list[tuple[str, int]]] = []
        self._places: dict[DataFile, tuple[int, int]] = {}
        size = _GROUP_BYTES
        for file in files:
            if size >= _GROUP_BYTES:
                self._groups.append([])
                size = 0
            self._places[file] = len(self._groups) - 1, len(self._groups[-1])
            self._groups[-1].append((file.local, file.size))
            file.scanned_ahead, size = self._scan_of, size + file.size
        self._running: dict[int, tuple[Keys, Future[list[Scan]]]] = {}
        self._pool, self._lock = ThreadPoolExecutor(THREADS, "playhead-scan"), threading.Lock()

    def _scan_of(self, file: DataFile, keys: Keys) -> Scan | None:
        """Of all its lines. The files after it are taken to have the same keys."""
        number, slot = self._places[file]
        if self._groups[number][slot] != (file.local, file.size):  # an unfinished line was cut off
            return None
        with self._lock:
            wanted = range(number, min(number + THREADS + 1, len(self._groups)))
            self._running = {it: self._running.get(it) or self._begin(it, keys) for it in wanted}
            scanned_for, scans = self._running[number]
        return scans.result()[slot] if scanned_for == keys else None

    def _begin(self, number: int, keys: Keys) -> tuple[Keys, Future[list[Scan]]]:
        files = self._groups[number]
        size = sum(size for _, size in files)
        return keys, self._pool.submit(SCAN_POOL.run, size, scan_files, files, *keys)

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        for file in self._places:
            file.scanned_ahead = None
