"""`playhead connect`."""

from typing import Any

from pydantic import Field

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.cli.progress import Progress
from playhead.cli.targets import TARGET_FLAGS, chosen_target
from playhead.core.credentials import Identity
from playhead.core.errors import BadInput
from playhead.core.options import (
    FolderOptions,
    IdentityOptions,
    LoadOptions,
    Location,
    Options,
    validated,
)
from playhead.core.text import flag
from playhead.deployments.environment import point_at_prefect

_READING = {
    name: field
    for name, field in LoadOptions.model_fields.items()
    if name not in ("scenario", "scenarios_dir", "rejects")
}


class BlockOptions(Options):
    target_block: str = Field(
        pattern=r"^[a-z0-9-]{1,100}$",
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


@command(
    {
        "Block": BlockOptions,
        "Target": TARGET_FLAGS | CredentialOptions.model_fields,
        "Schedules": ScheduleOptions,
        "How the schedules read their scenario": _READING,
    }
)
def connect_command(given: CliInput) -> None:
    """Save a target as a Prefect block, and turn on the schedules that are given a scenario.

    Example: playhead connect --target-block lab --target kafka --bootstrap-servers localhost:9092
    """
    name, plans = given.build(BlockOptions).target_block, given.build(ScheduleOptions)
    point_at_prefect()

    from playhead.deployments import schedules
    from playhead.deployments.destinations import find_target

    wanted = {schedules.LOOP: plans.loop_scenario, schedules.BACKFILL: plans.backfill_scenario}
    scenarios = {job: _location(it, plans.scenarios_dir) for job, it in wanted.items() if it}
    if not scenarios:
        for option in given.flags.keys() & _READING:
            raise BadInput(f"{flag(option)}: needs --loop-scenario or --backfill-scenario.")
    stated = {option: value for option, value in given.values.items() if option in _READING}
    jobs = {
        job: _readable(schedules.parameters_of(job) | stated | {"scenario": scenario})
        for job, scenario in scenarios.items()
    }
    _save_if_described(name, given)
    find_target(name)
    for job, parameters in jobs.items():
        schedule = schedules.turn_on(job, parameters | {"target_block": name})
        say(f"{job.partition('/')[2]} is on ({schedule}): it sends {scenarios[job]} to {name}.")
    if scenarios:
        say(f"rerun-failed is on ({schedules.turn_on(schedules.RERUN, {})}).")
    else:
        say("No schedule was turned on. For that, add --loop-scenario or --backfill-scenario.")


def _readable(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters, once they have loaded their scenario, so that a fault shows at once."""
    from playhead.stages import load

    options = validated(LoadOptions, parameters)
    if "://" not in options.scenario:
        load(options, on_events=Progress().loading)
    return parameters


def _save_if_described(name: str, given: CliInput) -> None:
    from playhead.deployments.runs import absolute
    from playhead.deployments.schedules import save_target

    if "target" not in given.values:
        for option in given.flags.keys() & {*TARGET_FLAGS, "identity"}:
            raise BadInput(f"{flag(option)}: describes a block to save, so it needs --target.")
        return
    target, credentials = chosen_target(given), given.build(CredentialOptions)
    # A worker has another working folder.
    paths = {path: absolute(getattr(target, path, "")) for path in ("output", "ca_file")}
    target = target.model_copy(update={option: path for option, path in paths.items() if path})
    replaced = save_target(name, target, credentials.identity, credentials.client_id)
    say(f"{'Replaced' if replaced else 'Saved'} the block {name}: {target.address}.")


def _location(scenario: str, scenarios_dir: str) -> str:
    """A schedule carries an absolute path or a URL. A URL may be open to the workers alone."""
    from playhead.deployments.runs import absolute
    from playhead.read.scenarios import find_scenario

    if "://" in scenario:
        return scenario
    if "://" in scenarios_dir:
        return f"{scenarios_dir.rstrip('/')}/{scenario}"
    found = find_scenario(scenario, scenarios_dir)
    return absolute(str(found.folder.child(found.only_file)))
