"""The flow `laps`."""

from typing import Any

from prefect.client.schemas.objects import State

from playhead.deployments.destinations import destination_of
from playhead.deployments.live import run_name
from playhead.flows.from_options import flow_from
from playhead.flows.playing import TargetChoice, play, refuse_relative, rename
from playhead.laps import LapsOptions, load_laps
from playhead.options import RetryOptions
from playhead.tasks import Job
from playhead.tasks.lookout import Lookout


class LapsForm(RetryOptions, TargetChoice, LapsOptions):
    pass


@flow_from(LapsForm, first=("race_id", "target_block", "speed"))
def laps(form: LapsForm, lookout: Lookout) -> State[Any]:
    """Replay a race lap by lap."""
    if lookout.run.deployment_id:
        refuse_relative("parquet_path", form.parquet_path)
    destination = destination_of(form.target_block)
    rename(lookout.run, run_name(f"race {form.race_id}".strip(), destination.name))
    job = Job(
        lambda sign_in, on_events: load_laps(form, sign_in),
        destination,
        lookout,
        pace=form.pace_options(),
        retry=form,
    )
    return play(job)
