"""The flow `backfill`: sends what a target does not have yet."""

import logging
from functools import partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from prefect.client.schemas.objects import State
from prefect.states import Completed
from pydantic import AfterValidator, Field

from playhead import stages, tasks
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.options import LoadOptions, Moment, RetryOptions, WindowOptions, Zone
from playhead.core.text import counted, iso_time
from playhead.core.times.durations import parse_duration
from playhead.core.times.time_format import SECOND
from playhead.deployments.api import read_variable, retry_api, write_variable
from playhead.deployments.destinations import BlockChoice, destination_of
from playhead.deployments.run_controls import BAD_INPUT, run_name
from playhead.flows.backfill_slice import RateOptions, SliceForm
from playhead.flows.children import Child, Children
from playhead.flows.from_options import flow_from
from playhead.flows.ledger import Record, mark_of
from playhead.flows.playing import for_this_run, rename
from playhead.flows.slicing import DAY, Grid, Slice, missing_slices
from playhead.order import Timeline
from playhead.tasks.checkpoints import forget_checkpoint
from playhead.tasks.markdown import table
from playhead.tasks.progress import ProgressBar, leave_page
from playhead.tasks.run_watcher import RunWatcher

log = logging.getLogger("playhead")

_MOST_NAMED_FILES = 1000  # parameters are limited in size


def _slice_length(text: str) -> str:
    length = parse_duration(text)
    if not 60 * SECOND <= length <= 366 * DAY or (length > DAY and length % DAY):
        raise ValueError("must be from 1m to 24h, or whole days up to 366d")
    return text


class BackfillForm(RetryOptions, RateOptions, WindowOptions, LoadOptions):
    target_block: BlockChoice = Field(description="Where the events go.")
    start: Moment = Field("", description="First event time to send. Default: the first there is.")
    end: Moment = Field(
        "",
        description="Event time to stop before. "
        "Default: the end of the last whole slice before the run's scheduled time.",
    )
    slice_length: Annotated[str, AfterValidator(_slice_length)] = Field(
        "1d", description="Event time in one slice, such as 6h or 7d. Default: 1d."
    )
    slice_timezone: Zone = Field(
        "UTC", description="Zone at whose midnight slices begin. Default: UTC."
    )
    force: bool = Field(False, description="Send the range again, whatever the target has.")
    parallel: int = Field(
        1, ge=1, le=64, description="Slices to send at once. Above 1, they arrive in any order."
    )


@flow_from(
    BackfillForm,
    first=(
        *("scenario", "target_block", "start", "end"),
        *("slice_length", "slice_timezone", "force", "parallel", "max_rate"),
    ),
)
def backfill(form: BackfillForm, watcher: RunWatcher) -> State[Any]:
    """Send the slices of a scenario that the target does not have, each as a child run."""
    run, destination = watcher.run, destination_of(form.target_block)
    grid = Grid(parse_duration(form.slice_length), ZoneInfo(form.slice_timezone))
    until = form.end or iso_time(grid.around(_scheduled_time(watcher))[0])
    rename(run, run_name(form.scenario, destination.name, form.start, until))
    job = tasks.Job(
        partial(stages.load, for_this_run(form, run)),
        destination,
        watcher,
        window=WindowOptions(start=form.start, end=until),
        zone=form.slice_timezone,
    )
    window = tasks.window(tasks.merge(tasks.load(job)), job)
    timeline = window.whole
    if timeline.has_own_origin:
        raise BadInput("--scenario: messages that count from the start of play have no days.")
    assert window.end is not None
    start = grid.around(timeline.first)[0] if window.start is None else window.start
    record = record_of(timeline.catalogue.scenario, destination.target.address)
    delivered = [] if form.force else record.slices()
    plan = missing_slices(timeline, delivered, min(start, window.end), window.end, grid)
    log.info("%s to send. The record is in %s-*.", counted(len(plan), "slice"), record.name)
    # A forced run resumes only what it began itself.
    lineage = [record.name, form.key, form.force and str(run.id)]
    children = [_child(form, timeline, piece, destination.name, lineage) for piece in plan]
    _send(children, record, Children(watcher, form.parallel), ProgressBar(run))
    return _conclude(children, watcher, destination.target.address, len(window.timeline))


def record_of(scenario: str, target: str) -> Record:
    return Record(
        scenario,
        target,
        lambda name: retry_api(lambda client: read_variable(client, name)),
        lambda name, page: retry_api(lambda client: write_variable(client, name, page)),
    )


def _scheduled_time(watcher: RunWatcher) -> int:
    """It stays the same when the run starts late, or is retried."""
    assert watcher.run.expected_start_time
    return int(watcher.run.expected_start_time.timestamp()) * SECOND


def _child(
    form: BackfillForm, timeline: Timeline, piece: Slice, target: str, lineage: object
) -> Child:
    events = timeline.between(piece.start, piece.end).only(piece.digests)
    files = sorted({run.file for run in events.runs})
    start, end = iso_time(piece.start), iso_time(piece.end)
    shared = SliceForm.model_fields.keys() - {"rejects"}
    parameters = form.model_dump(mode="json", include=shared, exclude_unset=True) | {
        "start": start,
        "end": end,
        "missing": sorted(piece.digests),
        "files": files if len(files) <= _MOST_NAMED_FILES else [],
        "mark": mark_of(piece.digests),
        "checkpoint": f"slice-{mark_of([lineage, start, end, events.fingerprint])}",
    }
    return Child(piece, len(events), run_name(form.scenario, target, start, end), parameters)


def _send(children: list[Child], record: Record, runner: Children, bar: ProgressBar) -> None:
    with runner:
        for ended, child in enumerate(runner.run(children), 1):
            log.info("%s: %s. %s", child.slice, child.state, child.message)
            if child.is_sent:
                record.add(child.slice)
                forget_checkpoint(child.parameters["checkpoint"])
            bar.show(ended / len(children), f"{ended:,} of {counted(len(children), 'slice')}")


def _conclude(children: list[Child], watcher: RunWatcher, target: str, in_range: int) -> State[Any]:
    sent = [child for child in children if child.is_sent]
    left = [child for child in children if not child.is_sent]
    events = counted(sum(child.events for child in sent), "event")
    headline = f"Sent {events} in {counted(len(sent), 'slice')} to {target}."
    if not children:
        headline = f"Nothing to send: {target} has the {counted(in_range, 'event')} of the range."
    if left:
        headline += f" Still to send: {counted(len(left), 'slice')}."
    rows = [(child.slice, child.events, child.state, child.message) for child in [*left, *sent]]
    page = table(["Slice", "Events", "State", "Message"], rows) if rows else ""
    leave_page(watcher.run, "backfill-report", headline, page)
    if not left:
        return Completed(message=headline)
    cause = f"{headline} {left[0].slice} is {left[0].state}: {left[0].message}"
    # Neither is for rerun-failed to take up.
    is_final = all(child.state in (BAD_INPUT, "Cancelled") for child in left if child.run_id)
    raise BadInput(cause) if is_final else DeliveryFailed(cause)
