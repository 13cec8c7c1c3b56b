"""The flow `laps`."""

from typing import Any

from prefect.client.schemas.objects import State

from playhead.core.options import RetryOptions
from playhead.deployments.destinations import destination_of
from playhead.deployments.run_names import rename, run_name
from playhead.deployments.worker_paths import refuse_relative
from playhead.flows.from_options import flow_from
from playhead.flows.playing import TargetChoice, play
from playhead.laps import LapsOptions, load_laps
from playhead.tasks import Job
from playhead.tasks.run_watcher import RunWatcher


class LapsForm(RetryOptions, TargetChoice, LapsOptions):
    pass


@flow_from(LapsForm, first=("race_id", "target_block", "speed"))
def laps(form: LapsForm, watcher: RunWatcher) -> State[Any]:
    """Replay a race lap by lap."""
    refuse_relative("parquet_path", form.parquet_path, watcher.run)
    destination = destination_of(form.target_block)
    rename(watcher.run, run_name(f"race {form.race_id}".strip(), destination.name))
    return play(Job(lambda sign_in, on_events: load_laps(form, sign_in), destination, watcher))
