"""The flow `replay`."""

from functools import partial
from typing import Any

from prefect.client.schemas.objects import State
from prefect.states import Completed

from playhead import stages
from playhead.core.options import ReplayOptions, SharedCheckpoint, VerifyOptions
from playhead.deployments.destinations import destination_of
from playhead.deployments.run_controls import SKIPPED
from playhead.deployments.run_names import rename, run_name
from playhead.flows.from_options import flow_from
from playhead.flows.playing import MaskKeyChoice, TargetChoice, play, replay_options
from playhead.read.outputs import refuse_outputs_in_scenario
from playhead.tasks import Job
from playhead.tasks.checkpoints import CheckpointInUse, VariableCheckpoint
from playhead.tasks.run_watcher import RunWatcher


class ReplayForm(SharedCheckpoint, VerifyOptions, MaskKeyChoice, TargetChoice, ReplayOptions):
    pass


@flow_from(ReplayForm, first=("scenario", "target_block", "pace", "speed"))
def replay(form: ReplayForm, watcher: RunWatcher) -> State[Any]:
    """Replay a scenario to a target: load, merge, window, pace and send."""
    destination = destination_of(form.target_block)
    rename(watcher.run, run_name(form.scenario, destination.name, form.start, form.end))
    options = replay_options(form, watcher.run)
    refuse_outputs_in_scenario(options, destination.target.written_files())
    load = partial(stages.load, options, window_only=True)
    try:
        if form.checkpoint:  # a loop's schedule finds it taken nearly always, and loads nothing
            VariableCheckpoint(form.checkpoint, watcher).read_unless_taken()
        return play(Job(load, destination, watcher, checkpoint=form.checkpoint, verify=form.verify))
    except CheckpointInUse as taken:
        return Completed(name=SKIPPED, message=f"Nothing was sent. {taken}")
