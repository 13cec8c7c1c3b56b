"""Reads the many small CSV files of a stream as a few large ones, each under one header."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
import xxhash

from playhead.core.columns import line_ends
from playhead.core.errors import BadInput
from playhead.read import bundles
from playhead.read.files import DataFile
from playhead.read.formats.csv_header import Header, find_header
from playhead.read.formats.csv_rows import ends_in_begun_number, rows_are_lines
from playhead.read.records import ReadSettings
from playhead.read.storage import Entry
from playhead.tape.members import Members
from playhead.tape.source import FileChanged

_LONE_RETURN = re.compile(rb"\r(?!\n)")


class _Part:
    """The rows of one file, below a header that is known."""

    def __init__(self, file: DataFile, content: bytes, header: Header) -> None:
        self.file, self.header = file, header
        self.lines = line_ends(content) - header.line
        self.digest = xxhash.xxh3_128_hexdigest(content)

    def read(self, *, with_header: bool) -> bytes:
        if xxhash.xxh3_128_hexdigest(content := _content(self.file)) != self.digest:
            raise FileChanged.while_read(self.file.name)
        return content if with_header else content[self.header.end :]


class _BelowHeader(Members, frozen=True):
    above: int  # the lines that each file has before its rows

    def locate(self, place: int) -> tuple[str, int]:
        name, line = super().locate(place)
        return name, line + self.above


class CsvBundle(DataFile):
    """Files that follow each other by name, and begin with the same bytes down to their header."""

    def __init__(self, parts: Sequence[_Part]) -> None:
        self._parts, self.files = parts, [part.file for part in parts]
        first, above = self.files[0], parts[0].header.line
        entry = Entry(first.name, sum(file.size for file in self.files))
        super().__init__(first.folder, entry, first.cache)
        self.format, self.local = first.format, ""
        self._digest = xxhash.xxh3_128_hexdigest("".join(it.digest for it in parts).encode())
        self.members = _BelowHeader(
            [file.name for file in self.files],
            [file.id_stream for file in self.files],
            np.cumsum([above + 1, *(part.lines for part in parts[:-1])]),
            above,
        )

    @property
    def content_id(self) -> tuple[object, ...]:
        return "bundle", self._digest, *self._kind

    @property
    def path(self) -> Path:
        if not self._unpacked:
            with (copy := self._new_copy()).open("wb") as out:
                out.writelines(it.read(with_header=it is self._parts[0]) for it in self._parts)
            self._unpacked = copy
        return self._unpacked

    def head(self, size: int) -> bytes:
        return self._parts[0].read(with_header=True)[:size]

    def locate(self, line: int) -> tuple[str, int]:
        is_row = line >= self.members.first_lines[0]
        return self.members.locate(line) if is_row else (self.name, line)

    def check_unchanged(self) -> None:
        """Each file was checked as it was copied."""


@contextmanager
def csv_bundled(files: Sequence[DataFile], settings: ReadSettings) -> Iterator[list[DataFile]]:
    """An error in a bundle comes out with the file and the line that it is in."""
    grouped = list(_bundled(files, settings) if bundles.are_many_alike(files) else files)
    by_name = {it.name: it for it in grouped if isinstance(it, CsvBundle)}
    try:
        yield grouped
    except BadInput as error:
        if bundle := by_name.get(error.place):
            error.place, error.line = bundle.locate(error.line)
        raise
    finally:
        for bundle in by_name.values():
            bundle.release()


def _bundled(files: Sequence[DataFile], settings: ReadSettings) -> Iterator[DataFile]:
    parts = {part.file: part for part in _parts(files, settings)}

    def likeness(file: DataFile) -> object:
        return (id(parts[file].header), file.partitions) if file in parts else None

    for is_alike, group in groupby(files, likeness):
        for some in bundles.divided(list(group)):
            yield from [CsvBundle([parts[it] for it in some])] if is_alike and some[1:] else some


def _parts(files: Sequence[DataFile], settings: ReadSettings) -> Iterator[_Part]:
    """Of the files that read the same when their rows follow those of another."""
    header, top = None, b""
    for file in files:
        if not (file.format == "csv" and file.is_in_place and 0 < file.size <= bundles.SMALL_BYTES):
            continue
        content = _content(file)
        if b"\r" in content and _LONE_RETURN.search(content):
            continue
        if not (header and content.startswith(top)):
            found = find_header(file, settings)
            has_rows_below = found and found.line and content[found.end - 1] == ord("\n")
            header = found if found and has_rows_below and found.time_columns else None
            top = content[: header.end] if header else b""
        last_row = content[content.rfind(b"\n", 0, -1) + 1 : -1]
        if not header or (ends_in_begun_number(last_row, header) and file.last_line):
            continue  # a cut number shows only at a file's end
        if rows_are_lines(content.removeprefix(BOM_UTF8), header.separator):
            yield _Part(file, content, header)


def _content(file: DataFile) -> bytes:
    content = file.head(file.size)
    return content if content.endswith(b"\n") else content + b"\n"
