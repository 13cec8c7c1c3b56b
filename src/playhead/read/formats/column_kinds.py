"""Cells that come as text: what kind each is, and how it is written as JSON."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns, json_text
from playhead.core.columns import Column, Numbers
from playhead.read.formats.arrow_json import json_strings

UNNAMED = "_column"  # and its number, for a column with an empty header

_INTEGER = r"-?(?:0|[1-9][0-9]*)"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_SPACES = " \u00a0\u202f"
_GROUPED_INTEGER = (
    rf"^ *-?[1-9]\d{{0,2}}(?:(?:,\d{{3}}){{2,}}|(?:\.\d{{3}}){{2,}}|(?:[{_SPACES}]\d{{3}})+) *$"
)
_SPREADSHEET_ERRORS = r"#(?:n/a|name\?|(?:div/0|value|ref|num|null|spill|calc)!)"
# A cell is of the first kind that it fits, or else "text". Each has a pattern and a sample.
KINDS = {
    "integer": (_INTEGER, "1"),
    "point or thousands": (r"-?[1-9][0-9]{0,2}\.[0-9]{3}", "2.500"),
    "point": (rf"{_INTEGER}(?:\.[0-9]+)?{_EXPONENT}", "2.5"),
    "comma or thousands": (r"-?[1-9][0-9]{0,2},[0-9]{3}", "2,500"),
    "comma": (rf"{_INTEGER},[0-9]+{_EXPONENT}", "2,5"),
    "grouped point": (r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+\.[0-9]+", "1,002.5"),
    "grouped comma": (rf"-?[1-9][0-9]{{0,2}}(?:[.{_SPACES}][0-9]{{3}})+,[0-9]+", "1.002,5"),
    "boolean": (r"(?i:true|false)", "true"),
    "nan": (r"(?i:[+-]?nan)", "NaN"),
    "missing": (rf"(?i:[+-]?inf(?:inity)?|null|none|na|n/a|\\N|{_SPREADSHEET_ERRORS})", "NA"),
}
NO_VALUE = {"nan", "missing"}
# The ways to read a column other than as text, each with the kinds of cell that it takes.
READINGS = {
    "number": {"integer", "point", "point or thousands"},
    "comma": {"integer", "comma", "comma or thousands"},
    "grouped point": {
        "integer",
        "point",
        "grouped point",
        "point or thousands",
        "comma or thousands",
    },
    "grouped comma": {
        "integer",
        "comma",
        "grouped comma",
        "point or thousands",
        "comma or thousands",
    },
    "boolean": {"boolean"},
}
_RESPELLINGS = {
    "comma": {",": "."},
    "grouped point": {",": ""},
    "grouped comma": {**dict.fromkeys(f".{_SPACES}", ""), ",": "."},
}
_SEPARATOR = pa.scalar("\0", columns.TEXT)


def kinds_in(cells: Column, known: Collection[str]) -> dict[str, int]:
    """The kinds of cell that a column holds beside the known ones, each with its first row."""
    found: dict[str, int] = {}
    while "text" not in (allowed := {*known, *found}):
        if not len(others := np.flatnonzero(~_are_of(cells, allowed))):
            break
        example = cells[others[0]].as_py().strip(" ")
        fits = (kind for kind, (pattern, _) in KINDS.items() if re.fullmatch(pattern, example))
        kind = next(fits, "text")
        found["text" if kind in allowed else kind] = int(others[0])
    return found


def cell_pattern(kinds: Iterable[str]) -> str:
    """For a cell that is empty, or of one of the kinds."""
    return f" *(?:{'|'.join(KINDS[kind][0] for kind in sorted(kinds))}|) *"


def _are_of(cells: Column, kinds: Collection[str]) -> Numbers:
    if not kinds:
        return np.asarray(columns.sizes_of(pc.ascii_trim(cells, " ")) == 0)
    cell = cell_pattern(kinds)
    if b"\0" not in bytes(columns.data_of(cells)):
        # One search over the joined cells is several times faster than one for each.
        whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(cells)], cells), _SEPARATOR)
        if pc.match_substring_regex(whole, rf"\A(?:{cell}\x00)*{cell}\z")[0].as_py():
            return np.ones(len(cells), bool)
    return columns.mask_of(pc.match_substring_regex(cells, rf"\A{cell}\z"))


def are_typed(cells: Column) -> Numbers:
    """Whether each cell is anything but text."""
    return _are_of(cells, KINDS)


def json_cells(cells: Column, reading: str) -> Column:
    """Cells that all suit the reading, as JSON text. An empty cell is null."""
    if reading not in READINGS:
        return json_strings(columns.filled(cells))
    data = np.frombuffer(columns.data_of(cells), np.uint8)
    # Digits, signs and points only: no padding, and no word for a missing value.
    is_bare = len(data) and data.min() >= ord("+") and data.max() <= ord("9")
    if reading == "number" and is_bare and columns.sizes_of(cells).all():
        return cells
    if (data == ord(" ")).any():
        cells = pc.ascii_trim(cells, " ")
    if reading == "boolean":
        cells = pc.ascii_lower(cells)
        return pc.if_else(pc.is_in(cells, pa.array(["true", "false"], columns.TEXT)), cells, "null")
    for mark, respelled in _RESPELLINGS.get(reading, {}).items():
        cells = pc.replace_substring(cells, mark, respelled)
    is_number = columns.last_bytes(cells) - ord("0") < 10
    return cells if is_number.all() else pc.if_else(is_number, cells, "null")


def checked_cells(cells: Column, reading: str) -> tuple[Column, Numbers]:
    """Any cells as JSON, and whether each suits a reading other than text. The rest stay text."""
    if reading == "json":
        values = columns.from_bytes(map(_json_value, cells.view(columns.BYTES).to_pylist()))
        typed, suits = values.view(columns.TEXT), columns.mask_of(values.is_valid())
    else:
        kinds, plain = READINGS[reading] | NO_VALUE, cells
        if not (suits := _are_of(cells, kinds)).all():
            suits = _are_of(plain := plainly(cells), kinds)
        typed = json_cells(plain, reading)
    return typed if suits.all() else pc.if_else(suits, typed, json_cells(cells, "text")), suits


def plainly(cells: Column) -> Column:
    """+5, 007, .5 and 1,234,567 as JSON spells them. They are numbers only where `types` says."""
    cells = pc.replace_substring(cells, "\u2212", "-")
    ungrouped = pc.replace_substring_regex(cells, f"[,.{_SPACES}]", "")
    cells = pc.if_else(pc.match_substring_regex(cells, _GROUPED_INTEGER), ungrouped, cells)
    cells = pc.replace_substring_regex(cells, r"^ *(?:\+|(-))?0*([0-9].*)$", r"\1\2")
    return pc.replace_substring_regex(cells, r"^ *(?:\+|(-))?([.,][0-9]+ *)$", r"\10\2")


def _json_value(cell: bytes) -> bytes | None:
    with suppress(json_text.BadJson):
        if not json_text.is_too_deep(cell):
            return json_text.compact(json_text.checked(cell.strip() or b"null"))
    return None
