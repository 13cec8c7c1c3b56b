"""The task that sends, and that resumes whenever it is run again."""

import logging
from functools import partial
from typing import Any

from prefect import task
from prefect.client.schemas.objects import State

from playhead import stages
from playhead.core.errors import DeliveryFailed
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import CheckpointMismatch
from playhead.play.playback import Playback
from playhead.play.report import Report
from playhead.tasks.checkpoints import VariableCheckpoint
from playhead.tasks.job import Job
from playhead.tasks.progress import RunProgress
from playhead.tasks.stages import UNCACHED

log = logging.getLogger("playhead")


def _may_pass(task: object, task_run: object, state: State[Any]) -> bool:
    return isinstance(state.data, DeliveryFailed)


@task(
    task_run_name="send",
    retries=2,
    retry_delay_seconds=[2, 10],
    retry_condition_fn=_may_pass,
    **UNCACHED,
)
def send(schedule: Schedule, job: Job) -> Report:
    """Deliver each event when it is due, and keep the position in a Prefect variable."""
    job.watcher.check()
    job.watcher.holds_when_out_of_touch = bool(job.checkpoint)
    progress = RunProgress(schedule, job.watcher.run)
    report = None
    try:
        with VariableCheckpoint(job.checkpoint, job.watcher) as store:
            report = _play(schedule, job, store, progress)
    finally:
        progress.finish(report)
    return report


def _play(schedule: Schedule, job: Job, store: VariableCheckpoint, progress: RunProgress) -> Report:
    def watch(playback: Playback) -> None:
        job.watcher.attend(playback)
        progress.update(playback)

    play = partial(
        stages.send,
        schedule,
        job.destination.target,
        sign_in=job.destination.sign_in,
        store=store,
        retry=job.retry,
        watch=watch,
    )
    job.watcher.check()
    try:
        return play()
    except CheckpointMismatch as mismatch:
        if not schedule.options.loop:
            raise
        # A loop repeats anyway, and its schedule would otherwise fail for ever.
        log.warning("%s The loop starts over.", str(mismatch).partition("\n")[0])
        store.start_over()
        return play()
