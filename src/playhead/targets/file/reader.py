"""Reads a file back, as one partition whose offsets are bytes."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path

from playhead.core.errors import Refused
from playhead.core.limits import MEGABYTE
from playhead.targets.reader import Extent, Fetched, Partition, Reader


class FileReader(Reader):
    def __init__(self, path: Path) -> None:
        self._path, self._partition = path, Partition("", "0")
        if not path.is_file():
            raise Refused(f"there is no file at {path}.", option="output")
        try:
            self._file = path.open("rb")
        except OSError as error:
            raise Refused(f"{path} cannot be read: {error.strerror}.", option="output") from None

    def extents(self) -> dict[Partition, Extent]:
        return {self._partition: Extent(0, self._path.stat().st_size)}

    def offsets_at(self, time: int) -> dict[Partition, int]:
        """Lines have no time of arrival, so none can be ruled out."""
        return {}

    def read(
        self, start: Mapping[Partition, int], stop: Mapping[Partition, int] | None = None
    ) -> Iterator[Fetched]:
        offset = self._file.seek(start[self._partition])
        while (stop is None or offset < stop[self._partition]) and (
            lines := self._file.readlines(MEGABYTE)
        ):
            *offsets, offset = accumulate(map(len, lines), initial=offset)
            blanks, payloads = [None] * len(lines), [it.removesuffix(b"\n") for it in lines]
            yield Fetched(self._partition, offsets, [0] * len(lines), blanks, payloads, blanks)

    def close(self) -> None:
        self._file.close()
