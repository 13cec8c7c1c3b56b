"""What has been acknowledged, and how late it was, in a fixed amount of memory."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from playhead.core.columns import Numbers

# From 1 µs to 11 days, in steps of 2%.
_EDGES = np.geomspace(1e-6, 1e6, 1400)
_SETTLE_AT_BYTES = 4096


@dataclass(frozen=True)
class Lateness:
    """Seconds from when events were due until the attempt that succeeded."""

    median: float
    p99: float
    worst: float


class Tally:
    def __init__(self, streams: int) -> None:
        self.sent = 0
        self.waited: defaultdict[int, float] = defaultdict(float)  # seconds on the target, by lane
        self._per_stream = np.zeros(streams, np.int64)
        self._histogram = np.zeros(len(_EDGES) + 1, np.int64)
        self._worst = 0.0
        # Sums over many small batches at once cost far less than one for each.
        self._waiting = bytearray()

    def add(self, events: Numbers, handed_over: float) -> None:
        self.sent += len(events)
        self._per_stream += np.bincount(events["stream"], minlength=len(self._per_stream))
        if not np.isnan(events["due"][-1]):
            self._waiting += (handed_over - events["due"]).tobytes()
            if len(self._waiting) >= _SETTLE_AT_BYTES:
                self._settle()

    def _settle(self) -> None:
        late = np.frombuffer(self._waiting)
        late = late[~np.isnan(late)]
        self._waiting = bytearray()
        self._histogram += np.bincount(_EDGES.searchsorted(late), minlength=len(self._histogram))
        self._worst = float(late.max(initial=self._worst))

    def per_stream(self) -> list[int]:
        return list(map(int, self._per_stream))

    def lateness(self) -> Lateness | None:
        self._settle()
        filled = self._histogram.cumsum()
        if not filled[-1]:
            return None
        median, p99 = _EDGES.take(
            filled.searchsorted(filled[-1] * np.array([0.5, 0.99])), mode="clip"
        )
        return Lateness(min(float(median), self._worst), min(float(p99), self._worst), self._worst)
