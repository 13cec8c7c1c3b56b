"""The task that sends, and that resumes whenever it is run again."""

import logging
from functools import partial
from typing import Any

from prefect import task
from prefect.client.schemas.objects import State
from prefect.runtime import task_run

from playhead import stages
from playhead.core.errors import DeliveryFailed, Refused
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import CheckpointMismatch
from playhead.play.playback import Playback
from playhead.play.report import Report
from playhead.tasks.checkpoints import SAVE_SECONDS, VariableCheckpoint
from playhead.tasks.job import Job
from playhead.tasks.stages import UNCACHED
from playhead.verify import NotVerified, verify

log = logging.getLogger("playhead")

# Before each attempt. The task waits itself, because Prefect's delay would not notice a Cancel.
_WAITS = (0, 2, 10)


def _may_pass(task: object, run: object, state: State[Any]) -> bool:
    return isinstance(state.data, DeliveryFailed) and not isinstance(state.data, Refused)


@task(task_run_name="send", retries=len(_WAITS) - 1, retry_condition_fn=_may_pass, **UNCACHED)
def send(schedule: Schedule, job: Job) -> Report:
    """Deliver each event when it is due, and keep the position in a Prefect variable."""
    job.watcher.sleep(_WAITS[task_run.run_count - 1])
    job.watcher.holds_when_out_of_touch = bool(job.checkpoint)
    job.alarm.new_attempt()
    store = VariableCheckpoint(job.checkpoint, job.watcher)
    try:
        with store:
            report = _play(schedule, job, store)
    except DeliveryFailed:
        job.watcher.check()  # what was cancelled meanwhile is not tried again
        raise
    finally:
        job.reporter.finish(store)
    if job.verify:
        _verify(schedule, job, report)
    return report


def _verify(schedule: Schedule, job: Job, report: Report) -> None:
    job.watcher.check()
    log.info("Reading %s back.", job.destination.name)
    verdict = verify(
        schedule,
        job.destination.target,
        report.receipt,
        sign_in=job.destination.sign_in,
        on_events=lambda count: job.watcher.check(),
    )
    job.reporter.verified(verdict)
    if not verdict.ok:
        raise NotVerified(verdict)
    log.info("%s", verdict)


def _play(schedule: Schedule, job: Job, store: VariableCheckpoint) -> Report:
    def watch(playback: Playback) -> None:
        job.watcher.attend(playback)
        job.alarm.update(playback.status(), store)
        job.reporter.update(playback, store)

    play = partial(
        stages.send,
        schedule,
        job.destination.target,
        sign_in=job.destination.sign_in,
        store=store,
        watch=watch,
        save_seconds=SAVE_SECONDS,
    )
    job.watcher.check()
    try:
        report = play()
    except CheckpointMismatch as mismatch:
        if not schedule.options.loop:
            raise
        # A loop repeats anyway, and its schedule would otherwise fail for ever.
        log.warning("%s The loop starts over.", str(mismatch).partition("\n")[0])
        store.start_over()
        report = play()
    if report.sent:
        job.alarm.acknowledged(store)
    return report
