"""Runs the pieces of a file on a few threads, and keeps their order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from playhead.core.limits import MEGABYTE

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would only queue for the interpreter's lock, and each holds a piece in memory.
THREADS = min(os.cpu_count() or 1, 4)
# Enough that no thread runs dry while the caller writes a result.
_READ_AHEAD = THREADS + 2
_FEW_PIECES_BYTES = 6 * MEGABYTE


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `Executor.map`, but it reads only a few items ahead."""
    items = iter(items)
    leading = list(islice(items, 2))
    if len(leading) < 2:
        yield from map(work, leading)
        return
    with ThreadPoolExecutor(THREADS, "playhead-load") as pool:
        running: deque[Future[Result]] = deque()
        for item in chain(leading, items):
            running.append(pool.submit(work, item))
            if len(running) > _READ_AHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def map_small(
    work: Callable[[Item], Result], items: Iterable[Item], largest: int
) -> Iterator[Result]:
    """Side by side only if `largest` bytes make too few pieces to keep the threads busy."""
    return map_in_order(work, items) if largest < _FEW_PIECES_BYTES else map(work, items)
