"""Lanes that carry events to a sink in parallel, each in order, behind one bounded backlog."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from playhead.core.batch import Batch
from playhead.core.limits import MEGABYTE
from playhead.play.clock import Timer
from playhead.play.rates import RateCap, Recent
from playhead.play.retry import Abandoned, Retrier
from playhead.play.tally import Tally
from playhead.targets.base import Sink

# The backlog is what the target took in this time, so a pause or a stop is felt at once.
_BACKLOG_SECONDS = 0.5
_LEAST_BACKLOG_SINGLY, _LEAST_BACKLOG_BATCHED = 32, 2048
_BACKLOG_BYTES_PER_LANE, _MOST_BACKLOG_BYTES = 6 * MEGABYTE, 64 * MEGABYTE


class Backlog(NamedTuple):
    sent: int = 0
    oldest: int | None = None  # the lowest position that is not acknowledged
    due: float = math.nan  # the earliest time at which such an event was due
    owed_since: float = math.inf  # the last answer of the slowest lane that has events


class Delivery:
    """Its lock is its own. `on_change` hears of each acknowledgement, and of a failure."""

    def __init__(
        self,
        sink: Sink,
        streams: int,
        retrier: Retrier,
        timer: Timer,
        cap: RateCap | None,
        on_change: Callable[..., None],
    ) -> None:
        self.tally = Tally(streams)
        self.unacknowledged = 0
        self.error: BaseException | None = None
        self._sink, self._retrier, self._timer = sink, retrier, timer
        self.cap, self._on_change, self._lock = cap, on_change, threading.RLock()
        self._recent = Recent(_BACKLOG_SECONDS)
        self._least = _LEAST_BACKLOG_BATCHED if sink.batch_bytes else _LEAST_BACKLOG_SINGLY
        self._free_bytes = min(sink.lanes * _BACKLOG_BYTES_PER_LANE, _MOST_BACKLOG_BYTES)
        # A batch stays at the head of its queue until it is acknowledged.
        self._queues: dict[int, tuple[deque[Batch], threading.Condition]] = {}
        self._owed_since: dict[int, float] = {}
        self._threads: list[threading.Thread] = []
        self._is_closed = False
        self._open_lane(0)

    @property
    def is_cut_off(self) -> bool:
        return self._is_closed or self.error is not None

    def room(self, now: float) -> tuple[int, float]:
        """How many events may be submitted now and, if none, when that changes by itself."""
        with self._lock:
            room = max(self._recent.total(now), self._least) - self.unacknowledged
            if room <= 0 or self._free_bytes <= 0:
                return 0, math.inf
            if self.cap is None:
                return room, now
            allowed, again = self.cap.allowance(now, self.unacknowledged)
            return min(allowed, room), again

    def routed(self, batch: Batch) -> Batch:
        """With each event's lane noted. It needs no lock, and is best done for many at once."""
        if self._sink.lanes > 1:
            batch.events["lane"] = self._sink.route(batch)
        return batch

    def submit(self, batch: Batch) -> None:
        parts = [(lane, self._encoded(lane, part)) for lane, part in self._by_lane(batch)]
        with self._lock:
            self.unacknowledged += len(batch)
            self._free_bytes -= batch.nbytes
            if self.cap:
                self.cap.spend(batch.events["due"])
            for lane, part in parts:
                queue, filled = self._queues.get(lane) or self._open_lane(lane)
                if not queue:
                    self._owed_since[lane] = self._timer.now()
                queue.append(part)
                filled.notify()

    def _encoded(self, lane: int, batch: Batch) -> Batch:
        """Only for a lane that is behind, and not for a batch that may yet be topped up."""
        is_behind = lane in self._queues and len(self._queues[lane][0]) > 1
        if not is_behind or batch.nbytes < self._sink.batch_bytes:
            return batch
        return replace(batch, encoded=self._sink.encode(batch))

    def _by_lane(self, batch: Batch) -> Iterator[tuple[int, Batch]]:
        lanes = batch.events["lane"]
        if self._sink.lanes == 1 or len(batch) == 1:
            yield int(lanes[0]), batch
            return
        counts = np.bincount(lanes)
        used = np.flatnonzero(counts).tolist()
        if len(used) == 1:
            yield used[0], batch
            return
        # A copy for each, so that a stalled lane does not keep the other lanes' bytes alive.
        order, ends = np.argsort(lanes, kind="stable"), counts.cumsum()
        for lane in used:
            yield lane, batch[order[ends[lane] - counts[lane] : ends[lane]]]

    def _open_lane(self, lane: int) -> tuple[deque[Batch], threading.Condition]:
        self._queues[lane] = deque(), threading.Condition(self._lock)
        thread = threading.Thread(
            target=self._run, args=[lane], name=f"playhead-lane-{lane}", daemon=True
        )
        self._threads.append(thread)
        thread.start()
        return self._queues[lane]

    def backlog(self) -> Backlog:
        with self._lock:
            heads = [part.events[0] for queue, _ in self._queues.values() for part in queue]
            owed = [self._owed_since[lane] for lane, (queue, _) in self._queues.items() if queue]
            if not heads:
                return Backlog(self.tally.sent)
            oldest = min(int(head["position"]) for head in heads)
            return Backlog(
                self.tally.sent, oldest, min(float(it["due"]) for it in heads), min(owed)
            )

    def close(self, within: float) -> None:
        """Let the lanes end. One that is stuck in a call is left behind."""
        with self._lock:
            self._is_closed = True
            for _, filled in self._queues.values():
                filled.notify()
        self._on_change(has_failed=True)
        deadline = self._timer.now() + within
        for thread in self._threads:
            thread.join(max(deadline - self._timer.now(), 0))

    def _run(self, lane: int) -> None:
        try:
            with suppress(Abandoned):
                while batch := self._next(lane):
                    self._send(lane, batch)
        except BaseException as error:
            self.error = self.error or error
            self._on_change(has_failed=True)

    def _next(self, lane: int) -> Batch | None:
        """The head of the queue, topped up with what has gathered behind it."""
        queue, filled = self._queues[lane]
        with self._lock:
            while not queue and not self._is_closed:
                filled.wait()
            if self._is_closed or self.error:
                return None
            parts, size = [], 0
            for part in queue:
                parts.append(part)
                if (size := size + part.nbytes) >= self._sink.batch_bytes:
                    break
        if len(parts) == 1:
            return parts[0]
        batch = Batch.concat(parts)
        with self._lock:
            for _ in parts:
                queue.popleft()
            queue.appendleft(batch)
        return batch

    def _send(self, lane: int, batch: Batch) -> None:
        handed_over = 0.0

        def attempt() -> int:
            nonlocal handed_over
            handed_over = self._timer.now()
            return self._sink.send(lane, batch)

        began, cpu_before = self._timer.now(), time.thread_time()
        count = self._retrier.call(attempt)
        cpu = time.thread_time() - cpu_before
        done, rest = (batch, None) if count == len(batch) else (batch[:count], batch[count:])
        with self._lock:
            queue, now = self._queues[lane][0], self._timer.now()
            queue.popleft()
            if rest:
                queue.appendleft(rest)
            self.unacknowledged -= count
            self._free_bytes += done.nbytes
            self._owed_since[lane] = now
            self.tally.add(done.events, handed_over)
            self.tally.waited[lane] += now - began - cpu
            # Over a slow link the backlog must cover two round trips, or lanes would run dry.
            self._recent.seconds = max(_BACKLOG_SECONDS, min(2 * (now - handed_over), 10.0))
            self._recent.add(now, count)
            if self.cap:
                self.cap.acknowledge(now, count)
        self._on_change(has_failed=False)
