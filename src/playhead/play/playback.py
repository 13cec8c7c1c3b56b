"""One play of a schedule to a target, from opening the sink to the last checkpoint."""

import math
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import Self

from msgspec.structs import replace as with_changes

from playhead.core.credentials import SignIn, default_chain
from playhead.core.options import RetryOptions
from playhead.order.schedule import Schedule
from playhead.play import preflight
from playhead.play.checkpoint import (
    Checkpoint,
    CheckpointStore,
    Claimable,
    new_checkpoint,
    resumed,
)
from playhead.play.clock import SystemTimer, Timer
from playhead.play.commands import Command, Stop
from playhead.play.connection import Connection, close_sink
from playhead.play.delivery import Backlog, Delivery
from playhead.play.player import Order, Output, Player
from playhead.play.rates import RateCap
from playhead.play.report import Outcome, Receipt, Report, report_of
from playhead.play.retry import OPENING_BUDGET, Abandoned, Retrier
from playhead.play.start import Start
from playhead.play.status import Cursor, Status, status_of
from playhead.play.throughput import throughput_of
from playhead.shape.retime import begin_retiming
from playhead.shape.rewriter import Rewriter
from playhead.targets.base import Opening, Sink, Target

# Together well within the 2 s in which a stop must be done.
_DRAIN_SECONDS, _CLOSE_SECONDS = 0.8, 0.2


class Playback:
    """`start` returns at once, and `close` ends it however far it came. Between them, any thread
    may call `obey` and `status`. `with` does both, and also waits until the target is open.
    """

    def __init__(
        self,
        schedule: Schedule,
        target: Target,
        *,
        sign_in: SignIn | None = None,
        store: CheckpointStore | None = None,
        retry: RetryOptions | None = None,
        timer: Timer | None = None,
        paused: bool = False,
        linger: bool = False,
        connection: Connection | None = None,
    ) -> None:
        preflight.refuse_flood(schedule, target)
        self.schedule, self.target = schedule, target
        self._sign_in, self._store = sign_in or default_chain(), store
        self._timer, self._paused, self._linger = timer or SystemTimer(), paused, linger
        self._abandon, self._open, self._done = (threading.Event() for _ in range(3))
        budget = (retry or schedule.timeline.catalogue.options).retry_budget or math.inf
        self._retrier, self._claim = Retrier(budget, self._abandon), ExitStack()
        self._handover = threading.Lock()  # of the open sink, which `close` may overtake
        self._connection = connection
        self._sink: Sink | None = None
        self._delivery: Delivery | None = None
        self._failure: BaseException | None = None
        self._connecting_since, self._ended = self._timer.now(), math.inf
        self._checkpoint: Checkpoint | None = None  # as it was last saved
        self._start, self._is_started = Start(begin_retiming(schedule)), False
        self.report: Report | None = None  # set by `close`, however the play ended

    def start(self) -> None:
        """Raises if the checkpoint cannot be used. `close` must follow in any case."""
        if self._store is not None:
            if isinstance(self._store, Claimable):
                self._claim.enter_context(self._store.claim())
            self.schedule, saved = resumed(self._store, self.schedule, self.target)
            self._checkpoint = saved or new_checkpoint(self.schedule, self.target)
            self._start = Start.at(saved) if saved else self._start
        schedule, start = self.schedule, self._start
        self._player = Player(schedule, self._timer, start.cursor(schedule, paused=self._paused))
        self._is_started = True
        if not schedule.end or (start.is_at_end(schedule) and not self.target.knows_its_events):
            self._done.set()
        else:
            threading.Thread(target=self._play, name="playhead-player", daemon=True).start()

    def obey(self, command: Command, number: int | None = None) -> "Future[Status]":
        """It never blocks. The status comes once the command is obeyed, or the play is over.

        Numbers rise from 1, and are for a play with a checkpoint, which notes the last one.
        """
        answer: Future[Status] = Future()

        def on_done() -> None:
            with suppress(InvalidStateError):
                answer.set_result(self.status())

        self._player.order(Order(command, number if self._store else None, on_done))
        if self._done.is_set():
            on_done()
        return answer

    def status(self) -> Status:
        """It waits neither for the disk nor for the target."""
        return self._status_at(self._player.cursor)

    def _status_at(self, cursor: Cursor) -> Status:
        backlog = (
            self._delivery.backlog()
            if self._delivery
            else Backlog(owed_since=self._connecting_since)
        )
        return status_of(cursor, backlog, self._retrier, self._timer.now())

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the play is over, after waiting that long for it."""
        return self._done.wait(seconds)

    def wait_until_open(self) -> None:
        """Or until the play is over, as when the target cannot be opened."""
        while not (self._open.wait(0.02) or self._done.is_set()):
            pass

    @property
    def wants_saving(self) -> bool:
        """A seek holds play until its checkpoint is saved, so that no crash can repeat it."""
        return self._player.wants_saving

    def save(self) -> None:
        """Store the position. It runs on the caller's thread, and so never holds up sending."""
        if self._connection and self._sink:
            self._sink.sync()  # its owner keeps a record in place of a checkpoint
        if not (self._checkpoint and self._store and self._sink):
            return
        cursor = self._player.cursor
        if cursor.clock.time == math.inf:
            return
        checkpoint = with_changes(
            self._checkpoint,
            position=self._status_at(cursor).acknowledged,
            skipped=cursor.skipped,
            last_seek=cursor.last_seek,
            command=cursor.command,
        )
        if checkpoint != self._checkpoint or self.schedule.options.duration:
            seconds = round(self._start.seconds + self._seconds_played + 0.0005, 3)
            checkpoint = with_changes(checkpoint, seconds=seconds, ended=round(time.time(), 3))
            self._sink.sync()
            self._store.save(checkpoint.to_json())
            self._checkpoint = checkpoint
        self._player.saved(cursor.command)

    def close(self) -> None:
        """Stop, save the checkpoint, and raise what made the play fail."""
        with self._claim:
            if self._is_started and self.report is None:
                self._stop()

    def __enter__(self) -> Self:
        try:
            self.start()
            self.wait_until_open()
            if self._failure:
                self.close()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            self.close()
        except Exception:
            if error is None:
                raise

    @property
    def _seconds_played(self) -> float:
        return max(min(self._ended, self._timer.now()) - self._player.began, 0.0)

    def _play(self) -> None:
        try:
            threading.Thread(target=self._connect, name="playhead-open", daemon=True).start()
            self._player.run(linger=self._linger)
        except BaseException as error:
            self._failure = self._failure or error
            self._player.settle()
        finally:
            self._ended = self._timer.now()
            self._done.set()
            self._player.drop_orders()

    def _connect(self) -> None:
        opening = Opening(self.schedule.timeline.catalogue, self._sign_in, self._start.is_resuming)
        sink = None
        try:
            open_sink = (
                partial(self._connection.open, self.target)
                if self._connection
                else self.target.open
            )
            sink = self._retrier.call(lambda: open_sink(opening), OPENING_BUDGET)
            self._attach(sink)
        except BaseException as error:
            if not isinstance(error, Abandoned):
                self._failure = error
            if sink and sink is not self._sink:
                self._close_sink(sink)
            self.obey(Stop())

    def _attach(self, sink: Sink) -> None:
        schedule, start, options = self.schedule, self._start, self.schedule.options
        preflight.refuse_oversized(schedule.timeline, sink, self.target)
        if not start.is_resuming:  # opening took time, and a shifted first event is to be now
            start = replace(start, retiming=begin_retiming(schedule))
        rewriter = Rewriter(schedule, start.retiming)
        if sink.existing:
            start = start.after(sink.existing, rewriter, self.target.address)
        is_moved = (start.position, start.skipped) != (self._start.position, self._start.skipped)
        moved_to = start.cursor(schedule) if is_moved else None
        with self._handover:
            if self._abandon.is_set():
                raise Abandoned
            if self._checkpoint and self._store:
                self._checkpoint = start.noted_in(self._checkpoint)
                self._store.save(self._checkpoint.to_json())
            self._sink, self._start = sink, start
            rate, ramp = options.max_rate, options.ramp or 0.0
            self._delivery = Delivery(
                sink,
                len(schedule.timeline.catalogue.streams),
                self._retrier,
                self._timer,
                RateCap(rate, ramp, self._timer.now(), start.seconds) if rate else None,
                self._player.delivery_changed,
            )
        self._player.attach(
            Output(self._delivery, rewriter, moved_to, start.seconds_left(schedule))
        )
        self._open.set()

    def _stop(self) -> None:
        try:
            self.obey(Stop())
            if not self.wait(_DRAIN_SECONDS):
                self._ended = self._timer.now()
        finally:
            with self._handover:
                self._abandon.set()
            failure = self._failure or (self._delivery and self._delivery.error)
            if self._delivery:
                self._delivery.close(_CLOSE_SECONDS)
            self.report = self._final_report()
            try:
                self.save()
            finally:
                if self._sink:
                    self._close_sink(self._sink)
        if failure:
            raise failure

    def _close_sink(self, sink: Sink) -> None:
        if self._connection is None:
            close_sink(sink)

    def _final_report(self) -> Report:
        schedule, start, status = self.schedule, self._start, self.status()
        outcome: Outcome = "finished" if status.state == "ended" else "stopped"
        if start.is_at_end(schedule) and not self._failure:
            outcome = "already finished" if schedule.end else "empty"
        receipt = Receipt(start.retiming, status.acknowledged, start.began, time.time())
        report = report_of(schedule, self.target.address, outcome, receipt)
        report = replace(report, resumed_at=start.position, retries=status.retries)
        if self._delivery is None or start.is_at_end(schedule):
            return report
        tally, seconds = self._delivery.tally, self._seconds_played
        rates = throughput_of(schedule, start, self._delivery, seconds)
        return replace(
            report,
            streams=dict(zip(schedule.timeline.catalogue.names, tally.per_stream(), strict=True)),
            seconds=seconds,
            lateness=tally.lateness(),
            throughput=None if self._player.is_steered else rates,
        )
