"""Sends a backfill's slices as child runs. Small slices share one, and its connection."""

import contextvars
import logging
import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed, Crashed

from playhead import stages, tasks
from playhead.backfill.ledger import Entry, Ledger, mark_of
from playhead.backfill.options import SliceOptions
from playhead.backfill.plan import Plan
from playhead.backfill.slicing import Slice
from playhead.core.errors import DeliveryFailed, PlayheadError, Refused, as_field
from playhead.core.text import counted, iso_time
from playhead.deployments.api import all_pages, retry_api
from playhead.deployments.run_names import run_name
from playhead.flows.from_options import state_after
from playhead.order.schedule import Schedule
from playhead.play.connection import Connection
from playhead.play.report import Receipt, Report
from playhead.shape.retime import begin_retiming
from playhead.targets import Target
from playhead.tasks.artifacts import ProgressBar
from playhead.tasks.checkpoints import CHECKPOINT_PREFIX, CheckpointInUse, forget_checkpoint
from playhead.tasks.run_watcher import RunInterrupted, RunWatcher
from playhead.verify import NotVerified, verify

log = logging.getLogger("playhead")

# A small slice is sent again whole if it fails, which must cost little.
_SMALL_EVENTS, _SMALL_SECONDS = 5000, 2.0
# After so many in a row, it is the target that fails and not a slice.
_MOST_FAILURES = 3
_RECORD_SECONDS, _WAIT_SECONDS = 1.0, 10.0


@dataclass
class Attempt:
    slice: Slice
    events: int
    checkpoint: str
    target: Target
    is_small: bool
    state: str = "Not started"
    error: PlayheadError | None = None

    @property
    def is_delivered(self) -> bool:
        return self.state in ("Sent", "Sent and verified", "Verified")


class Children:
    def __init__(
        self,
        plan: Plan,
        ledger: Ledger,
        options: SliceOptions,
        job: tasks.Job,
    ) -> None:
        self._plan, self._ledger, self._options = plan, ledger, options
        self._load, self._destination, self._watcher = job.load, job.destination, job.watcher
        self._lock, self._unrecorded = threading.Lock(), list[Entry]()
        self._failures_in_a_row = 0
        begun = retry_api(_slice_checkpoints) if plan.to_send else set()
        self.attempts = [self._attempt(piece, begun) for piece in plan.to_send]

    def _attempt(self, piece: Slice, begun: set[str]) -> Attempt:
        ledger, options, timeline = self._ledger, self._options, self._plan.timeline
        events, start, end = piece.of(timeline), iso_time(piece.start), iso_time(piece.end)

        def name(record: str, fingerprint: str) -> str:
            # A forced run resumes only what it began itself.
            lineage = [
                record,
                timeline.catalogue.options.key,
                options.force and str(self._watcher.run.id),
            ]
            return f"slice-{mark_of([lineage, start, end, fingerprint])}"

        checkpoint = name(ledger.generation + self._plan.shape, events.fingerprint)
        if (
            begun
            and (older := name(ledger.name_in_version_1, events.as_released().fingerprint)) in begun
        ):
            checkpoint = older
        target = self._destination.target.for_part(f"{start.replace(':', '')}-{checkpoint[-8:]}")
        most = min(_SMALL_EVENTS, (options.max_rate or math.inf) * _SMALL_SECONDS)
        count = len(events) * (timeline.catalogue.options.copies or 1)
        return Attempt(piece, count, checkpoint, target, count <= most and checkpoint not in begun)

    def run(self) -> None:
        """If it is interrupted, the children that are under way stop, and resume the next time."""
        retry_api(self._crash_orphans)
        bar, shown = ProgressBar(self._watcher.run), 0
        with ThreadPoolExecutor(self._options.parallel, "playhead-slice") as pool:
            try:
                children = [
                    pool.submit(contextvars.copy_context().run, self._run_child, group)
                    for group in self._groups()
                ]
                while True:
                    is_done = not wait(children, _RECORD_SECONDS).not_done
                    self._record()
                    if (ended := sum(it.state != "Not started" for it in self.attempts)) > shown:
                        shown, count = ended, len(self.attempts)
                        bar.show(ended / count, f"{ended:,} of {counted(count, 'slice')}")
                    self._watcher.check()
                    if is_done:
                        break
                for child in children:
                    child.result()
            except BaseException:
                self._watcher.interrupt(Cancelled())
                pool.shutdown(cancel_futures=True)
                self._record()
                raise

    def _groups(self) -> Iterator[list[Attempt]]:
        most = math.ceil(len(self.attempts) / self._options.parallel)
        group: list[Attempt] = []
        for attempt in self.attempts:
            if group and not (attempt.is_small and group[0].is_small and len(group) < most):
                yield group
                group = []
            group.append(attempt)
        if group:
            yield group

    def _crash_orphans(self, client: SyncPrefectClient) -> None:
        """Those of an earlier attempt that was killed, which would hold on to their checkpoints."""
        running = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
        ours = {"parent_flow_run_id": {"any_": [self._watcher.run.id]}, "state": running}
        for child in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(ours)):
            client.set_flow_run_state(child.id, Crashed(message="Its backfill ended."), force=True)

    def _record(self) -> None:
        with self._lock:
            if self._unrecorded:
                self._ledger.add(self._unrecorded)
                self._unrecorded = []

    def _run_child(self, group: Sequence[Attempt]) -> None:
        def backfill_slice(start: str, end: str, slices: int) -> State[Any]:
            context = FlowRunContext.get()
            assert context and context.flow_run
            with RunWatcher(context.flow_run, self._watcher) as watcher:
                return self._deliver_all(group, watcher)

        if self._failures_in_a_row >= _MOST_FAILURES:
            return
        self._watcher.check()
        start, end = iso_time(group[0].slice.start), iso_time(group[-1].slice.end)
        name = run_name(self._plan.timeline.catalogue.scenario, self._destination.name, start, end)
        # Prefect takes a name for a template, unless a function gives it.
        child = Flow(backfill_slice, flow_run_name=lambda: name, persist_result=False)
        state = child(start, end, len(group), return_state=True)
        if not (state.is_completed() or state.is_cancelled() or any(it.error for it in group)):
            raise PlayheadError(f"The child run {name} is {state.name}: {state.message}")

    def _deliver_all(self, group: Sequence[Attempt], watcher: RunWatcher) -> State[Any]:
        with closing(Connection()) as connection:
            for attempt in group:
                if self._failures_in_a_row >= _MOST_FAILURES:
                    break
                try:
                    watcher.check()
                    attempt.state = self._deliver(attempt, watcher, connection)
                    self._failures_in_a_row = 0
                except RunInterrupted:
                    attempt.state = "Cancelled"
                    return Cancelled(message="Stopped. The next backfill goes on from here.")
                except PlayheadError as error:
                    connection.close()
                    attempt.state, attempt.error = "Failed", error
                    self._failures_in_a_row += 1
                    log.error("%s: %s", attempt.slice, error.worded(as_field))
        if error_first := next((it.error for it in group if it.error), None):
            return state_after(error_first, watcher.run)
        return Completed(message=f"Delivered {counted(len(group), 'slice')}.")

    def _deliver(self, attempt: Attempt, watcher: RunWatcher, connection: Connection) -> str:
        piece, schedule = attempt.slice, self._plan.schedule_of(attempt.slice)
        if piece in self._plan.acknowledged:
            receipt = Receipt(begin_retiming(schedule), 0, *self._plan.sent_between(piece))
            # A file that is gone is written again. A hub that cannot be read is not sent more.
            with suppress(NotVerified, *[Refused] * attempt.target.knows_its_events):
                self._read_back(attempt, schedule, receipt, watcher)
                self._note(attempt, receipt, is_verified=True)
                return "Verified"
        if attempt.is_small:
            sign_in = self._destination.sign_in
            report = stages.send(
                schedule,
                attempt.target,
                sign_in=sign_in,
                watch=watcher.attend,
                connection=connection,
            )
        else:
            report = self._send_large(attempt, watcher)
        watcher.check()
        assert report.receipt and report.outcome != "stopped"
        try:
            if self._options.verify:
                self._read_back(attempt, schedule, report.receipt, watcher)
        except DeliveryFailed:  # it was acknowledged, and only could not be read
            self._note(attempt, report.receipt, is_verified=False)
            raise
        except NotVerified:
            forget_checkpoint(attempt.checkpoint)  # so that it is sent again
            raise
        self._note(attempt, report.receipt, is_verified=self._options.verify)
        return "Sent and verified" if self._options.verify else "Sent"

    def _send_large(self, attempt: Attempt, watcher: RunWatcher) -> Report:
        destination = replace(self._destination, target=attempt.target)
        job = tasks.Job(self._load, destination, watcher, checkpoint=attempt.checkpoint)
        schedule = tasks.pace(self._plan.window_of(attempt.slice))
        while True:
            try:
                return tasks.send(schedule, job)
            except CheckpointInUse as taken:
                log.info("%s Waiting for it.", taken)
                watcher.sleep(_WAIT_SECONDS)

    def _read_back(
        self, attempt: Attempt, schedule: Schedule, receipt: Receipt, watcher: RunWatcher
    ) -> None:
        verdict = verify(
            schedule,
            attempt.target,
            receipt,
            sign_in=self._destination.sign_in,
            on_events=lambda count: watcher.check(),
        )
        if not verdict.ok:
            raise NotVerified(verdict)

    def _note(self, attempt: Attempt, receipt: Receipt, *, is_verified: bool) -> None:
        entries = self._plan.entries_for(attempt.slice, receipt.began, receipt.ended, is_verified)
        with self._lock:
            self._unrecorded += entries
        if not attempt.is_small:
            self._record()
            forget_checkpoint(attempt.checkpoint)


def _slice_checkpoints(client: SyncPrefectClient) -> set[str]:
    names = (it.name for it in all_pages(client.read_variables))
    return {
        it.removeprefix(CHECKPOINT_PREFIX)
        for it in names
        if it.startswith(f"{CHECKPOINT_PREFIX}slice-")
    }
