"""Where a replay can go. A new target is one module and one line here."""

from playhead.targets.base import Target
from playhead.targets.file import FileTarget
from playhead.targets.stdout import StdoutTarget

__all__ = ["TARGETS", "Target"]

TARGETS: dict[str, type[Target]] = {
    "stdout": StdoutTarget,
    "file": FileTarget,
}
