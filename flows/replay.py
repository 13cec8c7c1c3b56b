"""The flow `replay`."""

from functools import partial
from typing import Any

from prefect.client.schemas.objects import State
from prefect.states import Completed

from playhead import stages
from playhead.core.options import ReplayOptions, SharedCheckpoint
from playhead.deployments.destinations import destination_of
from playhead.deployments.run_controls import run_name
from playhead.flows.from_options import flow_from
from playhead.flows.playing import TargetChoice, for_this_run, play, rename
from playhead.tasks import Job
from playhead.tasks.checkpoints import CheckpointInUse
from playhead.tasks.run_watcher import RunWatcher


class ReplayForm(SharedCheckpoint, TargetChoice, ReplayOptions):
    pass


@flow_from(
    ReplayForm,
    first=(
        *("scenario", "target_block", "pace", "speed", "start", "end", "stream", "exclude_stream"),
        *("retime", "loop", "passes", "duration", "max_gap", "max_rate", "scenarios_dir", "key"),
    ),
)
def replay(form: ReplayForm, watcher: RunWatcher) -> State[Any]:
    """Replay a scenario to a target: load, merge, window, pace and send."""
    destination = destination_of(form.target_block)
    rename(watcher.run, run_name(form.scenario, destination.name, form.start, form.end))
    job = Job(
        partial(stages.load, for_this_run(form, watcher.run)),
        destination,
        watcher,
        pace=form,
        window=form,
        retry=form,
        zone=form.timezone,
        checkpoint=form.checkpoint,
    )
    try:
        return play(job)
    except CheckpointInUse as taken:
        return Completed(name="Skipped", message=f"Nothing was sent. {taken}")
