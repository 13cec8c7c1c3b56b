"""`playhead demo`."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from playhead.cli.app import say, show
from playhead.cli.flags import CliInput, command
from playhead.deployments.environment import local_api, point_at_prefect

if TYPE_CHECKING:
    from prefect.client.schemas.objects import State

_PLAY = {"scenario": "01-ais-dark-near-cable", "end": "+30m", "speed": 600, "verify": True}
_BARE_SERVER = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
}


@command({})
def demo_command(given: CliInput) -> int:
    """Run a Prefect flow that sends a bundled scenario and reads it back. It needs no account.

    Its Prefect server is temporary. For one that stays, with its UI, use `playhead up`.

    Example: playhead demo
    """
    with TemporaryDirectory(prefix="playhead-demo-", ignore_cleanup_errors=True) as folder:
        output = Path(folder, "events.ndjson")
        state, verified = _run_flow(folder, output)
        if not state.is_completed():
            say(f"The flow run ended {state.name}: {state.message}")
            return 1
        events, report = output.read_text(encoding="utf-8").splitlines(), state.result()
    say("\nThe first event of each stream, as it was delivered:")
    for stream in report.streams:
        show(next((line for line in events if f'"_stream":"{stream}"' in line), ""))
    say(f"\n{report}\n{verified}\n\nThe flow run ended {state.name}.")
    say("Next: `playhead up` starts Prefect's UI and the console.")
    return 0


def _run_flow(folder: str, output: Path) -> "tuple[State[Any], str]":
    """Its final state, and what reading the target back has shown."""
    from playhead.deployments.stack import answers, free_port, server_service

    # The demo touches no server and no database of the user's.
    for name in [name for name in os.environ if name.upper().startswith("PREFECT_")]:
        del os.environ[name]
    os.environ["PREFECT_HOME"] = folder
    point_at_prefect(local_api(port := free_port()))
    say("Starting a temporary Prefect server.")
    with server_service(port, _BARE_SERVER) as server:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        from playhead.deployments.blocks import FileBlock
        from playhead.deployments.runs import run_status
        from playhead.flows.replay import replay
        from playhead.read.scenarios import BUNDLED

        # This server has no UI to link to.
        logging.getLogger("prefect.flow_runs").addFilter(
            lambda record: not record.getMessage().startswith("View at")
        )
        server.wait_until(lambda: answers(port))
        FileBlock(output=str(output)).save("demo")
        try:
            state: State[Any] = replay(
                **_PLAY, scenarios_dir=str(BUNDLED), target_block="demo", return_state=True
            )
            verified = run_status(str(state.state_details.flow_run_id)).verified
        finally:  # while there is still a server to take them
            APILogWorker.drain_all()
            EventsWorker.drain_all()
    return state, verified.headline if verified else ""
