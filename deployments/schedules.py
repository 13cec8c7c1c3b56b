"""Saves a target block, and sets the scheduled deployments going with it."""

from typing import Any

from prefect.client.schemas.actions import DeploymentUpdate
from pydantic import ValidationError

from playhead.core.errors import BadInput, worded
from playhead.core.options import problems_in
from playhead.deployments.api import prefect_api
from playhead.deployments.blocks import BLOCKS, CredentialsBlock
from playhead.deployments.destinations import saved_targets, slug_of
from playhead.deployments.runs import deployment_named
from playhead.targets import TARGETS, Target

LOOP, BACKFILL = "replay/scenario-loop", "backfill/nightly-backfill"
RERUN = "rerun-failed/rerun-failed"


def save_target(name: str, target: Target, identity: str, client_id: str) -> bool:
    """Its credentials are a block of the same name. Returns whether it replaced a block."""
    kind = next(BLOCKS[key] for key, known in TARGETS.items() if known is type(target))
    try:
        credentials = CredentialsBlock.model_validate(
            {"identity": identity, "client_id": client_id}
        )
        block = kind.model_validate({**dict(target), "credentials": credentials})
    except ValidationError as error:
        raise BadInput(
            "\n".join(f"{worded(why).capitalize()}." for _, why in problems_in(error))
        ) from None
    others = [slug_of(it) for it in saved_targets() if it.name == name]
    if set(others) - {kind.get_block_type_slug()}:
        raise BadInput(f"--target-block: {name} is a block of another kind. Choose another name.")
    with prefect_api():
        credentials.save(name, overwrite=True)
        block.save(name, overwrite=True)
    return bool(others)


def parameters_of(name: str) -> dict[str, Any]:
    with prefect_api() as client:
        return deployment_named(client, name).parameters


def turn_on(name: str, parameters: dict[str, Any]) -> str:
    """Returns the deployment's schedules in words."""
    with prefect_api() as client:
        deployment = deployment_named(client, name)
        changed = DeploymentUpdate(parameters=deployment.parameters | parameters)
        client.update_deployment(deployment.id, changed)
        for schedule in deployment.schedules:
            client.update_deployment_schedule(deployment.id, schedule.id, active=True)
    return ", ".join(it.slug or "unnamed" for it in deployment.schedules) or "none"
