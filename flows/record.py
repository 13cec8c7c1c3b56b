"""The flow `record`."""

import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect.client.schemas.objects import State
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed
from pydantic import Field

from playhead.core.errors import BadInput, PlayheadError
from playhead.core.options import Options
from playhead.core.text import counted
from playhead.deployments.api import prefect_api
from playhead.deployments.destinations import BlockChoice, destination_of
from playhead.deployments.run_controls import RunProgress, progress_of, write_progress
from playhead.deployments.run_names import rename, run_name, scenario_name
from playhead.deployments.worker_paths import refuse_relative
from playhead.flows.from_options import flow_from
from playhead.record import RecordOptions, RecordReport
from playhead.record import record as record_messages
from playhead.tasks.artifacts import leave_page
from playhead.tasks.markdown import plain
from playhead.tasks.run_watcher import RunWatcher

log = logging.getLogger("playhead")

_NOTE_SECONDS = 30.0


class _Source(Options):
    from_block: BlockChoice = Field(description="The Kafka cluster or event hub to record from.")


class RecordForm(RecordOptions, _Source):
    pass


@flow_from(RecordForm, first=("from_block", "output", "topic", "since", "until", "duration"))
def record(form: RecordForm, watcher: RunWatcher) -> State[Any]:
    """Record a Kafka topic or an event hub as a scenario, in a folder of the worker."""
    refuse_relative("output", form.output, watcher.run)
    source = destination_of(form.from_block, "from_block")
    rename(watcher.run, run_name(source.name, scenario_name(form.output), form.since, form.until))
    # Starting anew on another worker's disk would leave a gap that nobody is told of.
    if progress_of(watcher.run).target and not Path(form.output).exists():
        raise PlayheadError(
            f"This run began its recording in {form.output}, which this worker does not have. "
            "Retry it on the worker that has, or start a new run."
        )
    latest: list[RecordReport] = []
    next_note = 0.0

    def watch(report: RecordReport) -> None:
        nonlocal next_note
        latest[:] = [report]
        if time.monotonic() >= next_note:
            next_note = time.monotonic() + _NOTE_SECONDS
            log.info("The recording holds %s.", counted(report.total, "message"))
            with suppress(PlayheadError, ObjectNotFound), prefect_api() as client:
                write_progress(client, watcher.run.id, RunProgress(target=form.output))
        watcher.check()

    try:
        latest[:] = [report := record_messages(form, source.target, source.sign_in, watch)]
    finally:
        for last in latest:
            notes = "\n".join(f"- {plain(line)}" for line in str(last).splitlines()[1:])
            leave_page(watcher.run, "record-report", last.headline, notes)
    if report.lost:  # no run can bring them back
        raise BadInput(str(report))
    return Completed(message=report.headline, data=report)
