"""Scenario time, tied to a timer by one anchor. Every deadline derives from it, so none drifts."""

import threading
import time
from typing import Protocol, TypeVar

import msgspec

from playhead.core.columns import Numbers

Offsets = TypeVar("Offsets", float, Numbers)
_LONGEST_WAIT = 3600.0


class Timer(Protocol):
    """The passing of time, waiting included, so that tests can supply their own."""

    def now(self) -> float: ...
    def wait(self, wake: threading.Event, until: float) -> None: ...


class SystemTimer:
    def now(self) -> float:
        return time.perf_counter()

    def wait(self, wake: threading.Event, until: float) -> None:
        wake.wait(min(until - time.perf_counter(), _LONGEST_WAIT))


class Clock(msgspec.Struct, frozen=True):
    """At `time` on the timer, play stood at `offset`. Pause, seek and speed make a new clock.

    Until the target is open, `time` is infinite.
    """

    time: float
    offset: float
    speed: float | None  # None is as fast as possible
    paused: bool = False

    def offset_at(self, now: float) -> float:
        if self.paused or self.speed is None:
            return self.offset
        return self.offset + max(now - self.time, 0.0) * self.speed

    def due(self, offsets: Offsets) -> Offsets:
        """When offsets are reached. NaN while there is no pace to be late against."""
        speed = float("nan") if self.paused or self.speed is None else self.speed
        return self.time + (offsets - self.offset) / speed
