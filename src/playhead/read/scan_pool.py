"""Runs `pick` in child processes once a load proves large: threads would queue for Python's lock.

`multiprocessing` is no use here, since it would import the caller's main program again.
"""

import pickle
import subprocess
import sys
from contextlib import suppress

from playhead.core import columns
from playhead.core.columns import Column
from playhead.core.limits import MEGABYTE
from playhead.read import json_scan
from playhead.read.json_scan import Picked

# Less than this is done sooner than a process starts.
LARGE_LOAD_BYTES = 24 * MEGABYTE


class ScanPool:
    """Each thread borrows a process, so there are never more processes than threads."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        self._bytes = 0

    def pick(
        self, objects: Column, names: tuple[str, ...], reserved_keys: tuple[str, ...] = ()
    ) -> Picked:
        data = columns.data_of(objects)
        arguments = columns.sizes_of(objects).tolist(), names, reserved_keys
        self._bytes += len(data)
        if self._bytes > LARGE_LOAD_BYTES:
            try:
                return self._ask(pickle.PickleBuffer(data.toreadonly()), *arguments)
            except (OSError, EOFError, pickle.UnpicklingError):
                self._bytes = 0  # it was killed or cannot start, and the work is the same here
        return json_scan.pick(bytes(data), *arguments)

    def _ask(self, *arguments: object) -> Picked:
        process = self._borrow()
        assert process.stdin and process.stdout
        try:
            pickle.dump(arguments, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            picked: Picked = pickle.load(process.stdout)
        except BaseException:
            _end(process)
            raise
        self._idle.append(process)
        return picked

    def _borrow(self) -> "subprocess.Popen[bytes]":
        with suppress(IndexError):
            return self._idle.pop()
        return subprocess.Popen(
            [sys.executable, "-P", json_scan.__file__],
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
