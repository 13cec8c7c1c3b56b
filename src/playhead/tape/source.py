"""Bytes that are left where they lie in a file, and checked when they are read."""

from dataclasses import dataclass, field, replace
from typing import Self

import msgspec
import numpy as np

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import PlayheadError
from playhead.tape.checksums import CHECKSUM_BYTES, PAGE_BYTES, page_checksums
from playhead.tape.files import Source
from playhead.tape.patches import Patches


class FileChanged(PlayheadError):
    """A file no longer holds what was read from it."""

    @classmethod
    def while_read(cls, name: str) -> Self:
        return cls("keeps changing while it is read. Try again once it is written.", place=name)


class Pages(msgspec.Struct, frozen=True, gc=False):
    """A stretch of a file, and the checksum of each page of it."""

    offset: int
    size: int
    checksums: bytes

    def around(self, start: int, stop: int) -> "Pages":
        """The whole pages that hold these bytes of the stretch."""
        first, last = start // PAGE_BYTES, -(-stop // PAGE_BYTES)
        return Pages(
            self.offset + first * PAGE_BYTES,
            min(last * PAGE_BYTES, self.size) - first * PAGE_BYTES,
            self.checksums[first * CHECKSUM_BYTES : last * CHECKSUM_BYTES],
        )

    def read_into(self, view: memoryview, file: Source) -> bool:
        """Whether the file still holds the same bytes."""
        is_there = file.read_into(view, self.offset) == self.size
        return is_there and page_checksums(view) == self.checksums


@dataclass(frozen=True)
class LinesInFile:
    """Stands for a column of lines, which is read only if somebody needs it."""

    file: Source
    name: str
    pages: Pages
    offsets: Numbers  # in the pages
    sizes: Numbers
    patches: Patches = field(default_factory=Patches)

    def __len__(self) -> int:
        return len(self.offsets)

    def take(self, rows: Numbers) -> Self:
        patches = self.patches.take(rows)
        return replace(self, offsets=self.offsets[rows], sizes=self.sizes[rows], patches=patches)

    def played_sizes(self) -> Numbers:
        return self.sizes + self.patches.growth()

    def are_dense(self) -> bool:
        """Whether they follow each other in the file, and fill two thirds of that stretch.

        Reading what a narrow filter has left would mean reading all that lies between.
        """
        ends = self.offsets + self.sizes
        are_in_order = len(self) and (ends[:-1] <= self.offsets[1:]).all()
        return bool(are_in_order and ends[-1] - self.offsets[0] <= 1.5 * self.sizes.sum())

    def column(self) -> Column:
        if not len(self):
            return columns.from_bytes([])
        ends, spare = self.offsets + self.sizes, self.patches.size
        pages = self.pages.around(int(self.offsets.min()), int(ends.max()))
        data = np.empty(spare + pages.size, np.uint8)
        if not pages.read_into(data[spare:].data, self.file):
            raise FileChanged.while_read(self.name)
        offsets = self.offsets + (spare + self.pages.offset - pages.offset)
        return columns.excerpts(data, *self.patches.pieces(data, offsets, self.sizes))


def as_column(payloads: Column | LinesInFile) -> Column:
    return payloads.column() if isinstance(payloads, LinesInFile) else payloads
