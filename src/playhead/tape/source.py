"""Bytes that are left where they lie in a file, and checked when they are read."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import msgspec
import numpy as np

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import PlayheadError
from playhead.tape.checksums import CHECKSUM_BYTES, PAGE_BYTES, page_checksums
from playhead.tape.files import Source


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


class Edited(NamedTuple):
    """Payloads after some edits, and how many bytes at the two ends of each are as they were."""

    payloads: Column
    heads: Numbers
    tails: Numbers

    def take(self, rows: Numbers) -> "Edited":
        taken = self.payloads.take(columns.row_numbers(rows))
        return Edited(taken, self.heads[rows], self.tails[rows])


@dataclass(frozen=True)
class LinesInFile:
    """Stands for a column of lines, which is read only if somebody needs it."""

    file: Source
    name: str
    pages: Pages
    offsets: Numbers  # in the pages
    sizes: Numbers
    edited: Edited | None = None  # what is played in their place

    def __len__(self) -> int:
        return len(self.offsets)

    def take(self, rows: Numbers) -> Self:
        edited = self.edited and self.edited.take(rows)
        return replace(self, offsets=self.offsets[rows], sizes=self.sizes[rows], edited=edited)

    def column(self) -> Column:
        if self.edited:
            return self.edited.payloads
        if not len(self):
            return columns.from_bytes([])
        ends = self.offsets + self.sizes
        pages = self.pages.around(int(self.offsets.min()), int(ends.max()))
        data = np.empty(pages.size, np.uint8)
        if not pages.read_into(data.data, self.file):
            raise FileChanged.while_read(self.name)
        return columns.excerpts(data, self.offsets - (pages.offset - self.pages.offset), self.sizes)


def as_column(payloads: Column | LinesInFile) -> Column:
    return payloads.column() if isinstance(payloads, LinesInFile) else payloads


def with_edits(payloads: Column | LinesInFile, edited: Edited) -> Column | LinesInFile:
    return (
        replace(payloads, edited=edited) if isinstance(payloads, LinesInFile) else edited.payloads
    )
