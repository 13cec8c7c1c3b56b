"""What the flows that send have in common."""

from typing import Any

from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Completed
from pydantic import BaseModel, Field

from playhead import tasks
from playhead.core.options import Options, ReplayOptions
from playhead.deployments.destinations import BlockChoice, SecretChoice, secret_of
from playhead.deployments.forms import MASK_KEY_BLOCK
from playhead.deployments.worker_paths import for_this_run
from playhead.verify import refuse_unreadable


class TargetChoice(Options):
    target_block: BlockChoice = Field(
        "", description="Where the events go. Left empty, they are printed by the worker."
    )


class MaskKeyChoice(Options):
    mask_key_block: SecretChoice = Field("", description=MASK_KEY_BLOCK)


def replay_options(form: BaseModel, run: FlowRun, **changes: Any) -> ReplayOptions:
    """The one description of what a form asks for, with this worker's paths and the mask key."""
    if block := getattr(form, "mask_key_block", ""):
        changes["mask_key"] = secret_of(block, "mask_key_block")
    return for_this_run(ReplayOptions.of(form, **changes), run)


def play(job: tasks.Job) -> State[Any]:
    """The five tasks. The state's result is the report."""
    if job.verify:
        refuse_unreadable(job.destination.target)
    report = tasks.send(tasks.pace(tasks.window(tasks.merge(tasks.load(job)))), job)
    job.watcher.check()
    return Completed(message=job.reporter.headline, data=report)
