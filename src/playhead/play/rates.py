"""Counting events over a sliding window, and the cap that `--max-rate` puts on them."""

import math
from collections import deque

# A timer that wakes this late may still make up for it.
_SLACK_SECONDS = 0.005


class Recent:
    """How many events were counted in the last `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._counts: deque[tuple[float, int]] = deque()
        self._total = 0

    def add(self, now: float, count: int) -> None:
        self._counts.append((now + self.seconds, count))
        self._total += count

    def total(self, now: float) -> int:
        while self._counts and self._counts[0][0] <= now:
            self._total -= self._counts.popleft()[1]
        return self._total

    @property
    def next_drop(self) -> float:
        return self._counts[0][0] if self._counts else math.inf


class RateCap:
    """Spaces events evenly, and counts each until a second after the target took it.

    The second rule holds the cap where it matters, at the target, when a stall ends.
    """

    def __init__(self, rate: float) -> None:
        self._rate, self._most = rate, math.ceil(rate)
        self._next_slot = -math.inf
        self.acknowledged = Recent(self._most / rate)

    def allowance(self, now: float, unacknowledged: int) -> tuple[int, float]:
        """How many events may go now and, if none, when to ask again."""
        if now < self._next_slot:
            return 0, self._next_slot
        free = self._most - unacknowledged - self.acknowledged.total(now)
        if free <= 0:
            return 0, self.acknowledged.next_drop
        if now - self._next_slot > _SLACK_SECONDS:
            self._next_slot = now - _SLACK_SECONDS * (self._next_slot > -math.inf)
        return min(free, int((now - self._next_slot) * self._rate) + 1), now

    def spend(self, count: int) -> None:
        self._next_slot += count / self._rate
