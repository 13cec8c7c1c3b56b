"""The four tasks that prepare a schedule."""

import logging
from collections.abc import Iterable
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from playhead import stages
from playhead.core.errors import Words, as_field, worded
from playhead.core.text import counted, human_duration, listing
from playhead.order import Timeline, Window
from playhead.order.schedule import Schedule
from playhead.play.report import time_range
from playhead.stages import Loaded
from playhead.tasks.job import Job

log = logging.getLogger("playhead")

# The results are handles to this machine's cache, which mean nothing to another run.
UNCACHED: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


@task(task_run_name="load", **UNCACHED)
def load(job: Job) -> Loaded:
    """Read and check every record, or find the tapes in the worker's cache."""
    loaded = job.load(job.destination.sign_in, lambda count: job.watcher.check())
    log.info("Loaded %s: %s.", loaded.scenario, listing(it.name for it in loaded.streams))
    _tell(loaded.notes)
    return loaded


@task(task_run_name="merge", **UNCACHED)
def merge(loaded: Loaded) -> Timeline:
    """Fix the one order of all events."""
    timeline = stages.merge(loaded)
    log.info("Merged %s, %s.", counted(len(timeline), "event"), time_range(timeline))
    return timeline


@task(task_run_name="window", **UNCACHED)
def window(timeline: Timeline) -> Window:
    """Keep the events from the start until before the end."""
    kept = stages.window(timeline)
    log.info("The window holds %s.", counted(len(kept.timeline), "event"))
    return kept


@task(task_run_name="pace", **UNCACHED)
def pace(window: Window) -> Schedule:
    """Give each event the moment at which it is due."""
    schedule = stages.pace(window)
    if (seconds := schedule.expected_seconds) is None:
        log.info("Events go as fast as the target takes them.")
    elif seconds == float("inf"):
        log.info("It plays until it is stopped.")
    else:
        log.info("It will take %s.", human_duration(seconds))
    _tell(schedule.notes)
    return schedule


def _tell(notes: Iterable[Iterable[Words]]) -> None:
    for note in notes:
        log.warning("%s", worded(note, as_field))
