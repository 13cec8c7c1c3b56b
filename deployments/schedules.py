"""Saves a target block, and sets the scheduled deployments going with it."""

from collections.abc import Mapping
from typing import Any

from prefect.client.schemas.actions import DeploymentUpdate

from playhead.core.errors import BadInput
from playhead.core.options import validated
from playhead.deployments.api import prefect_api
from playhead.deployments.blocks import BLOCKS, CredentialsBlock, path_options
from playhead.deployments.destinations import saved_targets, slug_of
from playhead.deployments.forms import folded, option_names, unfolded
from playhead.deployments.runs import deployment_named, form_in
from playhead.deployments.worker_paths import absolute
from playhead.targets import Target

LOOP, BACKFILL = "replay/scenario-loop", "backfill/nightly-backfill"
RERUN = "rerun-failed/rerun-failed"


def save_target(name: str, target: Target, identity: str, client_id: str) -> tuple[str, bool]:
    """Its credentials are a block of the same name.

    Returns the address that was saved, and whether it replaced a block.
    """
    kind = next(block for block in BLOCKS.values() if block.kind is type(target))
    credentials = validated(CredentialsBlock, {"identity": identity, "client_id": client_id})
    paths = {option: absolute(getattr(target, option)) for option in path_options(kind.kind)}
    block = validated(kind, dict(target) | paths | {"credentials": credentials})
    others = [slug_of(it) for it in saved_targets() if it.name == name]
    if set(others) - {kind.get_block_type_slug()}:
        raise BadInput(
            f"{name} is a block of another kind. Choose another name.", option="target_block"
        )
    with prefect_api():
        credentials.save(name, overwrite=True)
        block.save(name, overwrite=True)
    return block.target().address, bool(others)


class Scheduled:
    """A deployment that has a schedule."""

    def __init__(self, name: str) -> None:
        with prefect_api() as client:
            self._deployment = deployment_named(client, name)
        self.name = self._deployment.name
        self.options = option_names(form_in(self._deployment))
        self.parameters = unfolded(self._deployment.parameters)

    def restate(self, stated: Mapping[str, Any]) -> None:
        """It keeps the other options that it has. A speed belongs to its pace."""
        changes = {name: value for name, value in stated.items() if name in self.options}
        if "pace" in changes:
            self.parameters.pop("speed", None)
        self.parameters |= changes

    def turn_on(self) -> str:
        """Returns its schedules in words."""
        deployment = self._deployment
        parameters = folded(self.parameters, form_in(deployment))
        with prefect_api() as client:
            client.update_deployment(deployment.id, DeploymentUpdate(parameters=parameters))
            for schedule in deployment.schedules:
                client.update_deployment_schedule(deployment.id, schedule.id, active=True)
        return ", ".join(it.slug or "unnamed" for it in deployment.schedules) or "none"
