"""Hands each event to the delivery when it is due, and obeys commands."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, assert_never

import numpy as np
from msgspec.structs import replace

from playhead.core.batch import Batch
from playhead.order.schedule import ENDLESS, Schedule
from playhead.play import commands
from playhead.play.clock import Clock, Timer
from playhead.play.commands import Command
from playhead.play.delivery import Delivery
from playhead.play.status import Cursor
from playhead.shape.rewriter import Rewriter

# An event is made ready this long before it is due, so that only its handover is left by then.
_LEAD_SECONDS = 0.0003
# A read holds up what falls due meanwhile, so it takes only what plays in this time.
_READ_SECONDS, _LEAST_READ = 0.25, 256


class Output(NamedTuple):
    """What there is once the target is open."""

    delivery: Delivery
    rewriter: Rewriter
    start: Cursor | None  # where the target itself says that it goes on
    seconds: float  # that are left to play


class Order(NamedTuple):
    command: Command
    # A numbered command is noted in the checkpoint, and never obeyed again.
    number: int | None
    on_done: Callable[[], None]


class Player:
    """Only the thread in `run` changes it. Others leave it `orders`, and read its `cursor`."""

    def __init__(self, schedule: Schedule, timer: Timer, start: Cursor) -> None:
        self._schedule, self._timer = schedule, timer
        self._go_to(start)
        self._end, self._clock = start.end, start.clock
        self._command, self._deadline = start.command, math.inf
        self._muted: tuple[str, ...] = ()
        self._ahead: Batch | None = None  # read, and next to play
        self._next_read = ENDLESS  # how many events, at most
        self._output: Output | None = None
        self._follows = False  # an outside clock, whose pause still lets out what it has passed
        self._awaits_delivery = self._is_stopped = False
        self._seek_to_save = 0  # its number. Play goes on once it is saved
        self._wake = threading.Event()
        self.cursor, self.is_steered, self.began = start, False, math.inf
        self._orders: deque[Order] = deque()
        self._offered: Output | None = None
        self._saved_command = start.command
        self._is_told_to_stop = False

    def order(self, order: Order) -> None:
        self._orders.append(order)
        if isinstance(order.command, commands.Stop):
            self._is_told_to_stop = True  # so as not to wait behind one that waits for the target
        self._wake.set()

    def attach(self, output: Output) -> None:
        self._offered = output
        self._wake.set()

    def saved(self, command: int) -> None:
        self._saved_command = command
        self._wake.set()

    @property
    def wants_saving(self) -> bool:
        return self._seek_to_save > self._saved_command

    def delivery_changed(self, *, has_failed: bool) -> None:
        if self._awaits_delivery or has_failed:
            self._wake.set()

    def run(self, *, linger: bool = False) -> None:
        """Play until all is acknowledged, or until a stop. `linger` waits at the end for a seek."""
        while True:
            self._awaits_delivery = True
            self._wake.clear()
            self._take_output()
            self._take_orders()
            self._publish()
            if self._is_over(now := self._timer.now(), linger):
                return
            if (until := self._play_what_is_due(now)) > now:
                self._timer.wait(self._wake, until)

    def settle(self) -> None:
        """After `run` has raised: what it handed over may still be acknowledged."""
        self._is_stopped = self._awaits_delivery = True
        self.cursor = self.cursor._replace(
            position=self._position, skipped=self._skipped, is_stopped=True
        )
        while not self._is_over(self._timer.now(), linger=False):
            self._timer.wait(self._wake, math.inf)
            self._wake.clear()

    def drop_orders(self) -> None:
        """Answer those that came too late. Call it once `run` has returned."""
        for order in list(self._orders):
            order.on_done()
        self._orders.clear()

    def _go_to(self, start: Cursor) -> None:
        self._position, self._skipped = start.position, start.skipped
        self._last_seek = start.last_seek

    def _take_output(self) -> None:
        if self._output or not (output := self._offered):
            return
        self._output, self._ahead = output, None
        if output.start:
            self._go_to(output.start)
            self._anchor(output.start.clock.offset)
        self._next_offset()  # reads ahead, before the clock runs
        self.began = self._timer.now()
        self._clock = replace(self._clock, time=self.began)
        self._deadline = self.began + output.seconds

    def _take_orders(self) -> None:
        is_told_to_stop = self._is_told_to_stop
        while self._orders and not self._is_stopped and self._can_obey(self._orders[0]):
            command, number, on_done = self._orders.popleft()
            if number is None or number > self._command:
                self._obey(command)
                self._command = number or self._command
                if number and isinstance(command, commands.Seek):
                    self._seek_to_save = number
            self._publish()
            on_done()
        self._is_stopped |= is_told_to_stop

    def _can_obey(self, order: Order) -> bool:
        if (order.number or 0) > self._command and isinstance(order.command, commands.Seek):
            # Its checkpoint can tell only of a play in which all before the jump is settled.
            return self._output is not None and not self._output.delivery.unacknowledged
        return bool(self._output) or not isinstance(order.command, commands.Step | commands.Send)

    def _obey(self, command: Command) -> None:
        self.is_steered |= not isinstance(command, commands.Stop)
        offset = self.cursor.offset_at(self._timer.now())
        match command:
            case commands.Pause():
                self._anchor(offset, paused=True)
            case commands.Resume():
                if self._clock.paused:
                    self._anchor(self._clock.offset, paused=False)
            case commands.Stop():
                self._is_stopped = True
            case commands.Step():
                self._anchor(offset, paused=True)
                self._step()
            case commands.Speed(speed):
                self._clock = replace(self._clock, speed=speed)
                self._anchor(offset)
            case commands.Seek():
                self._seek(command, offset)
            case commands.Follow(followed, speed):
                self._clock = replace(self._clock, speed=speed or self._clock.speed or 1.0)
                self._anchor(followed, paused=not speed)
                self._follows = True
            case commands.Mute(streams):
                self._muted = streams
            case commands.Loop(loop):
                self._set_loop(loop, offset)
            case commands.Send(position):
                self._send_at_once(position)
            case _:
                assert_never(command)

    def _seek(self, seek: commands.Seek, offset_now: float) -> None:
        schedule, count = self._schedule, len(self._schedule.timeline)
        has_ended = self._position >= self._end
        passes = min(int(offset_now // schedule.period), (self._end - 1) // count)
        offset = passes * schedule.period + min(max(seek.offset or 0.0, 0.0), schedule.length)
        wanted = schedule.position_at(offset) if seek.index is None else passes * count + seek.index
        position = max(0, min(wanted, self._end))
        left, reached = self._last_seek  # seeks with no event between them count as one
        self._last_seek = left if self._position == reached else self._position, position
        self._skipped += position - self._position
        self._position, self._ahead = position, None
        # Looking back at a finished play must not set it going again.
        paused = self._clock.paused or has_ended
        self._anchor(self._next_offset() if seek.offset is None else offset, paused=paused)

    def _step(self) -> None:
        limit = min(self._end, self._position + len(self._schedule.timeline))
        while self._position < limit:
            audible = np.flatnonzero(self._is_audible(ahead := self._read_ahead()))
            self._play(int(audible[0]) + 1 if len(audible) else len(ahead))
            if len(audible):
                self._anchor(float(ahead.events["offset"][audible[0]]))
                return

    def _set_loop(self, loop: bool, offset: float) -> None:
        count, has_ended = len(self._schedule.timeline), self._position >= self._end
        if has_ended:
            self._anchor(offset, paused=True)
        # At a pass's first event, only the clock tells whether that pass has begun.
        has_begun = not has_ended and offset >= self._position // count * self._schedule.period
        passes = max(-(-(self._position + has_begun) // count), 1)
        self._end, self._ahead = ENDLESS if loop else passes * count, None

    def _publish(self) -> None:
        self.cursor = Cursor(
            self._position,
            self._end,
            self._next_offset(),
            self._clock,
            self._deadline,
            self._skipped,
            self._last_seek,
            self._command,
            self._muted,
            self._is_stopped,
        )

    def _is_over(self, now: float, linger: bool) -> bool:
        if self._output is None:
            return self._is_stopped
        delivery = self._output.delivery
        is_through = self._position >= self._end and not (linger or self._orders)
        is_done = self._is_stopped or now >= self._deadline or is_through
        return delivery.is_cut_off or (is_done and not delivery.unacknowledged)

    def _play_what_is_due(self, now: float) -> float:
        """Returns when there is next something to do."""
        is_held = self._is_stopped or self._orders or self.wants_saving
        if self._output is None or is_held or self.cursor.has_ended(now):
            return self._deadline if now < self._deadline else math.inf
        clock, offsets = self._clock, self._read_ahead().events["offset"]
        due, not_before = len(offsets), now
        if clock.paused and not self._follows:
            due = 0
        elif clock.speed is not None:
            due = int(offsets.searchsorted(clock.offset_at(now), "right"))
        if not due:
            not_before = math.inf if clock.paused else clock.due(float(offsets[0]))
            begins = not_before - _LEAD_SECONDS if not_before < self._deadline else self._deadline
            if now < begins:
                self._awaits_delivery = False
                return begins
            due = int(offsets.searchsorted(offsets[0], "right"))
        room, again = self._output.delivery.room(now)
        if not room:
            self._awaits_delivery = again == math.inf
            return min(again, self._deadline)
        self._play(min(due, room), not_before)
        return now

    def _play(self, count: int, not_before: float = -math.inf) -> None:
        """If it is woken before that time, nothing is played."""
        assert self._output
        ahead = self._read_ahead()
        batch, rest = (ahead, None) if count == len(ahead) else (ahead[:count], ahead[count:])
        if self._muted:
            batch = batch[np.flatnonzero(self._is_audible(batch))]
        if batch:
            batch.events["due"] = self._clock.due(batch.events["offset"])
            batch = self._output.rewriter.stamped(batch, self._timer.now())
        if self._timer.now() < not_before:
            self._awaits_delivery = False
            self._timer.wait(self._wake, not_before)
            if self._timer.now() < not_before:
                return
        if batch:
            self._output.delivery.submit(batch)
        self._position, self._ahead = self._position + count, rest
        self._skipped += count - len(batch)

    def _send_at_once(self, position: int) -> None:
        assert self._output
        batch = self._read(position, position + 1)
        batch.events["due"] = math.nan
        self._output.delivery.submit(self._output.rewriter.stamped(batch, self._timer.now()))
        self._skipped -= 1

    def _is_audible(self, batch: Batch) -> np.ndarray:
        is_audible = [name not in self._muted for name in batch.catalogue.names]
        return np.asarray(np.array(is_audible)[batch.events["stream"]])

    def _read(self, position: int, stop: int) -> Batch:
        assert self._output
        batch = self._output.rewriter.read(position, stop)
        return self._output.delivery.routed(batch)

    def _read_ahead(self) -> Batch:
        if self._ahead is None:
            stop = min(self._position + self._next_read, self._end)
            self._ahead = batch = self._read(self._position, stop)
            first, last = batch.events["offset"][[0, -1]].tolist()
            seconds = max((last - first) / (self._clock.speed or math.inf), 1e-6)
            self._next_read = max(int(len(batch) / seconds * _READ_SECONDS), _LEAST_READ)
        return self._ahead

    def _next_offset(self) -> float:
        if self._output and self._position < self._end:
            return float(self._read_ahead().events["offset"][0])
        return self._schedule.offset_at(min(self._position, self._end - 1))

    def _anchor(self, offset: float, *, paused: bool | None = None) -> None:
        paused = self._clock.paused if paused is None else paused
        time = self._timer.now() if self._output else math.inf
        self._clock, self._follows = Clock(time, offset, self._clock.speed, paused), False
