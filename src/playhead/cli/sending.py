"""The send stage as the terminal sees it: progress, a summary, and how to resume."""

from typing import TYPE_CHECKING

from pydantic import Field

from playhead.cli.flags import CliInput
from playhead.cli.progress import Progress
from playhead.core.errors import DeliveryFailed
from playhead.core.options import RetryOptions
from playhead.targets import Target
from playhead.targets.stdout.target import StdoutTarget

if TYPE_CHECKING:
    from playhead.core.credentials import SignIn
    from playhead.order.schedule import Schedule
    from playhead.play.report import Report


class DeliveryOptions(RetryOptions):
    checkpoint: str = Field("", description="File to save the position in, and to resume from.")


def send_and_show(
    schedule: "Schedule", target: Target, sign_in: "SignIn", given: CliInput, *, quiet: bool = False
) -> "Report":
    from playhead.play.checkpoint import CheckpointFile
    from playhead.stages import send

    options = given.build(DeliveryOptions)
    store = CheckpointFile(options.checkpoint) if options.checkpoint else None
    progress = Progress(events_on_stdout=isinstance(target, StdoutTarget), quiet=quiet)
    try:
        return send(
            schedule, target, sign_in=sign_in, store=store, retry=options, watch=progress.sending
        )
    except (DeliveryFailed, KeyboardInterrupt) as stop:
        if progress.playback and progress.playback.report:
            stop.add_note(str(progress.playback.report))
        stop.add_note(
            f"To resume, run the same command again: {store} has the position."
            if store
            else "Running it again starts over. With --checkpoint FILE, a replay resumes."
        )
        raise
