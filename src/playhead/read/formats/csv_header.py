"""Finds a CSV file's header, below any title, and the separator that goes with it."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from playhead.core.errors import BadInput
from playhead.core.json_text import NOT_UTF8
from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    end: int  # the byte at which the rows begin
    is_padded: bool  # a space follows each separator


def find_header(file: DataFile, time_fields: Sequence[str]) -> Header | None:
    """None for a file with nothing in it."""
    with file.path.open("rb") as stream:
        head = stream.read(MEGABYTE).splitlines(keepends=True)[:_HEADER_WITHIN_LINES]
    if head and b"\0" in head[0]:
        raise BadInput(f"{file.name}: {NOT_UTF8}.")
    lines = [line.decode("utf-8-sig", "replace") for line in head]
    tables = {separator: _rows(lines, separator) for separator in _SEPARATORS}
    rows = [
        (end, separator, cells)
        for separator, table in tables.items()
        for end, cells in table
        if any(cells)
    ]
    if not rows:
        return None
    widths = Counter((separator, len(cells)) for _, separator, cells in rows)

    wanted = {field.casefold() for field in time_fields}

    def likelihood(row: tuple[int, str, list[str]]) -> tuple[bool, bool, int]:
        """A header names the time field, and is as wide as the rows."""
        _, separator, cells = row
        names_time = not wanted.isdisjoint(map(str.casefold, cells))
        return names_time, len(cells) > 1, widths[separator, len(cells)]

    best = max(map(likelihood, rows))
    likely = [row for row in rows if likelihood(row) == best]
    # A title may be padded to the width of the table, but it fills few cells.
    filled = (row for row in likely if best[0] or 2 * sum(map(bool, row[2])) > len(row[2]))
    end, separator, cells = next(filled, likely[0])
    if twice := [name for name, count in Counter(cells).items() if name and count > 1]:
        raise BadInput(f"{file.name}:{end}: two columns are named {twice[0]!r}. Rename one.")
    is_padded = lines[end - 1].count(f"{separator} ") == len(cells) - 1 > 0
    return Header(cells, separator, end, sum(map(len, head[:end])), is_padded)


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each row's last line and its cells."""
    rows = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            rows.append((reader.line_num, [cell.strip() for cell in cells]))  # noqa: PERF401
    return rows
