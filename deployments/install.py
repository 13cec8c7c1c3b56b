"""Puts the block types and prefect.yaml's deployments into a server."""

from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import ConcurrencyOptions
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.flows import Flow, load_flow_from_entrypoint

import playhead.deployments
from playhead.core.errors import BadInput
from playhead.core.text import listing, shortened
from playhead.deployments.api import all_pages, prefect_api
from playhead.deployments.blocks import BLOCKS
from playhead.deployments.forms import NO_SECRET, folded, option_names
from playhead.read.scenarios import BUNDLED

PREFECT_YAML = Path(playhead.deployments.__file__).parent.parent / "prefect.yaml"
_SLICE = "playhead.flows.backfill_slice.backfill_slice"


def install(
    pool: str = "", image: str = "", only: Collection[str] = (), scenarios_dir: str = ""
) -> list[str]:
    """Returns the deployments' names. Those that are there already keep their parameters,
    schedules and limits, and their pool unless one is named.
    """
    declared = yaml.safe_load(PREFECT_YAML.read_text(encoding="utf-8"))["deployments"]
    names = [it["name"] for it in declared]
    for unknown in set(only) - set(names):
        raise BadInput(f"{shortened(unknown)!r} is none of {listing(names)}.", option="only")
    with prefect_api() as client:
        if pool:
            _check_pool(client, pool, image)
        # Every refusal comes before the first change.
        planned = [
            _planned(client, _with_scenarios_in(scenarios_dir, it), pool, image)
            for it in declared
            if it["name"] in (only or names)
        ]
        for block in BLOCKS.values():
            block.register_type_and_schema()
        for flow, settings in planned:
            client.create_deployment(client.create_flow_from_name(flow), **settings)
        with suppress(ObjectNotFound):  # of 0.1, whose flow is gone
            if (old := client.read_deployment_by_name("backfill-slice/slice")).entrypoint == _SLICE:
                client.delete_deployment(old.id)
    return [settings["name"] for _, settings in planned]


def _check_pool(client: SyncPrefectClient, name: str, image: str) -> None:
    pools = {pool.name: pool for pool in all_pages(client.read_work_pools)}
    if name not in pools:
        raise BadInput(
            f"this server has no work pool {shortened(name)!r}. Its pools are: "
            f"{listing(sorted(pools))}. Create one with `prefect work-pool create`.",
            option="pool",
        )
    variables = pools[name].base_job_template.get("variables", {}).get("properties", {})
    if image and "image" not in variables:
        raise BadInput(
            f"the {pools[name].type} pool {name} runs no image. Leave it out, and install "
            "Playhead where its workers run.",
            option="image",
        )


def _with_scenarios_in(folder: str, declared: dict[str, Any]) -> dict[str, Any]:
    """The demo's form then takes the user's own ids, and still plays as it is."""
    if declared["name"] == "demo-replay" and folder not in ("", str(BUNDLED.resolve())):
        bundled = str(BUNDLED.resolve() / declared["parameters"]["scenario"])
        declared["parameters"] |= {"scenario": bundled, "scenarios_dir": folder}
    return declared


def _planned(
    client: SyncPrefectClient, declared: dict[str, Any], pool: str, image: str
) -> tuple[str, dict[str, Any]]:
    flow: Flow[..., Any] = load_flow_from_entrypoint(declared["entrypoint"])
    try:
        found = client.read_deployment_by_name(f"{flow.name}/{declared['name']}")
    except ObjectNotFound:
        settings = _as_declared(declared)
    else:
        if not str(found.entrypoint).startswith("playhead."):
            raise BadInput(
                f"The deployment {flow.name}/{found.name} is not Playhead's, and would be "
                "replaced. Rename it first."
            )
        settings = _as_it_is(found)
    if pool and pool != settings["work_pool_name"]:
        # The queue and the job's variables were the other pool's.
        variables = declared["work_pool"]["job_variables"]
        settings |= {"work_pool_name": pool, "work_queue_name": None, "job_variables": variables}
    if image:
        settings["job_variables"] = settings["job_variables"] | {"image": image}
    schema = flow.parameters.model_dump(exclude_unset=True)
    parameters = folded(settings["parameters"], schema["properties"])
    schema |= {
        # While any parameter is required, even one with a value, Quick run opens the whole form.
        "required": [it for it in schema.get("required", []) if it not in parameters],
        # For folded options that a program gives by their own names.
        "propertyNames": {"enum": option_names(schema["properties"])},
        "additionalProperties": NO_SECRET | {"items": NO_SECRET},
    }
    return flow.name, settings | {
        "name": declared["name"],
        "version": version("playhead"),
        "description": declared["description"],
        "entrypoint": declared["entrypoint"],
        "pull_steps": [],
        "parameters": parameters,
        "parameter_openapi_schema": schema,
        "enforce_parameter_schema": True,
    }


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
    # 0.1 set no version. Its limit on the loop left a Cancelled run every five minutes.
    if deployment.version is None and deployment.name == "scenario-loop":
        limit = None
    return {name: getattr(deployment, name) for name in kept} | {
        "concurrency_limit": limit and limit.limit,
        "concurrency_options": limit and deployment.concurrency_options,
        "schedules": [
            DeploymentScheduleCreate(
                schedule=it.schedule, slug=it.slug, active=it.active, parameters=it.parameters
            )
            for it in deployment.schedules
        ],
    }
