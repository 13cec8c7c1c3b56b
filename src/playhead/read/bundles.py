"""Reads the many small NDJSON files of a stream as a few large ones, each file being costly."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import xxhash

from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.formats import FORMATS
from playhead.read.storage import Entry
from playhead.tape.files import JoinedFiles
from playhead.tape.format import Piece
from playhead.tape.members import Members

MANY_FILES = 64
SMALL_BYTES, _BUNDLE_BYTES = MEGABYTE, 32 * MEGABYTE
_LONE_BYTES = 8 * MEGABYTE
_FILES_PER_BUNDLE = 512  # on average


class Bundle(DataFile):
    """Files that follow each other by name, and so in the order of events at one instant."""

    def __init__(self, files: Sequence[DataFile]) -> None:
        self.files, first = files, files[0]
        super().__init__(first.folder, Entry(first.name, sum(it.size for it in files)), first.cache)
        self.name, self.format = f"{first.name} or a file after it", first.format

    @cached_property
    def joined(self) -> JoinedFiles:
        return JoinedFiles([(it.local, it.size, b"\n" * bool(it.last_line)) for it in self.files])

    @property
    def opened(self) -> JoinedFiles:
        return self.joined

    @property
    def size(self) -> int:
        return self.joined.starts[-1]

    @property
    def beginning_id(self) -> tuple[object, ...]:
        """It does not grow: with another file, or a file of another size, it is another bundle."""
        return *super().beginning_id, self.joined.starts

    @cached_property
    def settled_stamp(self) -> object:
        stamps = [file.settled_stamp for file in self.files]
        return stamps if all(stamps) else None

    @property
    def is_untouched(self) -> bool:
        return all(file.is_untouched for file in self.files)

    def head(self, size: int) -> bytes:
        return self.files[0].head(size)

    def locate(self, line: int) -> tuple[str, int]:
        return self.members(self.reading.pieces if self.reading else []).locate(line)

    def members(self, pieces: Sequence[Piece]) -> Members:
        return Members(
            [file.name for file in self.files],
            [file.id_stream for file in self.files],
            np.array([line for piece in pieces for line in piece.first_lines]),
        )


def bundled(files: Sequence[DataFile], is_ndjson: Callable[[DataFile], bool]) -> Iterator[DataFile]:
    def format_if_small(file: DataFile) -> str:
        is_plain = file.is_in_place and not file.partitions and not FORMATS[file.format].topics
        return file.format if is_plain and 0 < file.size <= SMALL_BYTES and is_ndjson(file) else ""

    if not are_many_alike(files):
        yield from files
        return
    for is_small, group in groupby(files, format_if_small):
        alike = list(group)
        yield from map(Bundle, divided(alike)) if is_small else alike


def lone_small(files: Sequence[DataFile]) -> list[DataFile]:
    """Of a stream's files, those that may be small NDJSON, where there are too few for a bundle."""
    small = (it for it in files if it.is_in_place and 0 < it.size < _LONE_BYTES)
    return [] if are_many_alike(files) else [it for it in small if FORMATS[it.format].is_ndjson]


def are_many_alike(files: Sequence[DataFile]) -> bool:
    """Files of several kinds are compared one by one, as one may be a copy of another."""
    return len(files) >= MANY_FILES and len({file.extension for file in files}) == 1


def divided(files: Sequence[DataFile]) -> Iterator[Sequence[DataFile]]:
    """Names decide where a bundle ends, so a file more or less leaves the other bundles alone."""
    start = size = 0
    for stop, file in enumerate(files, 1):
        size += file.size
        is_end = xxhash.xxh32_intdigest(file.name.encode()) % _FILES_PER_BUNDLE == 0
        if is_end or size >= _BUNDLE_BYTES or stop == len(files):
            yield files[start:stop]
            start, size = stop, 0
