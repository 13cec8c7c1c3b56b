"""The flow `backfill`: sends what a target does not have yet."""

import logging
from collections.abc import Callable
from typing import Any

from prefect.client.schemas.objects import State
from prefect.states import Completed
from pydantic import Field

from playhead import stages, tasks
from playhead.backfill.attempts import Attempt, attempts_of
from playhead.backfill.ledger import Ledger
from playhead.backfill.options import BackfillOptions
from playhead.backfill.plan import Plan, grid_of
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, DeliveryFailed, PlayheadError, Refused
from playhead.core.text import counted, iso_time
from playhead.core.times.time_format import SECOND
from playhead.deployments.api import read_variable, retry_api, write_variable
from playhead.deployments.destinations import BlockChoice, destination_of
from playhead.deployments.run_controls import RunProgress, write_progress
from playhead.deployments.run_names import rename, run_name
from playhead.flows import backfill_report as report
from playhead.flows.backfill_children import Children
from playhead.flows.backfill_slices import SliceSender
from playhead.flows.from_options import flow_from
from playhead.flows.playing import MaskKeyChoice, replay_options
from playhead.read.outputs import refuse_outputs_in_scenario
from playhead.read.scenarios import find_scenario
from playhead.targets import Target
from playhead.tasks.artifacts import leave_page
from playhead.tasks.run_watcher import RunWatcher
from playhead.verify import refuse_unreadable

log = logging.getLogger("playhead")


class BackfillForm(MaskKeyChoice, BackfillOptions):
    target_block: BlockChoice = Field(description="Where the events go.")


@flow_from(BackfillForm, first=("scenario", "target_block", "start", "end", "dry_run", "verify"))
def backfill(form: BackfillForm, watcher: RunWatcher) -> State[Any]:
    """Send the slices of a scenario that the target does not have, as child runs."""
    run, destination = watcher.run, destination_of(form.target_block)
    assert run.expected_start_time  # it stays the same when the run starts late, or is retried
    scheduled = int(run.expected_start_time.timestamp()) * SECOND
    until = form.end or iso_time(grid_of(form).around(scheduled)[0])
    rename(run, run_name(form.scenario, destination.name, form.start, until))
    options, target = replay_options(form, run, end=until, prime=False), destination.target
    refuse_outputs_in_scenario(options, target.written_files())
    if form.verify:
        refuse_unreadable(target)
    scenario = find_scenario(options.scenario, options.scenarios_dir, destination.sign_in)
    ledger = _ledger_of(scenario.id, target)
    pinned = ledger.pinned(form.force)

    def load(sign_in: SignIn, on_events: Callable[[int], None]) -> stages.Loaded:
        return stages.load(options, sign_in, on_events, decisions=pinned, growing=True)

    loaded = tasks.load(job := tasks.Job(load, destination, watcher))
    plan = Plan(stages.window(tasks.merge(loaded), zone=form.slice_timezone), ledger, form)
    log.info("%s to send. The record is in %s-*.", counted(len(plan.to_send), "slice"), ledger.name)
    standings, attempts = plan.standings(), None
    if not form.dry_run:
        ledger.keep_decisions(loaded.decisions)
        ledger.add(plan.migrated())
        if attempts := attempts_of(plan, form):
            sender = SliceSender(plan, ledger, form, job)
            Children(scenario.id, sender, job).run(attempts, form.parallel)
    headline = report.headline(plan, standings, attempts, target.address)
    notes = report.remarks(plan, standings, loaded.unfinished, holds_back=not form.end)
    leave_page(run, "backfill-report", headline, report.page(notes, standings, attempts or []))
    lines = [*(report.listed(standings) if form.dry_run else ()), headline, *notes]
    progress = RunProgress(target=destination.name, report="\n".join(lines))
    retry_api(lambda client: write_progress(client, run.id, progress))
    if left := [attempt for attempt in attempts or [] if not attempt.is_delivered]:
        raise _failure(headline, left)
    return Completed(message=" ".join([headline, *notes]))


def _ledger_of(scenario: str, target: Target) -> Ledger:
    return Ledger(
        scenario,
        target,
        lambda name: retry_api(lambda client: read_variable(client, name)),
        lambda name, page: retry_api(lambda client: write_variable(client, name, page)),
    )


def _failure(headline: str, left: list[Attempt]) -> PlayheadError:
    """Only a `DeliveryFailed` that is no refusal is for rerun-failed to take up."""
    first, errors = left[0], [it.error for it in left if it.error]
    cause = [": ", *first.error.message] if first.error else ["."]
    words = f"{headline} {first.slice} is {first.state}", *cause
    if all(isinstance(error, BadInput) for error in errors):
        return BadInput(*words)
    is_final = all(isinstance(error, BadInput | Refused) for error in errors)
    return Refused(*words) if is_final else DeliveryFailed(*words)
