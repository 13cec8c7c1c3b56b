"""Starting, following and steering flow runs, for the commands and the console.

Every function is synchronous and thread-safe, and raises `PlayheadError`.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import msgspec
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse, SetStateStatus
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.states import Cancelling, Paused

from playhead.core.errors import BadInput
from playhead.core.options import LoadOptions, PaceOptions, ReplayOptions, validated
from playhead.core.text import shortened
from playhead.deployments.api import prefect_api, retry_api
from playhead.deployments.changes import RunChanges
from playhead.deployments.destinations import find_target, saved_targets, slug_of
from playhead.deployments.forms import Schema, blank_of, folded
from playhead.deployments.run_controls import SKIPPED, Verified, give_command, progress_of
from playhead.deployments.run_names import run_name, scenario_name
from playhead.deployments.worker_paths import paths_for_a_worker
from playhead.play.commands import Command, Pause, Resume, Seek, Speed, Stop

ON_DEMAND = "replay/on-demand"
_RECENT_RUNS = 20
_FOLLOW_SECONDS = 3.0


@dataclass(frozen=True)
class RunLink:
    id: str
    name: str
    url: str  # the run's page in Prefect's UI


@dataclass(frozen=True)
class RunStatus:
    link: RunLink
    scenario: str
    state: str  # Prefect's name for it, such as Scheduled, Running, Completed or Crashed
    is_over: bool
    message: str = ""  # why it ended
    paused: bool = False
    # The rest is the run's `RunProgress`.
    target: str = ""
    sent: int = 0
    total: int = 0
    position: int = 0
    offset: float = 0.0
    length: float = 0.0
    speed: float | None = None
    lag: float = 0.0
    retries: int = 0
    error: str = ""
    report: str = ""
    verified: Verified | None = None


def target_blocks() -> list[str]:
    saved = saved_targets()
    uses = Counter(it.name for it in saved)
    return sorted(f"{slug_of(it)}/{it.name}" if uses[it.name] > 1 else str(it.name) for it in saved)


def parameters_for(options: LoadOptions) -> dict[str, Any]:
    """What the options state, as a flow run's parameters."""
    stated = options.model_dump(mode="json", exclude_unset=True) | paths_for_a_worker(options)
    return {name: value for name, value in stated.items() if value not in (None, "", [])}


def start_run(deployment: str, parameters: Mapping[str, Any], name: str | None = None) -> RunLink:
    """Of the deployment flow/name, or else of any other of that flow's."""
    if parameters.get("target_block"):
        find_target(parameters["target_block"])
    with prefect_api() as client:
        found = _deployment_like(client, deployment)
        # What the deployment has filled in is for its own runs, so it is blanked for this one.
        form = form_in(found)
        whole = {name: blank_of(form.get(name, {})) for name in found.parameters}
        whole |= folded(parameters, form)
        return link_to(
            client.create_flow_run_from_deployment(found.id, parameters=whole, name=name)
        )


def form_in(deployment: DeploymentResponse) -> dict[str, Schema]:
    return dict((deployment.parameter_openapi_schema or {}).get("properties", {}))


def start_replay(
    options: ReplayOptions,
    target_block: str = "",
    checkpoint: str = "",
    verify: bool = False,
    mask_key_block: str = "",
) -> RunLink:
    """With no block, events go to the worker's stdout."""
    more = {
        "target_block": target_block,
        "checkpoint": checkpoint,
        "verify": verify,
        "mask_key_block": mask_key_block,
    }
    parameters = parameters_for(options) | {name: it for name, it in more.items() if it}
    name = run_name(options.scenario, target_block or "stdout", options.start, options.end)
    return start_run(ON_DEMAND, parameters, name)


def deployment_named(client: SyncPrefectClient, name: str) -> DeploymentResponse:
    try:
        return client.read_deployment_by_name(name)
    except ObjectNotFound:
        raise BadInput(
            f"This Prefect server has no deployment {name}. "
            "Install it with `playhead up` or `playhead deploy`."
        ) from None


def _deployment_like(client: SyncPrefectClient, name: str) -> DeploymentResponse:
    """A team's own prefect.yaml may call it something else."""
    flow, _, wanted = name.partition("/")
    found = client.read_deployments(
        flow_filter=FlowFilter.model_validate({"name": {"any_": [flow]}})
    )
    ours = [it for it in found if str(it.entrypoint).startswith("playhead.")]
    ours.sort(key=lambda it: (it.name != wanted, len(it.parameters)))
    return ours[0] if ours else deployment_named(client, name)


def follow(run_id: str) -> Iterator[FlowRun]:
    """The run at each new state and every few seconds, until it is over. It waits out an outage."""
    with RunChanges([run_id]) as changes:
        while True:
            yield (run := retry_api(lambda client: _read_run(client, run_id)))
            if run.state and run.state.is_final():
                return
            changes.wait(_FOLLOW_SECONDS)


def replay_runs() -> list[RunStatus]:
    """The runs that are under way, then the latest of those that are over."""
    groups = [
        {"state": {"type": {"any_": ["PENDING", "RUNNING", "PAUSED", "CANCELLING"]}}},
        {"state": {"type": {"any_": ["SCHEDULED"]}}, "tags": {"all_": ["playhead"]}},
        {
            "end_time": {"is_null_": False},
            "start_time": {"is_null_": False},
            "state": {"name": {"not_any_": [SKIPPED]}},
        },
    ]
    with prefect_api() as client:
        runs = {
            run.id: run
            for group in groups
            for run in client.read_flow_runs(
                flow_filter=FlowFilter.model_validate({"name": {"any_": ["replay"]}}),
                flow_run_filter=FlowRunFilter.model_validate(group),
                sort=FlowRunSort.EXPECTED_START_TIME_DESC,
                limit=_RECENT_RUNS,
            )
            if run.start_time or not run.auto_scheduled
        }
    return list(map(_status, runs.values()))


def run_status(run_id: str) -> RunStatus:
    with prefect_api() as client:
        return _status(_read_run(client, run_id))


def obey(run_id: str, command: Command) -> None:
    """Pause, Resume and Stop change the run's state, as Prefect's own buttons do. The run obeys
    every other command once, within a second or as soon as it sends again.
    """
    if isinstance(command, Speed):
        validated(PaceOptions, {"speed": command.speed})
    if isinstance(command, Seek) and not 0 <= (command.offset or 0) < math.inf:
        raise BadInput("must be 0 or more seconds.", option="offset")
    with prefect_api() as client:
        run = _read_run(client, run_id)
        if run.state is None or run.state.is_final():
            raise BadInput(f"The run is {run.state_name}, so there is nothing to steer.")
        if isinstance(command, Stop):
            cancel(run_id)
        elif not isinstance(command, Pause | Resume):
            give_command(client, run.id, command)
        elif isinstance(command, Pause) != run.state.is_paused():
            if run.state.is_paused():
                answer = client.resume_flow_run(run.id)
            else:
                answer = client.set_flow_run_state(run.id, Paused())
            if answer.status != SetStateStatus.ACCEPT:
                reason = getattr(answer.details, "reason", "")
                raise BadInput(f"The run is {run.state_name}. {reason}")


def cancel(run_id: str) -> None:
    """A run that is over stays as it is."""
    with prefect_api() as client:
        client.set_flow_run_state(_read_run(client, run_id).id, Cancelling())


def _read_run(client: SyncPrefectClient, run_id: str) -> FlowRun:
    try:
        return client.read_flow_run(UUID(run_id))
    except (ValueError, ObjectNotFound):
        raise BadInput(f"Prefect has no flow run {shortened(run_id)!r}.") from None


def link_to(run: FlowRun) -> RunLink:
    return RunLink(str(run.id), run.name, f"{get_current_settings().ui_url}/runs/flow-run/{run.id}")


def _status(run: FlowRun) -> RunStatus:
    state, progress = run.state, msgspec.structs.asdict(progress_of(run))
    del progress["version"]
    if isinstance(block := run.parameters.get("target_block") or "stdout", str):
        progress["target"] = block
    return RunStatus(
        link_to(run),
        scenario_name(str(run.parameters.get("scenario", ""))),
        run.state_name or "",
        is_over=bool(state and state.is_final()),
        message=(state.message if state else "") or "",
        paused=bool(state and state.is_paused()),
        **progress,
    )
