"""Runs the pieces of a file on a few threads, and keeps their order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from playhead.core.limits import MEGABYTE

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only queue for the interpreter's lock, and each holds a piece in memory.
THREADS = min(os.cpu_count() or 1, 4)
# Enough that no thread runs dry while the caller writes a result.
_READ_AHEAD = THREADS + 1
_FEW_PIECES_BYTES, _FILES_PER_THREAD = 6 * MEGABYTE, 3
_THREAD_NAME = "playhead-load"


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `Executor.map`, but it reads only a few items ahead."""
    items = iter(items)
    leading = list(islice(items, 2))
    if len(leading) < 2:
        yield from map(work, leading)
        return
    with ThreadPoolExecutor(THREADS, _THREAD_NAME) as pool:
        running: deque[Future[Result]] = deque()
        for item in chain(leading, items):
            running.append(pool.submit(work, item))
            if len(running) > _READ_AHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def map_pieces(work: Callable[[Item], Result], pieces: Iterable[Item]) -> Iterator[Result]:
    """Where files are read side by side already, more threads would only get in their way."""
    is_pooled = threading.current_thread().name.startswith(_THREAD_NAME)
    return map(work, pieces) if is_pooled else map_in_order(work, pieces)


def map_files(
    work: Callable[[Item], Result], files: Iterable[Item], sizes: Sequence[int]
) -> Iterator[Result]:
    """Side by side, unless one file is so much of the work that its pieces must be."""
    largest = max(sizes, default=0)
    is_even = largest < _FEW_PIECES_BYTES or largest * _FILES_PER_THREAD * THREADS <= sum(sizes)
    return map_in_order(work, files) if is_even else map(work, files)
