"""A file of JSON lines. The file itself says how far a replay came, so no line repeats."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec
from pydantic import Field

from playhead.core.credentials import SignIn
from playhead.core.options import Location
from playhead.targets.base import Finding, Framing, Opening, Sink, Target
from playhead.targets.reader import Reader


class FileTarget(Target):
    """One JSON object a line, in a file that is never overwritten."""

    is_remote: ClassVar[bool] = False
    knows_its_events: ClassVar[bool] = True

    output: Annotated[Location, Field(min_length=1)] = Field(
        description="File to write.", json_schema_extra={"format": "path"}
    )

    @property
    def address(self) -> str:
        return f"file {self._path}"

    @property
    def _path(self) -> Path:
        return Path(self.output).expanduser().resolve()

    def written_files(self) -> dict[str, str]:
        return {"output": self.output}

    def shared(self) -> "FileTarget":
        from playhead.targets.file.sink import open_file

        open_file(self._path, self.address, is_resuming=False).close()
        return _SharedFile(output=self.output)

    def for_part(self, label: str) -> "FileTarget":
        """A file is never overwritten, so each part is written beside it."""
        return _PartFile(output=str(self._path.with_stem(f"{self._path.stem}-{label}")))

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.file.sink import open_file

        return open_file(self._path, self.address, opening.is_resuming)

    @property
    def framing(self) -> Framing:
        return Framing()

    def open_reader(self, topics: Sequence[str], sign_in: SignIn) -> Reader:
        from playhead.targets.file.reader import FileReader

        return FileReader(self._path)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.targets.file.check import probe_file

        yield probe_file(self._path)


class _PartFile(FileTarget):
    """Its name stands for its events, so lines that it has already are from an earlier attempt."""

    def open(self, opening: Opening) -> Sink:
        return super().open(msgspec.structs.replace(opening, is_resuming=True))


class _SharedFile(FileTarget):
    """Checked once to be new. Every play then appends whole lines to it."""

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.file.sink import append_to

        return append_to(self._path, self.address)
