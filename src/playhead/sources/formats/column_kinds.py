"""The types of columns that come as text, decided from every cell of the stream."""

import re
from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from playhead import columns
from playhead.columns import Column
from playhead.errors import BadInput
from playhead.sources.files import DataFile
from playhead.sources.formats.arrow_json import json_strings

Evidence = dict[str, dict[str, str]]  # column -> kind of cell -> an example

UNNAMED = "_column"  # and its number, for a column with an empty header

_INTEGER = r"-?(?:0|[1-9][0-9]*)"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_MISSING = r"(?i:[+-]?(?:nan|inf|infinity)|null|none|na|n/a|#n/a|\\N)"
# A cell is of the first kind that it fits. 1,234 may be a thousand or one and a bit.
_KINDS = {
    "integer": _INTEGER,
    "point": rf"{_INTEGER}(?:\.[0-9]+)?{_EXPONENT}",
    "comma or thousands": r"-?[1-9][0-9]{0,2},[0-9]{3}",
    "comma": rf"{_INTEGER},[0-9]+{_EXPONENT}",
    "boolean": r"(?i:true|false)",
    "missing": _MISSING,
    "empty": "",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}
_SEPARATOR = pa.scalar("\0", columns.TEXT)


def kinds_in(cells: Column, known: Mapping[str, str]) -> dict[str, str]:
    """The kinds of cell that a column holds beside the known ones, each with an example."""
    found: dict[str, str] = {}
    if "text" in known or not len(cells):
        return found
    whole = None
    while "text" not in found:
        allowed = {"empty", *known, *found}
        cell = " *(?:" + "|".join(_KINDS[kind] for kind in _KINDS if kind in allowed) + ") *"
        if len(allowed) > 1 and b"\0" not in bytes(columns.data_of(cells)):
            # One search over the joined cells is several times faster than one for each.
            whole = whole or pc.binary_join(
                pa.LargeListArray.from_arrays([0, len(cells)], cells), _SEPARATOR
            )
            if pc.match_substring_regex(whole, rf"\A(?:{cell}\x00)*{cell}\z")[0].as_py():
                break
        others = cells.filter(pc.invert(pc.match_substring_regex(cells, rf"\A{cell}\z")))
        if not len(others):
            break
        example = others[0].as_py()
        fits = (
            kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(example.strip(" "))
        )
        kind = next(fits, "text")
        found["text" if kind in allowed else kind] = example[:60]
    return found


def partition_evidence(file: DataFile) -> Evidence:
    return {
        column: kinds_in(pa.array([value or ""], columns.TEXT), {})
        for column, value in file.partitions.items()
    }


def decide_kinds(evidence: Iterable[Evidence], decimal_mark: str) -> dict[str, str]:
    """Each column that is not text: "number", "comma" (a number with one), "boolean", "unused"."""
    merged: Evidence = {}
    for found in evidence:
        for column, kinds in found.items():
            merged[column] = kinds | merged.get(column, {})
    typed = {column: kinds for column, kinds in merged.items() if "text" not in kinds}
    has_comma = any("comma" in kinds for kinds in typed.values())
    has_point = any("point" in kinds for kinds in typed.values())
    decided = {}
    for column, kinds in typed.items():
        present = kinds.keys() - {"missing"}
        if not kinds and column.startswith(UNNAMED):
            decided[column] = "unused"
        elif present == {"boolean"}:
            decided[column] = "boolean"
        elif present and present <= {"integer", "point"}:
            # Beside decimal commas, 1.234 may be a thousand: as text it stays true either way.
            if "point" not in present or decimal_mark != "comma":
                decided[column] = "number"
        elif present and present <= {"integer", "comma", "comma or thousands"}:
            if decimal_mark == "comma" or (decimal_mark == "auto" and has_comma and not has_point):
                decided[column] = "comma"
            elif decimal_mark == "auto" and not has_point:
                raise BadInput(
                    f"{kinds['comma or thousands']} in column {column} may have a decimal comma or "
                    "a thousands separator. Say which with --decimal-mark comma, or with "
                    "--decimal-mark point to keep it as text."
                )
        elif not present and kinds.get("missing", "").lower().endswith("nan'"):
            decided[column] = "number"
    return decided


def json_cells(cells: Column, kind: str | None) -> Column:
    """Cells as JSON text. An empty cell is null."""
    if kind is None:
        return json_strings(pc.if_else(columns.sizes_of(cells) > 0, cells, None))
    cells = pc.ascii_trim(cells, " ")
    if kind == "boolean":
        cells = pc.ascii_lower(cells)
        return pc.if_else(pc.is_in(cells, pa.array(["true", "false"], columns.TEXT)), cells, "null")
    if kind == "comma":
        cells = pc.replace_substring(cells, ",", ".")
    is_number = columns.last_bytes(cells) - ord("0") < 10
    return cells if is_number.all() else pc.if_else(is_number, cells, "null")
