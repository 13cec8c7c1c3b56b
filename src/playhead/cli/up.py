"""`playhead up`."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.core.options import FolderOptions, Options
from playhead.deployments.environment import SERVER_PORT

Port = Annotated[int, Field(ge=1, le=65535)]


class PortOptions(Options):
    port: Port = Field(SERVER_PORT, description="Port of Prefect's server and UI, on 127.0.0.1.")
    console_port: Port = Field(4300, description="Port of the console, on 127.0.0.1.")


@command({"Ports": PortOptions, "Scenarios": FolderOptions})
def up_command(given: CliInput) -> None:
    """Start Prefect, a worker, the deployments and the console, and run until stopped.

    With PREFECT_API_URL set, it installs into that server and starts none.

    Example: playhead up --scenarios-dir recordings
    """
    # PLAYHEAD_PORT is the console's port for `playhead serve`, so only the flag moves Prefect's.
    settings = {name: value for name, value in given.settings.items() if name != "port"}
    ports, folder = CliInput(given.flags, settings).build(PortOptions), given.build(FolderOptions)

    from playhead.deployments.up import run_stack

    with suppress(KeyboardInterrupt):
        run_stack(ports.port, ports.console_port, folder.scenarios_dir, "port" in given.flags)
    say("Stopped.")
