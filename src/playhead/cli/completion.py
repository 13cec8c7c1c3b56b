"""`playhead completion`."""

from typing import Literal

from pydantic import Field

from playhead.cli.app import all_commands, show
from playhead.cli.flags import CliInput, command
from playhead.core.options import Options

# As generated, these two complete no file names, and the one for zsh does nothing when sourced.
_LAST_LINES = {
    "bash": "compopt -o default playhead 2>/dev/null || true",
    "zsh": """_playhead() {
  local insert=$compstate[insert]
  _cyclopts_playhead
  (( compstate[nmatches] )) || { compstate[insert]=$insert; _files }
}
compdef _playhead playhead""",
}


class _Shell(Options):
    shell: Literal["bash", "zsh", "fish", "powershell"] = Field("bash", description="Your shell.")


@command({"Shell": _Shell})
def completion_command(given: CliInput) -> None:
    """Print the script with which a shell completes commands and options.

    Example: source <(playhead completion --shell bash)
    """
    shell = given.build(_Shell).shell
    show(f"{all_commands().generate_completion(shell=shell)}\n{_LAST_LINES.get(shell, '')}")
