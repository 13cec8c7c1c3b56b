"""The flow `backfill-slice`: one child run of a backfill."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from prefect.client.schemas.objects import State
from pydantic import Field

from playhead import stages
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, PlayheadError
from playhead.core.options import LoadOptions, Options, PaceOptions, RetryOptions, WindowOptions
from playhead.deployments.destinations import Destination, destination_of
from playhead.flows.from_options import flow_from
from playhead.flows.ledger import mark_of
from playhead.flows.playing import TargetChoice, for_this_run, play
from playhead.stages import Loaded
from playhead.targets.file.target import FileTarget
from playhead.tasks import Job
from playhead.tasks.checkpoints import CheckpointInUse
from playhead.tasks.run_watcher import RunWatcher

log = logging.getLogger("playhead")

_WAIT_SECONDS = 10.0


class RateOptions(Options):
    max_rate: float | None = PaceOptions.model_fields["max_rate"]  # type: ignore[assignment]


class SliceForm(RetryOptions, RateOptions, WindowOptions, TargetChoice, LoadOptions):
    files: list[str] = Field([], description="The files that hold this slice's events.")
    missing: list[str] = Field(description="The streams that the target lacks in this slice.")
    mark: str = Field(description="Mark of the events that the backfill found here.")
    checkpoint: str = Field(description="Name under which any run of this slice resumes.")


@flow_from(SliceForm, first=("scenario", "target_block", "start", "end"))
def backfill_slice(form: SliceForm, watcher: RunWatcher) -> State[Any]:
    """Send one slice of a backfill. The backfill starts these runs itself."""
    job = Job(
        partial(_load_as_planned, for_this_run(form, watcher.run)),
        _with_a_file_of_its_own(destination_of(form.target_block), form),
        watcher,
        pace=PaceOptions(max_rate=form.max_rate),
        window=form,
        retry=form,
        checkpoint=form.checkpoint,
    )
    while True:
        try:
            return play(job)
        except CheckpointInUse as taken:
            log.info("%s Waiting for it.", taken)
            watcher.sleep(_WAIT_SECONDS)


def _load_as_planned(form: SliceForm, sign_in: SignIn, on_events: Callable[[int], None]) -> Loaded:
    """Only the slice's own files, unless they read differently without the others."""

    def load(files: set[str] | None) -> Loaded | None:
        loaded = stages.load(form, sign_in, on_events, files)
        loaded.streams = tuple(it for it in loaded.streams if it.name in form.missing)
        digests = stages.window(stages.merge(loaded), form).timeline.digests()
        return loaded if mark_of(digests) == form.mark else None

    with suppress(BadInput):
        if form.files and (loaded := load(set(form.files))):
            return loaded
    if loaded := load(None):
        return loaded
    raise PlayheadError("The slice's events changed after it was planned. Run the backfill again.")


def _with_a_file_of_its_own(destination: Destination, form: SliceForm) -> Destination:
    """A file is never overwritten, so each slice writes one beside the block's."""
    if not isinstance(destination.target, FileTarget):
        return destination
    path, start = Path(destination.target.output), form.start.replace(":", "")
    output = path.with_stem(f"{path.stem}-{start}-{form.checkpoint[-8:]}")
    return replace(destination, target=FileTarget(output=str(output)))
