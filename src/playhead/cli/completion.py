"""`playhead completion`."""

from typing import Literal

from pydantic import Field

from playhead.cli.app import all_commands, show
from playhead.cli.flags import CliInput, command
from playhead.core.options import Options


class _Shell(Options):
    shell: Literal["bash", "zsh", "fish", "powershell"] = Field("bash", description="Your shell.")


@command({"Shell": _Shell})
def completion_command(given: CliInput) -> None:
    """Print the script with which a shell completes commands and options.

    Example: source <(playhead completion --shell bash)
    """
    show(all_commands().generate_completion(shell=given.build(_Shell).shell))
