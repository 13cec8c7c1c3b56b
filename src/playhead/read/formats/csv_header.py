"""Finds a CSV file's header, below any title, and the separator that goes with it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from playhead.core.errors import BadInput, Setting
from playhead.core.json_text import NOT_UTF8
from playhead.core.limits import MEGABYTE
from playhead.core.times.time_fields import field_names, parts_of
from playhead.read.files import DataFile
from playhead.read.formats.column_kinds import UNNAMED
from playhead.read.records import ReadSettings
from playhead.read.time_hints import likely_times, looks_like_time

SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int  # 0 for names that an option gave
    end: int  # the byte at which the rows begin
    is_padded: bool  # a space follows each separator
    time_columns: list[int]

    @cached_property
    def columns(self) -> list[str]:
        """The names, with one made up for each that is empty."""
        return [name or f"{UNNAMED}{number}" for number, name in enumerate(self.names, 1)]


class _Row(NamedTuple):
    line: int  # its last
    separator: str
    cells: list[str]

    @property
    def shape(self) -> tuple[str, int]:
        return self.separator, len(self.cells)

    @property
    def is_data(self) -> bool:
        cells = list(filter(None, self.cells))
        return all(map(_NUMBER.fullmatch, cells)) or any(map(looks_like_time, cells))


def find_header(file: DataFile, settings: ReadSettings) -> Header | None:
    """None for a file with nothing in it."""
    head = [line[0] for line in islice(_LINE.finditer(file.head(MEGABYTE)), _HEADER_WITHIN_LINES)]
    if head and b"\0" in head[0]:
        raise BadInput(f"{NOT_UTF8}.", place=file.name)
    lines = [line.decode("utf-8-sig", "replace") for line in head]
    text = "".join(lines)
    separators = [it for it in SEPARATORS if it in text] or [","]
    rows = [row for it in separators for row in rows_of(lines, it) if any(row.cells)]
    if not rows:
        return None
    names = field_names(settings.stream.time_fields)
    wanted = {name.casefold() for name in names if not looks_like_time(name)}
    shapes = Counter(row.shape for row in rows)

    def time_columns(cells: Sequence[str]) -> list[int]:
        return [number for number, cell in enumerate(cells) if cell.casefold() in wanted]

    def likelihood(row: _Row) -> tuple[bool, bool, int, int]:
        """A header names the time field, and is as wide as the rows."""
        names_time = not wanted.isdisjoint(map(str.casefold, row.cells))
        return names_time, len(row.cells) > 1, shapes[row.shape], len(row.cells)

    best = max(likelihoods := list(map(likelihood, rows)))
    likely = [row for row, it in zip(rows, likelihoods, strict=True) if it == best]
    given = [name.strip() for name in next(csv.reader([settings.options.columns]))]
    if best[0] and not (given and len(given) == best[3] and likely[0].line > 1):
        row = likely[0]
        _refuse_events_above(file, [it for it in rows if it.line <= row.line], row, time_columns)
        cells, line = row.cells, row.line
    elif fitting := [row for row in rows if len(row.cells) == len(given)]:
        row, cells, line = max(fitting, key=lambda row: shapes[row.shape]), given, 0
    else:
        row = _row_of_names(file, likely, settings.options.time_field)
        cells, line = row.cells, row.line
    is_padded = lines[row.line - 1].count(f"{row.separator} ") == len(cells) - 1 > 0
    end = sum(map(len, head[:line]))
    header = Header(cells, row.separator, line, end, is_padded, time_columns(cells))
    if twice := [name for name, count in Counter(header.columns).items() if count > 1]:
        raise BadInput(
            f"two columns are named {twice[0]!r}. Rename one.", place=file.name, line=line
        )
    return header


def rows_of(lines: list[str], separator: str) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            yield _Row(reader.line_num, separator, list(map(str.strip, cells)))


def _refuse_events_above(
    file: DataFile, rows: list[_Row], header: _Row, time_columns: Callable[[list[str]], list[int]]
) -> None:
    """What stands above the header is passed over, so it must not be the rows of any table."""
    slots = {row.shape: found[0] for row in rows if (found := time_columns(row.cells))}
    for row in rows:
        is_full = row.shape in slots and sum(map(bool, row.cells)) > len(row.cells) / 2
        if is_full and looks_like_time(row.cells[slots[row.shape]]):
            raise BadInput(
                f"this row looks like an event, but the header is below it, on line {header.line}. "
                "Move the header to the top, or put each table in a file of its own.",
                place=file.name,
                line=row.line,
            )


def _row_of_names(file: DataFile, rows: list[_Row], time_field: str) -> _Row:
    """The header of a table whose time field is not known yet."""
    first = next((row for row in rows if row.is_data), None)
    names = [
        row
        for row in rows
        if not row.is_data
        and (not first or row.line < first.line or not any(map(_NUMBER.fullmatch, row.cells)))
    ]
    if names:
        # A title may be padded to the width of the table, but it fills few cells.
        filled = (row for row in names if 2 * sum(map(bool, row.cells)) > len(row.cells))
        # Comments, such as InfluxDB's annotations, fill them all.
        return min(filled, key=lambda row: row.cells[0].startswith("#"), default=names[-1])
    raise BadInput(
        "has no header: its first row holds values. Name its columns, as with ",
        Setting("columns", ",".join(_names_for(rows[0].cells, time_field))),
        ".",
        place=file.name,
        line=rows[0].line,
    )


def _names_for(cells: list[str], time_field: str) -> list[str]:
    names = [f"column{number}" for number in range(1, len(cells) + 1)]
    # Named like times, so that a number counts as one too.
    found = next(likely_times({f"{number} time": it for number, it in enumerate(cells)}), ("", ""))
    slots = [int(number) for number in re.findall(r"\d+", found[0])]
    chosen = time_field.partition("|")[0] if not looks_like_time(time_field) else ""
    wanted = (parts_of(chosen) or ["date", "time"]) if len(slots) > 1 else [chosen or "timestamp"]
    for slot, name in zip(slots, wanted, strict=False):
        names[slot] = name
    return names
