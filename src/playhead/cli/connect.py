"""`playhead connect`."""

from typing import TYPE_CHECKING

from pydantic import Field

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.cli.progress import Progress
from playhead.cli.submit import MaskKeyBlock
from playhead.cli.targets import TARGET_FLAGS, chosen_target
from playhead.core.credentials import Identity
from playhead.core.errors import BadInput
from playhead.core.options import (
    FolderOptions,
    IdentityOptions,
    LoadOptions,
    Location,
    Options,
    PaceOptions,
    ReplayOptions,
    ShapeOptions,
    WindowOptions,
    validated,
)
from playhead.core.options.delivery import PlainName
from playhead.deployments.environment import point_at_prefect

if TYPE_CHECKING:
    from playhead.deployments.schedules import Scheduled

_FOR_SCHEDULES = {
    "How the schedules read their scenario": {
        name: field
        for name, field in LoadOptions.model_fields.items()
        if name not in ("scenario", "scenarios_dir", "rejects")
    },
    "The schedules' window and pace": WindowOptions.model_fields | PaceOptions.model_fields,
    "The schedules' shape": ShapeOptions.model_fields | MaskKeyBlock.model_fields,
}
_PARAMETERS = {name for fields in _FOR_SCHEDULES.values() for name in fields}


class BlockOptions(Options):
    target_block: PlainName = Field(
        "",
        description="Name of the block: lower-case letters, digits and dashes. "
        "With --target it is saved, and without it a saved one is used.",
    )


class CredentialOptions(IdentityOptions):
    identity: Identity = Field(
        "default-chain", description="Azure's default chain, or a managed identity alone."
    )


class ScheduleOptions(FolderOptions):
    loop_scenario: Location = Field("", description="Scenario that scenario-loop is to play.")
    backfill_scenario: Location = Field(
        "", description="Scenario that nightly-backfill is to send."
    )
    notify: str = Field(
        "", description="A notification block to tell when a run fails, stalls or recovers."
    )


@command(
    {
        "Block": BlockOptions,
        "Target": TARGET_FLAGS | CredentialOptions.model_fields,
        "Schedules": ScheduleOptions,
        **_FOR_SCHEDULES,
    }
)
def connect_command(given: CliInput) -> None:
    """Save a target as a Prefect block, and turn on the schedules that are given a scenario.

    Example: playhead connect --target-block lab --target kafka --bootstrap-servers localhost:9092
    """
    name, plans = given.build(BlockOptions).target_block, given.build(ScheduleOptions)
    wanted = {"loop": plans.loop_scenario, "backfill": plans.backfill_scenario}
    if not name and (any(wanted.values()) or "target" in given.flags or not plans.notify):
        raise BadInput("this is required", option="target_block")
    point_at_prefect()

    from playhead.deployments import automations, schedules
    from playhead.deployments.destinations import find_target
    from playhead.deployments.worker_paths import scheduled_location

    # Everything is checked before anything is changed.
    jobs = {
        schedules.Scheduled(job): scheduled_location(scenario, plans.scenarios_dir)
        for job, scenario in zip((schedules.LOOP, schedules.BACKFILL), wanted.values(), strict=True)
        if scenario
    }
    for option in (given.flags.keys() & _PARAMETERS).difference(*(it.options for it in jobs)):
        needed = "--loop-scenario" if jobs else "--loop-scenario or --backfill-scenario"
        raise BadInput(f"needs {needed}.", option=option)
    for job, scenario in jobs.items():
        job.restate(_stated(given) | {"scenario": scenario, "target_block": name})
        _try_out(job)
    notifier = plans.notify and automations.find_notifier(plans.notify)

    if name:
        _save_if_described(name, given)
        find_target(name)
    for job, scenario in jobs.items():
        say(f"{job.name} is on ({job.turn_on()}): it sends {scenario} to {name}.")
    if jobs:
        automations.crash_silent_runs()
        say(f"rerun-failed is on ({schedules.Scheduled(schedules.RERUN).turn_on()}).")
    if notifier:
        automations.notify(notifier)
        say(f"{notifier.name} is told when a run fails, stalls or recovers.")
    elif not jobs:
        say("No schedule was turned on. For that, add --loop-scenario or --backfill-scenario.")


def _stated(given: CliInput) -> dict[str, object]:
    values = {name: value for name, value in given.values.items() if name in _PARAMETERS}
    options = validated(ReplayOptions, values | {"scenario": "any"})
    return values | options.model_dump(mode="json", exclude_unset=True)


def _try_out(job: "Scheduled") -> None:
    """Loads a local scenario as the job would, so that a fault shows at once."""
    from playhead import stages
    from playhead.deployments.destinations import secret_of

    block = job.parameters.get("mask_key_block")
    key = {"mask_key": secret_of(block, "mask_key_block")} if block else {}
    options = validated(ReplayOptions, job.parameters | key)
    if "://" not in options.scenario:
        stages.prepare(options, on_events=Progress().loading)


def _save_if_described(name: str, given: CliInput) -> None:
    from playhead.deployments.schedules import save_target

    if "target" not in given.values:
        for option in given.flags.keys() & {*TARGET_FLAGS, "identity"}:
            raise BadInput("describes a block to save, so it needs --target.", option=option)
        return
    target, credentials = chosen_target(given), given.build(CredentialOptions)
    address, replaced = save_target(name, target, credentials.identity, credentials.client_id)
    say(f"{'Replaced' if replaced else 'Saved'} the block {name}: {address}.")
