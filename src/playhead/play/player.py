"""Hands each event to the delivery when it is due, and obeys the controls."""

import math
import threading
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from playhead.core.batch import Batch
from playhead.core.text import human_duration
from playhead.order.schedule import ENDLESS, Schedule
from playhead.play.clock import Clock, Timer
from playhead.play.delivery import Delivery
from playhead.shape.retime import Retimer

State = Literal["playing", "paused", "ended", "stopped"]


@dataclass(frozen=True)
class Status:
    state: State
    position: int  # of the next event to play
    acknowledged: int  # everything before this position is acknowledged
    end: int | None  # None while it loops without end
    offset: float  # scenario seconds from the start of play, counting on through the passes
    speed: float | None  # None is as fast as possible
    sent: int
    lag: float  # how long the most overdue event has been due
    as_of: float  # on the timer

    @property
    def lag_note(self) -> str:
        """Empty unless a person would notice."""
        return f"lag {human_duration(self.lag)}" if self.lag >= 0.25 else ""


class Player:
    """`run` plays on the calling thread. Every other method may be called from any thread."""

    def __init__(
        self,
        schedule: Schedule,
        delivery: Delivery,
        retimer: Retimer,
        timer: Timer,
        *,
        position: int = 0,
        paused: bool = False,
    ) -> None:
        self._schedule, self._delivery, self._retimer, self._timer = (
            schedule,
            delivery,
            retimer,
            timer,
        )
        self._lock, self._wake = delivery.lock, threading.Event()
        self._position, self._end = position, schedule.end
        self._ahead: Batch | None = None  # read, and next to play
        self._muted: list[int] = []
        self._deadline = math.inf
        self._stopped = self._awaits_delivery = False
        self._follows = False  # an outside clock, whose pause still lets out what it has passed
        delivery.on_change = self._delivery_changed
        # A resumed play begins at its next event, so nothing is overdue.
        self._read_ahead()
        offset = self._next_offset() if position else 0.0
        self._clock = Clock(timer.now(), offset, schedule.speed, paused)

    def run(self, *, linger: bool = False) -> None:
        """Play until all is acknowledged, or until `stop`. `linger` waits at the end for a seek."""
        with self._lock:
            self._clock = replace(self._clock, time=self._timer.now())
            self._deadline = self._clock.time + (self._schedule.options.duration or math.inf)
        while True:
            self._read_ahead()
            with self._lock:
                self._wake.clear()
                now = self._timer.now()
                if self._is_cut_off or (
                    self._is_over(now, linger) and not self._delivery.unacknowledged
                ):
                    return
                until = self._play_what_is_due(now)
            if until > now:
                self._timer.wait(self._wake, until)

    def pause(self) -> None:
        with self._lock:
            self._anchor(self._resting_offset(), paused=True)

    def resume(self) -> None:
        with self._lock:
            if self._clock.paused:
                self._anchor(self._clock.offset, paused=False)

    def set_speed(self, speed: float | None) -> None:
        with self._lock:
            self._clock = replace(self._clock, offset=self._resting_offset(), speed=speed)
            self._anchor(self._clock.offset)

    def seek(self, position: int, offset: float | None = None) -> None:
        """Go on from a position. `offset` may put the clock in the silence before it."""
        with self._lock:
            self._position, self._ahead = max(0, min(position, self._end)), None
            self._anchor(self._next_offset() if offset is None else offset)

    def follow(self, offset: float, speed: float) -> None:
        """Set the clock but keep the position: what was passed is sent, and nothing repeats."""
        with self._lock:
            self._clock = replace(self._clock, speed=speed or self._clock.speed or 1.0)
            self._anchor(offset, paused=not speed)
            self._follows = True

    def step(self) -> int | None:
        """Pause, and play the next event that is not muted. Returns its position."""
        with self._lock:
            self.pause()
            first = self._position
            while self._position < min(self._end, first + len(self._schedule.timeline)):
                audible = np.flatnonzero(self._is_audible(ahead := self._read_ahead_now()))
                self._play(int(audible[0]) + 1 if len(audible) else len(ahead))
                if len(audible):
                    self._anchor(float(ahead.events["offset"][audible[0]]))
                    return self._position - 1
            return None

    def send(self, position: int) -> None:
        """Send one event now, muted or not, and leave the position where it is."""
        with self._lock:
            self._submit(self._read(position, position + 1), paced=False)

    def mute(self, streams: Collection[str]) -> None:
        """Pass over the events of these streams from now on, and of no others."""
        names = self._schedule.timeline.catalogue.names
        self._muted = [number for number, name in enumerate(names) if name in streams]

    def set_loop(self, loop: bool) -> None:
        """Repeat without end, or end with the pass that is playing."""
        with self._lock:
            if count := len(self._schedule.timeline):
                if self._position >= self._end:
                    self._anchor(self._resting_offset())
                # At a pass's first event, only the clock tells whether that pass has begun.
                has_begun = self._position < self._end and (
                    self._resting_offset() >= self._position // count * self._schedule.period
                )
                passes = max(-(-(self._position + has_begun) // count), 1)
                self._end = ENDLESS if loop else passes * count
                self._ahead = None
                self._wake.set()

    def stop(self) -> None:
        """Play nothing more. `run` returns once the backlog is acknowledged."""
        with self._lock:
            self._stopped = True
            self._wake.set()

    def status(self) -> Status:
        with self._lock:
            now, oldest = self._timer.now(), self._delivery.oldest()
            ended = self._position >= self._end or now >= self._deadline
            dues = [oldest[1]] if oldest else []
            if not (ended or self._stopped):
                dues.append(self._clock.due(self._next_offset()))
            state: State = "paused" if self._clock.paused else "playing"
            return Status(
                "ended" if ended and not oldest else "stopped" if self._stopped else state,
                self._position,
                min(oldest[0], self._position) if oldest else self._position,
                None if self._end == ENDLESS else self._end,
                self._resting_offset(),
                self._clock.speed,
                self._delivery.tally.sent,
                max([0.0, *(now - due for due in dues if due < now)]),
                now,
            )

    def _is_over(self, now: float, linger: bool) -> bool:
        return (
            self._stopped or now >= self._deadline or (self._position >= self._end and not linger)
        )

    @property
    def _is_cut_off(self) -> bool:
        return self._delivery.closed or self._delivery.error is not None

    def _delivery_changed(self) -> None:
        if self._awaits_delivery or self._is_cut_off:
            self._wake.set()

    def _play_what_is_due(self, now: float) -> float:
        """Returns when there is next something to do."""
        self._awaits_delivery = True
        if self._is_over(now, linger=False):
            return self._deadline if now < self._deadline else math.inf
        clock, offsets = self._clock, self._read_ahead_now().events["offset"]
        due = len(offsets)
        if clock.paused and not self._follows:
            due = 0
        elif clock.speed is not None:
            due = int(offsets.searchsorted(clock.offset_at(now), "right"))
        if not due:
            self._awaits_delivery = False
            # Rounding may leave an event a hair short of due at its own deadline.
            next_due = math.inf if clock.paused else max(clock.due(float(offsets[0])), now + 1e-6)
            return min(next_due, self._deadline)
        room, again = self._delivery.room(now)
        if not room:
            return min(again, self._deadline)
        self._awaits_delivery = False
        self._play(min(due, room))
        return now

    def _play(self, count: int) -> None:
        ahead = self._read_ahead_now()
        batch, self._ahead = (
            (ahead, None) if count == len(ahead) else (ahead[:count], ahead[count:])
        )
        if self._muted:
            batch = batch[np.flatnonzero(self._is_audible(batch))]
        if batch:
            self._submit(batch, paced=True)
        self._position += count

    def _submit(self, batch: Batch, *, paced: bool) -> None:
        batch.events["due"] = self._clock.due(batch.events["offset"]) if paced else math.nan
        self._delivery.submit(self._retimer.retimed(batch, self._timer.now()))

    def _is_audible(self, batch: Batch) -> np.ndarray:
        return ~np.isin(batch.events["stream"], self._muted)

    def _read(self, position: int, stop: int) -> Batch:
        return self._delivery.routed(self._retimer.identified(self._schedule.read(position, stop)))

    def _read_ahead(self) -> None:
        """Reads outside the lock, so that lanes and controls never wait for the disk."""
        position, end = self._position, self._end
        if self._ahead is None and position < end:
            batch = self._read(position, end)
            with self._lock:
                if (self._position, self._end) == (position, end):
                    self._ahead = batch

    def _read_ahead_now(self) -> Batch:
        if self._ahead is None:
            self._ahead = self._read(self._position, self._end)
        return self._ahead

    def _next_offset(self) -> float:
        if self._position < self._end:
            return float(self._read_ahead_now().events["offset"][0])
        return self._schedule.offset_at(self._end - 1) if self._end else 0.0

    def _resting_offset(self) -> float:
        """Where play stands: never past the next event, so that going on sends no burst."""
        if self._clock.speed is None and not self._clock.paused:
            return self._next_offset()
        return min(self._clock.offset_at(self._timer.now()), self._next_offset())

    def _anchor(self, offset: float, *, paused: bool | None = None) -> None:
        paused = self._clock.paused if paused is None else paused
        self._clock = Clock(self._timer.now(), offset, self._clock.speed, paused)
        self._follows = False
        self._wake.set()
