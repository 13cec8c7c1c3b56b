"""`playhead submit`."""

import time
from typing import TYPE_CHECKING

from pydantic import Field

from playhead.cli.app import INTERRUPTED, say
from playhead.cli.flags import CliInput, command
from playhead.cli.progress import Progress
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.options import (
    LoadOptions,
    PaceOptions,
    ReplayOptions,
    RetryOptions,
    SharedCheckpoint,
    WindowOptions,
)
from playhead.core.text import counted
from playhead.deployments.environment import POOL, point_at_prefect

if TYPE_CHECKING:
    from playhead.deployments.runs import RunStatus

_POLL_SECONDS, _SLOW_START_SECONDS = 0.3, 20.0


class SubmitOptions(RetryOptions, SharedCheckpoint):
    target_block: str = Field(
        "", description="A block saved by `playhead connect`. Default: the worker's stdout."
    )


@command(
    {
        "Scenario": LoadOptions,
        "Window": WindowOptions,
        "Pace": PaceOptions,
        "Delivery": SubmitOptions,
    }
)
def submit_command(given: CliInput) -> int:
    """Start a replay as a flow run, follow it, and exit with its result. Ctrl-C cancels it.

    Example: playhead submit --scenario 01-ais-dark-near-cable --target-block lab --end +90s
    """
    options, delivery = given.build(ReplayOptions), given.build(SubmitOptions)
    point_at_prefect()

    from playhead.deployments import runs
    from playhead.deployments.run_controls import BAD_INPUT

    link = runs.start_replay(options, delivery.target_block, delivery.checkpoint)
    try:
        say(f"Started {link.name}\n  {link.url}")
        status = _follow(link.id)
    except KeyboardInterrupt as interrupt:
        runs.cancel(link.id)
        interrupt.add_note("The run is cancelled. Retry in Prefect's UI goes on from there.")
        raise
    if status.state == "Completed":
        say(f"{status.report}\nThe run is Completed.")
        return 0
    say("\n".join(filter(None, [status.message, status.report, f"The run is {status.state}."])))
    codes = {BAD_INPUT: BadInput.exit_code, "Cancelled": INTERRUPTED}
    return codes.get(status.state, DeliveryFailed.exit_code)


def _follow(run_id: str) -> "RunStatus":
    from playhead.deployments.api import retry_api
    from playhead.deployments.runs import run_status

    progress, warn_at = Progress(), time.monotonic() + _SLOW_START_SECONDS
    while not (status := retry_api(lambda client: run_status(run_id))).is_over:
        if status.state in ("Scheduled", "Late") and time.monotonic() > warn_at:
            say(f"No worker of the pool {POOL} has taken it yet. `playhead up` starts one.")
            warn_at = float("inf")
        progress.tell(f"{status.state}: {counted(status.sent, 'event')} sent")
        time.sleep(_POLL_SECONDS)
    return status
