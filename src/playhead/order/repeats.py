"""Counts identical records, so that the second and each later copy gets an id of its own."""

from collections.abc import Callable, Iterable

import numpy as np

from playhead.core.columns import Numbers


def copies_before(ids: Numbers) -> Numbers:
    """For each id, how many before it are the same."""
    counts = np.zeros(len(ids), np.int64)
    if len(_repeated(ids[:, 0].copy())):
        order = np.lexsort((ids[:, 1], ids[:, 0]))
        grouped = ids[order]
        is_first = np.r_[True, (grouped[1:] != grouped[:-1]).any(axis=1)]
        rows = np.arange(len(ids))
        counts[order] = rows - np.maximum.accumulate(np.where(is_first, rows, 0))
    return counts


def copies_before_in_parts(parts: Callable[[], Iterable[Numbers]], count: int) -> Numbers:
    """The same for more ids than memory should hold. Their first 64 bits tell them apart."""
    halves, done = np.empty(count, np.uint64), 0
    for ids in parts():
        halves[done : (done := done + len(ids))] = ids[:, 0]
    repeated = _repeated(halves)
    del halves
    counts, seen, done = np.zeros(count, np.uint32), np.zeros(len(repeated), np.int64), 0
    for ids in parts() if len(repeated) else ():
        kinds = np.minimum(repeated.searchsorted(ids[:, 0]), len(repeated) - 1)
        rows = np.flatnonzero(repeated[kinds] == ids[:, 0])
        counts[done + rows] = seen[kinds[rows]] + copies_before(ids[rows])
        np.add.at(seen, kinds[rows], 1)
        done += len(ids)
    return counts


def _repeated(values: Numbers) -> Numbers:
    """Those that come more than once, in order. It sorts `values` in place."""
    values.sort()
    is_same = values[1:] == values[:-1]
    is_same[1:] &= ~is_same[:-1]
    repeated: Numbers = values[1:][is_same]
    return repeated
