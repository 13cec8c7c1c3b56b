"""Starting, watching and steering replay flow runs, for `playhead submit` and the console.

Every function is synchronous and thread-safe, and raises `PlayheadError`.
"""

import math
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

import msgspec
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.states import Cancelling

from playhead.core.errors import BadInput
from playhead.core.options import PaceOptions, ReplayOptions, validated
from playhead.core.text import shortened
from playhead.deployments.api import prefect_api, read_variable, write_variable
from playhead.deployments.destinations import find_target, reference_to, saved_targets, slug_of
from playhead.deployments.run_controls import (
    Controls,
    controls_variable,
    run_name,
    scenario_name,
    standing_of,
)
from playhead.read.scenarios import BUNDLED, scenarios_folder

_RECENT_RUNS = 20
_steering = threading.Lock()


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
    sent: int = 0
    position: int = 0
    offset: float = 0.0  # scenario seconds from the start of the pass that is playing
    length: float = 0.0  # scenario seconds in one pass
    speed: float | None = None  # None is as fast as possible
    paused: bool = False
    lag: float = 0.0
    report: str = ""


def target_blocks() -> list[str]:
    saved = saved_targets()
    uses = Counter(it.name for it in saved)
    return sorted(f"{slug_of(it)}/{it.name}" if uses[it.name] > 1 else str(it.name) for it in saved)


def start_replay(options: ReplayOptions, target_block: str = "", checkpoint: str = "") -> RunLink:
    """With no block, events go to the worker's stdout."""
    stated = options.model_dump(mode="json", exclude_unset=True) | _paths_for_a_worker(options)
    parameters: dict[str, Any] = {**stated, "checkpoint": checkpoint}
    if target_block:
        parameters["target_block"] = reference_to(find_target(target_block).id)
    with prefect_api() as client:
        run = client.create_flow_run_from_deployment(
            deployment_named(client, "replay/on-demand").id,
            parameters={name: value for name, value in parameters.items() if value},
            name=run_name(options.scenario, target_block or "stdout", options.start, options.end),
        )
    return link_to(run)


def deployment_named(client: SyncPrefectClient, name: str) -> DeploymentResponse:
    try:
        return client.read_deployment_by_name(name)
    except ObjectNotFound:
        raise BadInput(
            f"This Prefect server has no deployment {name}. Install it with `playhead up`."
        ) from None


def _paths_for_a_worker(options: ReplayOptions) -> dict[str, str]:
    """A worker has another working folder, so what is meant here is spelled out."""
    paths = {"scenarios_dir": absolute(options.scenarios_dir), "rejects": absolute(options.rejects)}
    if Path(options.scenario).name != options.scenario:
        return paths | {"scenario": absolute(options.scenario)}
    if options.scenarios_dir:
        return paths
    folder = Path(str(scenarios_folder())).resolve()
    if not (folder / options.scenario).exists() and Path(options.scenario).exists():
        return paths | {"scenario": absolute(options.scenario)}
    return paths | {"scenarios_dir": "" if folder == BUNDLED.resolve() else str(folder)}


def absolute(location: str) -> str:
    return location if not location or "://" in location else str(Path(location).absolute())


def replay_runs() -> list[RunStatus]:
    """The runs that are under way, then the latest of those that are over."""
    groups = [
        {"state": {"type": {"any_": ["PENDING", "RUNNING", "PAUSED", "CANCELLING"]}}},
        {"state": {"type": {"any_": ["SCHEDULED"]}}, "tags": {"all_": ["playhead"]}},
        {"end_time": {"is_null_": False}, "start_time": {"is_null_": False}},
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


def steer(
    run_id: str,
    *,
    paused: bool | None = None,
    speed: float | None = None,
    offset: float | None = None,
) -> None:
    """The run obeys within a second. It stays Running in Prefect while it is paused this way."""
    validated(PaceOptions, {"speed": speed})
    if offset is not None and not 0 <= offset < math.inf:
        raise BadInput("offset: must be 0 or more seconds.")
    changes = {"paused": paused, "speed": speed, "offset": offset}
    with _steering, prefect_api() as client:
        run = _read_run(client, run_id)
        if run.state is None or run.state.is_final():
            raise BadInput(f"The run is {run.state_name}, so there is nothing to steer.")
        name = controls_variable(run.id)
        controls = read_variable(client, name) or msgspec.to_builtins(Controls())
        controls |= {key: value for key, value in changes.items() if value is not None}
        controls["seeks"] += offset is not None
        write_variable(client, name, controls)


def cancel(run_id: str) -> None:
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
    state, standing = run.state, msgspec.structs.asdict(standing_of(run))
    standing["paused"] |= bool(state and state.is_paused())
    return RunStatus(
        link_to(run),
        scenario_name(str(run.parameters.get("scenario", ""))),
        run.state_name or "",
        is_over=bool(state and state.is_final()),
        message=(state.message if state else "") or "",
        **standing,
    )
