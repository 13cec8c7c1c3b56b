"""The flow `rerun-failed`: resumes failed and crashed runs, and clears away stale variables."""

import logging
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State, Variable
from prefect.client.schemas.responses import SetStateStatus
from prefect.states import AwaitingRetry, Completed
from pydantic import Field

from playhead.core.options import Duration, Options
from playhead.core.text import counted
from playhead.deployments.api import all_pages, delete_variable, prefect_api, read_variable
from playhead.deployments.forms import unfolded
from playhead.deployments.run_controls import BAD_INPUT, NOT_VERIFIED, REFUSED
from playhead.flows.from_options import flow_from
from playhead.tasks.artifacts import leave_page
from playhead.tasks.checkpoints import CHECKPOINT_PREFIX, holder_of
from playhead.tasks.markdown import table
from playhead.tasks.run_watcher import RunWatcher

log = logging.getLogger("playhead")

_FLOWS = ["replay", "laps", "backfill", "record"]
_ATTEMPTS_LABEL = "playhead.reruns"
_KEEP_CHECKPOINTS = timedelta(days=30)
_RESUMED = "Resumed"
_FINAL = {
    BAD_INPUT: "its input is bad",
    REFUSED: "its target refuses it",
    NOT_VERIFIED: "its events were sent, but not found",
}
_OLD_CONTROLS_PREFIX = "playhead-controls-"  # version 0.1 steered runs by these variables


class RerunForm(Options):
    attempts: int = Field(3, ge=1, le=100, description="How often one run is resumed at most.")
    lookback: Duration = Field(
        7 * 86_400.0, description="Take runs that ended within this time. Default: 7d."
    )


@flow_from(RerunForm)
def rerun_failed(form: RerunForm, watcher: RunWatcher) -> State[Any]:
    """Resume failed and crashed runs from their checkpoints, on whichever worker is free."""
    rows = []
    with prefect_api() as client:
        for run in _failed_runs(client, timedelta(seconds=min(form.lookback or 1e9, 1e9))):
            watcher.check()
            reason = _reason_to_leave(client, run, form.attempts) or _resume(client, run)
            action = f"Left alone: {reason}" if reason else _RESUMED
            log.info("%s (%s): %s.", run.name, run.id, action)
            rows.append((run.name, run.id, run.state_name, action))
        for variable in all_pages(client.read_variables):
            if _is_stale(client, variable):
                delete_variable(client, variable.name)
    resumed = sum(row[-1] == _RESUMED for row in rows)
    headline = f"Resumed {counted(resumed, 'run')}, and left {len(rows) - resumed:,} alone."
    if rows:
        page = table(["Run", "Id", "Was", "Action"], rows)
        leave_page(watcher.run, "rerun-report", headline, page)
    return Completed(message=headline)


def _failed_runs(client: SyncPrefectClient, lookback: timedelta) -> list[FlowRun]:
    failed = partial(
        client.read_flow_runs,
        flow_filter=FlowFilter.model_validate({"name": {"any_": _FLOWS}}),
        flow_run_filter=FlowRunFilter.model_validate(
            {"state": {"type": {"any_": ["FAILED", "CRASHED"]}}, "tags": {"all_": ["playhead"]}}
        ),
    )
    since = datetime.now(UTC) - lookback
    # A run that crashed before it started has no end time to filter by.
    return [run for run in all_pages(failed) if run.state and run.state.timestamp >= since]


def _reason_to_leave(client: SyncPrefectClient, run: FlowRun, attempts: int) -> str:
    if run.state_name in _FINAL:
        return _FINAL[run.state_name]
    if _attempts_at(run) >= attempts:
        return f"it has been resumed {counted(_attempts_at(run), 'time')}"
    states = sorted(client.read_flow_run_states(run.id), key=lambda state: state.timestamp)
    before = [state for state in states if not (state.is_failed() or state.is_crashed())][-1:]
    if any(it.is_cancelling() or it.is_cancelled() or it.is_paused() for it in before):
        return "a person stopped it"
    if name := unfolded(run.parameters).get("checkpoint"):
        holder = holder_of(client, read_variable(client, f"{CHECKPOINT_PREFIX}{name}"))
        if holder and holder.id != run.id:
            return "another run has gone on from its checkpoint"
    return ""


def _attempts_at(run: FlowRun) -> int:
    return int(run.labels.get(_ATTEMPTS_LABEL, 0))


def _resume(client: SyncPrefectClient, run: FlowRun) -> str:
    """As the UI's Retry does. Returns why not, if Prefect refuses."""
    if client.read_flow_run(run.id).state_id != run.state_id:
        return "it has just been retried"
    attempt = _attempts_at(run) + 1
    client.update_flow_run_labels(run.id, {_ATTEMPTS_LABEL: attempt})
    retry: State[Any] = AwaitingRetry(message=f"Resumed by rerun-failed, attempt {attempt}.")
    answer = client.set_flow_run_state(run.id, retry)
    if answer.status == SetStateStatus.ACCEPT:
        return ""
    return f"Prefect refused: {getattr(answer.details, 'reason', answer.status)}"


def _is_stale(client: SyncPrefectClient, variable: Variable) -> bool:
    """Checkpoints that users named are theirs to delete."""
    if not variable.name.startswith((f"{CHECKPOINT_PREFIX}run-", f"{CHECKPOINT_PREFIX}slice-")):
        return variable.name.startswith(_OLD_CONTROLS_PREFIX)
    run = holder_of(client, variable.value)
    if run is None or run.state is None:
        return True
    is_old = datetime.now(UTC) - run.state.timestamp > _KEEP_CHECKPOINTS
    return run.state.is_final() and is_old
