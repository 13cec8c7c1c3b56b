"""Delivers one slice of a backfill: sends it, reads it back, and records it."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace

from playhead import stages, tasks
from playhead.backfill.attempts import Attempt, State
from playhead.backfill.ledger import Entry, Ledger
from playhead.backfill.options import SliceOptions
from playhead.backfill.plan import Plan
from playhead.backfill.slicing import Slice
from playhead.core.errors import DeliveryFailed, Refused
from playhead.core.text import iso_time
from playhead.deployments.api import all_pages, retry_api
from playhead.order import Window
from playhead.order.schedule import Schedule
from playhead.play.connection import Connection
from playhead.play.report import Receipt, Report
from playhead.shape.retime import begin_retiming
from playhead.targets import Target
from playhead.tasks.checkpoints import CHECKPOINT_PREFIX, CheckpointInUse, forget_checkpoint
from playhead.tasks.run_watcher import RunInterrupted, RunWatcher
from playhead.verify import NotVerified, verify

log = logging.getLogger("playhead")

_WAIT_SECONDS = 10.0


class SliceSender:
    """Threads may share it. `record` writes down the small slices that were delivered so far."""

    def __init__(self, plan: Plan, ledger: Ledger, options: SliceOptions, job: tasks.Job) -> None:
        self._plan, self._ledger, self._options, self._job = plan, ledger, options, job
        self._lock, self._unrecorded = threading.Lock(), list[Entry]()
        names = retry_api(lambda client: [it.name for it in all_pages(client.read_variables)])
        prefix = f"{CHECKPOINT_PREFIX}slice-"
        self._begun = {it.removeprefix(CHECKPOINT_PREFIX) for it in names if it.startswith(prefix)}
        # A forced run resumes only what it began itself.
        self._forced_by = options.force and str(job.watcher.run.id)

    def deliver(self, attempt: Attempt, watcher: RunWatcher, connection: Connection) -> State:
        piece, window = attempt.slice, self._plan.window_of(attempt.slice)
        checkpoint = self._plan.checkpoint_of(window, self._begun, self._forced_by)
        label = f"{iso_time(piece.start).replace(':', '')}-{checkpoint[-8:]}"
        target, schedule = self._job.destination.target.for_part(label), stages.pace(window)
        attempt.address = target.address
        if sent_between := self._plan.sent_between(piece):
            receipt = Receipt(begin_retiming(schedule), 0, *sent_between)
            # A file that is gone is written again. A hub that cannot be read is not sent more.
            with suppress(NotVerified, *[Refused] * target.knows_its_events):
                self._read_back(schedule, target, receipt, watcher)
                self._note(piece, receipt, "", is_verified=True)
                return "Verified"
        if attempt.is_small and checkpoint not in self._begun:
            checkpoint, report = "", self._send_small(schedule, target, watcher, connection)
        else:
            report = self._send_large(window, target, watcher, checkpoint)
        if report.outcome == "stopped":
            watcher.check()
            raise DeliveryFailed("It was stopped before its end.")
        assert report.receipt
        try:
            if self._options.verify:
                self._read_back(schedule, target, report.receipt, watcher)
        except (DeliveryFailed, RunInterrupted):  # it was acknowledged, and only was not read
            self._note(piece, report.receipt, checkpoint, is_verified=False)
            raise
        except NotVerified:
            if checkpoint:
                forget_checkpoint(checkpoint)  # so that it is sent again
            raise
        self._note(piece, report.receipt, checkpoint, is_verified=self._options.verify)
        return "Sent and verified" if self._options.verify else "Sent"

    def record(self) -> None:
        with self._lock:
            if self._unrecorded:
                self._ledger.add(self._unrecorded)
                self._unrecorded = []

    def _send_small(
        self, schedule: Schedule, target: Target, watcher: RunWatcher, connection: Connection
    ) -> Report:
        if rate := self._options.max_rate:  # its first event must not follow another's last at once
            watcher.sleep(1 / rate)
        sign_in = self._job.destination.sign_in
        return stages.send(
            schedule, target, sign_in=sign_in, watch=watcher.attend, connection=connection
        )

    def _send_large(
        self, window: Window, target: Target, watcher: RunWatcher, checkpoint: str
    ) -> Report:
        destination = replace(self._job.destination, target=target)
        job = tasks.Job(self._job.load, destination, watcher, checkpoint=checkpoint)
        schedule = tasks.pace(window)
        while True:
            try:
                return tasks.send(schedule, job)
            except CheckpointInUse as taken:
                log.info("%s Waiting for it.", taken)
                watcher.sleep(_WAIT_SECONDS)

    def _read_back(
        self, schedule: Schedule, target: Target, receipt: Receipt, watcher: RunWatcher
    ) -> None:
        sign_in = self._job.destination.sign_in
        verdict = verify(
            schedule, target, receipt, sign_in=sign_in, on_events=lambda count: watcher.check()
        )
        if not verdict.ok:
            raise NotVerified(verdict)

    def _note(self, piece: Slice, receipt: Receipt, checkpoint: str, *, is_verified: bool) -> None:
        entries = self._plan.entries_for(piece, receipt.began, receipt.ended, is_verified)
        with self._lock:
            self._unrecorded += entries
        if checkpoint:
            self.record()
            forget_checkpoint(checkpoint)
