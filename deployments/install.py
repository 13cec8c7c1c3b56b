"""Puts the pool, the blocks, prefect.yaml's deployments and the automation into a server."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.objects import ConcurrencyOptions, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.flows import Flow, load_flow_from_entrypoint
from prefect.workers.process import ProcessWorker

import playhead.deployments
from playhead.deployments.api import prefect_api
from playhead.deployments.blocks import BLOCKS, StdoutBlock
from playhead.deployments.destinations import saved_targets
from playhead.deployments.environment import POOL
from playhead.read.scenarios import BUNDLED

PREFECT_YAML = Path(playhead.deployments.__file__).parent.parent / "prefect.yaml"

_SILENT_RUNS = AutomationCore(
    name="Playhead: crash runs whose worker died",
    description="A run sends a heartbeat every 30 s. A short outage is not taken for a death.",
    trigger=EventTrigger.model_validate(
        {
            "posture": "Proactive",
            "match": {"prefect.resource.id": "prefect.flow-run.*"},
            "match_related": {"prefect.resource.id": "prefect.tag.playhead"},
            "after": {"prefect.flow-run.Submitting", "prefect.flow-run.heartbeat"},
            "expect": {"prefect.flow-run.*"},
            "for_each": {"prefect.resource.id"},
            "threshold": 1,
            "within": timedelta(seconds=180),
        }
    ),
    actions=[ChangeFlowRunState(state=StateType.CRASHED, message="No heartbeat for 180 s.")],
)


def create_pool() -> None:
    """With the template given, the server asks no other host for one."""
    template = ProcessWorker.get_default_base_job_template()
    with prefect_api() as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=POOL, type="process", base_job_template=template)
        )


def install(scenarios_dir: str) -> None:
    """Blocks, parameters, schedules and limits that are there already stay as they are."""
    for block in BLOCKS.values():
        block.register_type_and_schema()
    if not any(block.name == "stdout" for block in saved_targets()):
        StdoutBlock().save("stdout")
    with prefect_api() as client:
        for declared in yaml.safe_load(PREFECT_YAML.read_text(encoding="utf-8"))["deployments"]:
            if declared["name"] == "demo-replay" and scenarios_dir != str(BUNDLED.resolve()):
                # The form then takes the user's own ids, and still plays as it is.
                bundled = str(BUNDLED.resolve() / declared["parameters"]["scenario"])
                declared["parameters"] |= {"scenario": bundled, "scenarios_dir": scenarios_dir}
            _deploy(client, declared)
        if not client.read_automations_by_name(_SILENT_RUNS.name):
            client.create_automation(_SILENT_RUNS)


def _deploy(client: SyncPrefectClient, declared: dict[str, Any]) -> None:
    flow: Flow[..., Any] = load_flow_from_entrypoint(declared["entrypoint"])
    try:
        settings = _as_it_is(client.read_deployment_by_name(f"{flow.name}/{declared['name']}"))
    except ObjectNotFound:
        settings = _as_declared(declared)
    schema = flow.parameters.model_dump(exclude_unset=True)
    # While any parameter is required, even one that has a value, Quick run opens the whole form.
    schema["required"] = [
        it for it in schema.get("required", []) if it not in settings["parameters"]
    ]
    client.create_deployment(
        flow_id=client.create_flow_from_name(flow.name),
        name=declared["name"],
        description=declared["description"],
        entrypoint=declared["entrypoint"],
        pull_steps=[],
        parameter_openapi_schema=schema,
        enforce_parameter_schema=True,
        **settings,
    )


def _as_declared(declared: dict[str, Any]) -> dict[str, Any]:
    limit = declared.get("concurrency_limit", {})
    strategy = limit.get("collision_strategy")
    return {
        "parameters": declared.get("parameters", {}),
        "tags": declared["tags"],
        "work_pool_name": declared["work_pool"]["name"],
        "job_variables": declared["work_pool"]["job_variables"],
        "concurrency_limit": limit.get("limit"),
        "concurrency_options": strategy and ConcurrencyOptions(collision_strategy=strategy),
        "schedules": [
            DeploymentScheduleCreate(
                schedule=CronSchedule(cron=it["cron"], timezone=it["timezone"]),
                slug=it["slug"],
                active=it["active"],
            )
            for it in declared.get("schedules", [])
        ],
    }


def _as_it_is(deployment: DeploymentResponse) -> dict[str, Any]:
    kept = ("parameters", "tags", "work_pool_name", "work_queue_name", "job_variables", "paused")
    limit = deployment.global_concurrency_limit
    return {name: getattr(deployment, name) for name in kept} | {
        "concurrency_limit": limit and limit.limit,
        "concurrency_options": deployment.concurrency_options,
        "schedules": [
            DeploymentScheduleCreate(
                schedule=it.schedule, slug=it.slug, active=it.active, parameters=it.parameters
            )
            for it in deployment.schedules
        ],
    }
