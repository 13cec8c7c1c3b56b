"""Counting events over a sliding window, and the cap that the option `max_rate` puts on them."""

import math
from collections import deque

from playhead.core.columns import Numbers

# A timer that wakes this late may still make up for it.
_SLACK_SECONDS = 0.005
# Above this rate, the delay of an ordinary send would cost a share of every second. There, events
# go in small groups, and one second may make up for the one before.
_EXACT_RATE = 5000
_GROUP_SECONDS, _FAST_SLACK_SECONDS = 0.004, 0.2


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

    The second rule holds the cap where it matters, at the target, when a stall ends. During a
    ramp, the time in which events are spaced runs slow. Earlier runs have `played` some of it.
    """

    def __init__(self, rate: float, ramp: float, now: float, played: float) -> None:
        self._rate, self._most, self._ramp, self._began = rate, math.ceil(rate), ramp, now - played
        is_exact = rate <= _EXACT_RATE
        self._slack = _SLACK_SECONDS if is_exact else _FAST_SLACK_SECONDS
        self._group = 0.0 if is_exact else _GROUP_SECONDS
        self._next_slot, self._planned_slot = -math.inf, at_full_rate(played, ramp)
        self._acknowledged = Recent(self._most / rate - (0 if is_exact else self._slack))

    def allowance(self, now: float, unacknowledged: int) -> tuple[int, float]:
        """How many events may go now and, if none, when to ask again."""
        slot = at_full_rate(now - self._began, self._ramp)
        if slot < self._next_slot + self._group:
            return 0, max(self._began + self._seconds_to(self._next_slot + self._group), now + 1e-9)
        free = self._most - unacknowledged - self._acknowledged.total(now)
        if free <= 0:
            return 0, self._acknowledged.next_drop
        if slot - self._next_slot > self._slack:
            self._next_slot = slot - self._slack * (self._next_slot > -math.inf)
        return min(free, int((slot - self._next_slot) * self._rate) + 1), now

    def spend(self, due: Numbers) -> None:
        """`due` has the time on the timer for each event that goes, or NaN."""
        self._next_slot += len(due) / self._rate
        self._planned_slot += len(due) / self._rate
        if (last := float(due[-1])) > self._began:
            self._planned_slot = max(
                self._planned_slot, at_full_rate(last - self._began, self._ramp)
            )

    @property
    def planned_seconds(self) -> float:
        """Of play until the last event, had only the pace and this cap held it back."""
        return self._seconds_to(self._planned_slot)

    def acknowledge(self, now: float, count: int) -> None:
        self._acknowledged.add(now, count)

    def _seconds_to(self, slot: float) -> float:
        return math.sqrt(2 * slot * self._ramp) if slot < self._ramp / 2 else slot + self._ramp / 2


def at_full_rate(seconds: float, ramp: float) -> float:
    """How long the full rate would take for the events of a play's first seconds."""
    return seconds**2 / (2 * ramp) if 0 < seconds < ramp else max(seconds - ramp / 2, 0.0)
