"""Notes where each expected event was first found, and judges them all once the reading is done."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from playhead.core.columns import Numbers
from playhead.targets.base import Framing
from playhead.targets.reader import Fetched, Partition
from playhead.verify.expected import Expected
from playhead.verify.marks import Unstamp, content_marks, found_events, taken


class Result(IntEnum):
    MISSING = 0
    FOUND = 1
    ALTERED = 2
    OUT_OF_ORDER = 3
    CANNOT_TELL = 4


_LAST = np.dtype([("group", "u8"), ("partition", "u2"), ("arrival", "u8")])


class Arrivals:
    def __init__(self, expected: Expected, framing: Framing, unstamp: Unstamp | None) -> None:
        self._expected, self._framing, self._unstamp = expected, framing, unstamp
        self._results = np.zeros(expected.count, np.uint8)
        self._partition = np.zeros(expected.count, np.uint16)
        # Which event it was to be found, counting from 1.
        self._arrival = np.zeros(expected.count, np.min_scalar_type(expected.count))
        self._partitions: dict[Partition, int] = {}
        self.seen = self.repeats = self.others = 0

    def add(self, fetched: Fetched) -> None:
        ids, events, foreign = found_events(fetched, self._framing)
        rows, positions = self._expected.find(ids)
        self.others += foreign + len(ids) - len(rows)
        if not len(rows):
            return
        streams = self._expected.streams[positions]
        contents = content_marks(taken(events, rows), streams, self._framing, self._unstamp)
        firsts = positions[np.sort(np.unique(positions, return_index=True)[1])]
        firsts = firsts[self._arrival[firsts] == 0]
        self._arrival[firsts] = self.seen + 1 + np.arange(len(firsts))
        number = self._partitions.setdefault(fetched.partition, len(self._partitions))
        self._partition[firsts], self._results[firsts] = number, Result.FOUND
        # A consumer may take any copy, so one that differs is a fault beside one that does not.
        self._results[positions[contents != self._expected.contents[positions]]] = Result.ALTERED
        self.seen += len(firsts)
        self.repeats += len(rows) - len(firsts)

    def judged(self, *, may_have_expired: bool) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
        """A block at a time: positions, their rows of `Expected`, and a `Result` for each."""
        for share in self._expected.shares():
            last = np.zeros(0, _LAST)  # the latest event of each group that was found
            for positions, rows in share:
                results, events = self._results[positions], np.empty(len(rows), _LAST)
                events["group"], events["partition"] = rows["group"], self._partition[positions]
                events["arrival"] = self._arrival[positions]
                before, last = _predecessors(last, events)
                follows = before["arrival"] > 0
                is_astray = events["arrival"] < before["arrival"]
                is_astray |= follows & (events["partition"] != before["partition"])
                results[is_astray & (results == Result.FOUND)] = Result.OUT_OF_ORDER
                if may_have_expired:  # retention takes the oldest, so not one that follows another
                    results[~follows & (results == Result.MISSING)] = Result.CANNOT_TELL
                yield positions, rows, results


def _predecessors(last: Numbers, events: Numbers) -> tuple[Numbers, Numbers]:
    """For each event, the one before it in its group that was found. And each group's last."""
    both = np.concatenate([last, events])
    order = both["group"].argsort(kind="stable")
    both = both[order]
    latest = np.maximum.accumulate(np.where(both["arrival"] > 0, np.arange(len(both)), -1))
    previous = np.r_[-1, latest[:-1]]
    before = both[previous]
    before["arrival"][(previous < 0) | (before["group"] != both["group"])] = 0
    in_play_order = np.empty_like(before)
    in_play_order[order] = before
    found = both[both["arrival"] > 0]
    is_last = np.r_[found["group"][1:] != found["group"][:-1], True][: len(found)]
    return in_play_order[len(last) :], found[is_last]
