"""One play of a schedule to a target, from opening the sink to the last checkpoint."""

import logging
import threading
from dataclasses import replace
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
    check_match,
    new_checkpoint,
    parse_checkpoint,
)
from playhead.play.clock import SystemTimer, Timer
from playhead.play.delivery import Delivery
from playhead.play.player import Player
from playhead.play.report import Outcome, Report, blank_report
from playhead.play.retry import Retrier
from playhead.shape.retime import Retimer, begin_retiming
from playhead.targets.base import Opening, Sink, Target

log = logging.getLogger("playhead")

# A target that never answered is more likely misnamed than down.
_OPENING_BUDGET = 30.0
# Together well within the 2 s in which a stop must be done.
_DRAIN_SECONDS, _CLOSE_SECONDS = 0.8, 0.2


class Playback:
    """Entering opens the target and starts the player on its own thread. Leaving stops it,
    saves the checkpoint, and raises what made the delivery fail.
    """

    player: Player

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
    ) -> None:
        preflight.refuse_flood(schedule, target)
        self.schedule, self.target = schedule, target
        self._sign_in, self._store = sign_in or default_chain(), store
        self._timer, self._paused, self._linger = timer or SystemTimer(), paused, linger
        self._abandon, self._done = threading.Event(), threading.Event()
        budget = (retry or schedule.timeline.catalogue.options).retry_budget or float("inf")
        self.retrier = Retrier(budget, self._abandon)
        self._checkpoint, self._is_resuming = self._find_checkpoint()
        self._start = self._checkpoint.position if self._checkpoint else 0
        # Set once the play is over, however it ended, and at once if there is nothing to send.
        self.report: Report | None = None
        if self._start >= schedule.end:
            outcome: Outcome = "already finished" if schedule.end else "empty"
            self.report = replace(
                blank_report(schedule, target.address, outcome), position=self._start
            )

    def _find_checkpoint(self) -> tuple[Checkpoint | None, bool]:
        if self._store is None:
            return None, False
        wanted = new_checkpoint(self.schedule, self.target.address)
        if (text := self._store.load()) is None:
            return wanted, False
        saved = parse_checkpoint(text, self._store)
        check_match(saved, wanted, self._store)
        return saved, True

    def __enter__(self) -> Self:
        opening = Opening(self.schedule.timeline.catalogue, self._sign_in, self._is_resuming)
        self._sink = self.retrier.call(lambda: self.target.open(opening), _OPENING_BUDGET)
        try:
            self._prepare(self._sink)
        except BaseException:
            self._close_sink()
            raise
        self._began = self._ended = self._timer.now()
        try:
            threading.Thread(target=self._play, name="playhead-player", daemon=True).start()
        except BaseException as error:  # events may be on their way before `start` returns
            self.__exit__(type(error), error, None)
            raise
        return self

    def _prepare(self, sink: Sink) -> None:
        schedule, checkpoint = self.schedule, self._checkpoint
        preflight.refuse_oversized(schedule.timeline, sink, self.target)
        if checkpoint and not self._is_resuming:
            # Opening took time, and a shifted first event is to be now.
            checkpoint = self._checkpoint = with_changes(
                checkpoint, retiming=begin_retiming(schedule)
            )
        retimer = Retimer(schedule, checkpoint.retiming if checkpoint else begin_retiming(schedule))
        if checkpoint and self._store:
            if sink.held:
                self._start = max(sink.held.count + checkpoint.skipped, 0)
                preflight.refuse_foreign_output(schedule, retimer, sink, self._start, self.target)
            self._store.save(checkpoint.to_json())
        self._skipped_before = checkpoint.skipped if checkpoint else 0
        streams = len(schedule.timeline.catalogue.streams)
        self._delivery = Delivery(
            sink, streams, self.retrier, self._timer, schedule.options.max_rate
        )
        self._delivery.open_lane(0)
        self.player = Player(
            schedule,
            self._delivery,
            retimer,
            self._timer,
            position=self._start,
            paused=self._paused,
        )

    def _play(self) -> None:
        try:
            self.player.run(linger=self._linger)
        except BaseException as error:
            self._delivery.error = self._delivery.error or error
        finally:
            self._ended = self._timer.now()
            self._done.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the play is over, after waiting that long for it."""
        return self._done.wait(seconds)

    def save(self) -> None:
        """Store the position. It runs on the caller's thread, and so never holds up sending."""
        if self._checkpoint is None or self._store is None:
            return
        with self._delivery.lock:
            status = self.player.status()
            played = status.sent + self._delivery.unacknowledged
        skipped = self._skipped_before + status.position - self._start - played
        checkpoint = with_changes(self._checkpoint, position=status.acknowledged, skipped=skipped)
        if checkpoint != self._checkpoint:
            self._store.save(checkpoint.to_json())
            self._checkpoint = checkpoint

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            self.player.stop()
            if not self.wait(_DRAIN_SECONDS):
                self._ended = self._timer.now()
        finally:
            failure = self._delivery.error
            self._abandon.set()
            self._delivery.close(_CLOSE_SECONDS)
            self.report = self._final_report()
            try:
                self.save()
            finally:
                self._close_sink()
        if failure and error is None:
            raise failure

    def _close_sink(self) -> None:
        """Closing a stalled connection may block, and nothing depends on it any more."""

        def close() -> None:
            try:
                self._sink.close()
            except Exception as error:
                log.debug("Closing %s failed: %s", self.target.address, type(error).__name__)

        closing = threading.Thread(target=close, name="playhead-close", daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)

    def _final_report(self) -> Report:
        with self._delivery.lock:
            status, tally = self.player.status(), self._delivery.tally
            outcome: Outcome = "finished" if status.state == "ended" else "stopped"
            return replace(
                blank_report(self.schedule, self.target.address, outcome),
                streams=dict(
                    zip(self.schedule.timeline.catalogue.names, tally.per_stream(), strict=True)
                ),
                resumed_at=self._start,
                position=status.acknowledged,
                seconds=self._ended - self._began,
                lateness=tally.lateness(),
                retries=self.retrier.retries,
            )
