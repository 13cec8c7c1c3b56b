"""The targets that the server was given. Callers choose one by name."""

from collections.abc import Mapping
from io import FileIO

from playhead.console.errors import NotFound
from playhead.core.errors import DeliveryFailed
from playhead.core.text import listing, shortened
from playhead.targets.base import Opening, Sink, Target
from playhead.targets.file.sink import open_file
from playhead.targets.file.target import FileTarget
from playhead.targets.lines import LineSink


class _SharedFile(FileTarget):
    """Checked once to be new. Every play then appends whole lines to it."""

    def claim(self) -> Target:
        open_file(self._path, self.address, is_resuming=False).close()
        return self

    def open(self, opening: Opening) -> Sink:
        try:
            return LineSink(FileIO(self._path, "a"), self.address)
        except OSError as error:
            raise DeliveryFailed(f"{self.address}: cannot be written: {error.strerror}.") from None


class Targets:
    def __init__(self, given: Mapping[str, Target]) -> None:
        self.by_name = {
            name: _SharedFile(output=it.output).claim() if isinstance(it, FileTarget) else it
            for name, it in given.items()
        }

    def choose(self, name: str) -> Target:
        """With no name, the first."""
        if (target := self.by_name.get(name or next(iter(self.by_name)))) is None:
            raise NotFound(
                f"target: this server has no {shortened(name)!r}. It has: {listing(self.by_name)}."
            )
        return target
