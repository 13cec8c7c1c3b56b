"""Runs a backfill's slices as child runs. Small slices share one, and its connection."""

import contextvars
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any
from uuid import uuid4

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Completed, Crashed

from playhead import tasks
from playhead.backfill.attempts import Attempt, grouped
from playhead.core.errors import PlayheadError, as_field
from playhead.core.text import counted, iso_time
from playhead.deployments.api import retry_api
from playhead.deployments.run_names import run_name
from playhead.flows.backfill_slices import SliceSender
from playhead.flows.from_options import state_after
from playhead.play.connection import Connection
from playhead.tasks.artifacts import ProgressBar
from playhead.tasks.run_watcher import RunInterrupted, RunWatcher

log = logging.getLogger("playhead")

# After so many in a row, it is the target that fails and not a slice.
_MOST_FAILURES = 3
_RECORD_SECONDS = 1.0


class Children:
    def __init__(self, scenario: str, sender: SliceSender, job: tasks.Job) -> None:
        self._names = scenario, job.destination.name
        self._sender, self._watcher = sender, job.watcher
        self._failures_in_a_row = 0

    def run(self, attempts: Sequence[Attempt], parallel: int) -> None:
        """If it is interrupted, the children that are under way stop, and resume the next time."""
        retry_api(self._crash_orphans)
        bar, shown, count = ProgressBar(self._watcher.run), 0, len(attempts)
        with ThreadPoolExecutor(parallel, "playhead-slice") as pool:
            try:
                running = {
                    pool.submit(contextvars.copy_context().run, self._run_child, group)
                    for group in grouped(attempts, parallel)
                }
                while running:
                    done, running = wait(running, _RECORD_SECONDS)
                    self._sender.record()
                    if (ended := sum(it.state != "Not started" for it in attempts)) > shown:
                        shown = ended
                        bar.show(ended / count, f"{ended:,} of {counted(count, 'slice')}")
                    self._watcher.check()
                    for child in done:
                        child.result()
            except BaseException:
                self._watcher.interrupt(Cancelled())
                pool.shutdown(cancel_futures=True)
                self._sender.record()
                raise

    def _crash_orphans(self, client: SyncPrefectClient) -> None:
        """Those of an earlier attempt that was killed, which would hold on to their checkpoints."""
        running = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
        ours = {"parent_flow_run_id": {"any_": [self._watcher.run.id]}, "state": running}
        for child in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(ours)):
            client.set_flow_run_state(child.id, Crashed(message="Its backfill ended."), force=True)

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
        name = run_name(*self._names, start, end)
        # Or a resumed backfill's first child would be taken for its first one before the pause.
        backfill_slice.__qualname__ += f"_{uuid4().hex}"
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
                    attempt.state = self._sender.deliver(attempt, watcher, connection)
                    self._failures_in_a_row = 0
                except RunInterrupted:
                    attempt.state = "Cancelled"
                    return _cancel(watcher.run)
                except PlayheadError as error:
                    connection.close()
                    attempt.state, attempt.error = "Failed", error
                    self._failures_in_a_row += 1
                    log.error("%s: %s", attempt.slice, error.worded(as_field))
        if first_error := next((it.error for it in group if it.error), None):
            return state_after(first_error, watcher.run)
        if not group[-1].is_delivered:
            return Cancelled(message="Stopped, because other slices keep failing.")
        return Completed(message=f"Delivered {counted(len(group), 'slice')}.")


def _cancel(child: FlowRun) -> State[Any]:
    """Prefect does not store the state that a suspended flow's child returns."""
    state: State[Any] = Cancelled(message="Stopped. The next backfill goes on from here.")
    with suppress(ObjectNotFound):
        retry_api(lambda client: client.set_flow_run_state(child.id, state, force=True))
    return Cancelled(message=state.message)
