"""Scans JSON in child processes once a load proves large: threads would queue for Python's lock.

`multiprocessing` is no use here, since it would import the caller's main program again.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from playhead.core.limits import MEGABYTE
from playhead.read.pool import THREADS, Result

# Less than this is done sooner than a process starts.
LARGE_LOAD_BYTES = 16 * MEGABYTE
_PROGRAM = "from playhead.read.json_scan import serve; serve()"


class ScanPool:
    """Each thread borrows a process for one scan."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        self._turns = threading.Semaphore(THREADS)
        self._bytes = 0

    def run(self, size: int, scan: Callable[..., Result], *arguments: object) -> Result:
        self._bytes += size
        if self._bytes > LARGE_LOAD_BYTES:
            try:
                with self._turns:
                    return cast(Result, self._ask(scan, arguments))
            except (OSError, EOFError, pickle.UnpicklingError):
                self._bytes = 0  # it was killed or cannot start, and the work is the same here
        return scan(*arguments)

    def _ask(self, *request: object) -> object:
        process = self._borrow()
        assert process.stdin and process.stdout
        try:
            pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            scan = pickle.load(process.stdout)
        except BaseException:
            _end(process)
            raise
        self._idle.append(process)
        return scan

    def _borrow(self) -> "subprocess.Popen[bytes]":
        with suppress(IndexError):
            return self._idle.pop()
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=2**20,
        )

    def dismiss(self) -> None:
        self._bytes = 0
        with suppress(IndexError):
            while True:
                _end(self._idle.pop())


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()


SCAN_POOL = ScanPool()
