"""Decides which fault, if any, meets each send."""

import math
import random
import threading
import time
from collections import Counter, deque


class Faults:
    """A server's `faults`. `fired` counts those that happened, by name."""

    def __init__(self, names):
        self.fired = Counter()
        self.stall_seconds = 1.0
        self._names = names
        self._lock = threading.Lock()
        self.clear()

    def clear(self):
        """End all faults. Sends held by `during("stall")` go on."""
        with self._lock:
            self._queue = deque()
            self._lasting, self._until = None, 0
            self._rates, self._random = {}, random.Random(0)

    def next(self, name, times=1, *, after=0):
        """Let `after` sends pass, then fail `times` sends. Calls queue up."""
        self._check(name)
        with self._lock:
            self._queue.extend([None] * after + [name] * times)

    def during(self, name, seconds=math.inf):
        """Fail every send for `seconds` from now, or until `clear()`."""
        self._check(name)
        with self._lock:
            self._lasting, self._until = name, time.monotonic() + seconds

    def at_random(self, rates, *, seed):
        """Fail a share of the sends, such as `{"throttle": 0.05, "drop": 0.01}`."""
        self._check(*rates)
        with self._lock:
            self._rates, self._random = dict(rates), random.Random(seed)

    def draw(self):
        """For servers: the fault for the send that has just arrived, or None."""
        with self._lock:
            name = self._lasting_now() or (self._queue.popleft() if self._queue else self._roll())
            if name:
                self.fired[name] += 1
            return name

    def begin_stall(self):
        """For servers: a function that says whether the stall just drawn still holds."""
        end = 0 if self._lasting_now() == "stall" else time.monotonic() + self.stall_seconds
        return lambda: self._lasting_now() == "stall" or time.monotonic() < end

    def _lasting_now(self):
        return self._lasting if time.monotonic() < self._until else None

    def _roll(self):
        rates = self._rates.values()
        return self._random.choices([*self._rates, None], [*rates, 1 - sum(rates)])[0]

    def _check(self, *names):
        if unknown := [name for name in names if name not in self._names]:
            raise ValueError(f"unknown faults {unknown}")
