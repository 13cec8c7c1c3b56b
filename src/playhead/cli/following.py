"""Follows a flow run in the terminal, for the commands that start one."""

import time
from collections.abc import Callable

from prefect.client.schemas.objects import FlowRun

from playhead.cli.app import INTERRUPTED, say
from playhead.cli.progress import Progress
from playhead.core.errors import BadInput, DeliveryFailed, worded
from playhead.core.text import counted
from playhead.deployments import runs
from playhead.deployments.run_controls import BAD_INPUT, error_of, progress_of

_SLOW_START_SECONDS = 20.0
_EXIT_CODES = {"Completed": 0, BAD_INPUT: BadInput.exit_code, "Cancelled": INTERRUPTED}


def _how_far(run: FlowRun) -> str:
    progress = progress_of(run)
    sent = f": {counted(progress.sent, 'event')} sent" if progress.sent else ""
    return f"{run.state_name}{sent}. {progress.error}".removesuffix(". ")


def follow_run(link: runs.RunLink, *, on_report: Callable[[str], None] = say) -> int:
    """Says how it goes and how it ended, and returns the exit code. Ctrl-C cancels the run."""
    progress, warn_at = Progress(), time.monotonic() + _SLOW_START_SECONDS
    try:
        say(f"Started {link.name}\n  {link.url}")
        for run in runs.follow(link.id):
            if run.state_name in ("Scheduled", "Late") and time.monotonic() > warn_at:
                say(
                    f"No worker of the pool {run.work_pool_name} has taken it yet. "
                    "`playhead up` starts one."
                )
                warn_at = float("inf")
            progress.tell(_how_far(run))
    except KeyboardInterrupt as interrupt:
        runs.cancel(link.id)
        interrupt.add_note("The run is cancelled. Retry in Prefect's UI goes on from there.")
        raise
    assert run.state
    result, state = progress_of(run), run.state
    if result.report:
        on_report(result.report)
    if result.verified and result.verified.ok:
        say(result.verified.headline)
    if state.is_failed() and (words := error_of(run)):
        say(worded(words))
    elif state.message and not (result.report and state.name == "Completed"):
        say(state.message)
    say(f"The run is {run.state_name}.")
    return _EXIT_CODES.get(run.state_name or "", DeliveryFailed.exit_code)
