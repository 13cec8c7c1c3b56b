"""The types of columns that come as text, decided from every cell of the stream."""

import re
from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column
from playhead.core.errors import BadInput
from playhead.read.files import DataFile
from playhead.read.formats.arrow_json import json_strings

Evidence = dict[str, dict[str, str]]  # column -> kind of cell -> an example

UNNAMED = "_column"  # and its number, for a column with an empty header

_INTEGER = r"-?(?:0|[1-9][0-9]*)"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_MISSING = r"(?i:[+-]?(?:nan|inf|infinity)|null|none|na|n/a|#n/a|\\N)"
# A cell is of the first kind that it fits. 1,234 may be a thousand or one and a bit.
_KINDS = {
    "integer": _INTEGER,
    "point or thousands": r"-?[1-9][0-9]{0,2}\.[0-9]{3}",
    "point": rf"{_INTEGER}(?:\.[0-9]+)?{_EXPONENT}",
    "comma or thousands": r"-?[1-9][0-9]{0,2},[0-9]{3}",
    "comma": rf"{_INTEGER},[0-9]+{_EXPONENT}",
    "grouped point": r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+\.[0-9]+",
    "grouped comma": "-?[1-9][0-9]{0,2}(?:[. \u00a0\u202f][0-9]{3})+,[0-9]+",
    "boolean": r"(?i:true|false)",
    "missing": _MISSING,
    "empty": "",
}
_RESPELLINGS = {
    "comma": {",": "."},
    "grouped point": {",": ""},
    "grouped comma": {**dict.fromkeys(". \u00a0\u202f", ""), ",": "."},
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
    """How each column that is not text is read: "number", "boolean", "unused", or one of
    `_RESPELLINGS` for numbers that JSON spells otherwise.
    """
    merged: Evidence = {}
    for found in evidence:
        for column, kinds in found.items():
            merged[column] = kinds | merged.get(column, {})
    typed = {column: kinds for column, kinds in merged.items() if "text" not in kinds}
    if decimal_mark == "auto":
        decimal_mark = _decimal_mark(typed)
    decided = {column: _decide(column, kinds, decimal_mark) for column, kinds in typed.items()}
    return {column: kind for column, kind in decided.items() if kind}


def _decimal_mark(typed: Evidence) -> str:
    seen = {kind for kinds in typed.values() for kind in kinds}
    if seen & {"point", "grouped point"}:
        return "point"
    if seen & {"comma", "grouped comma"}:
        return "comma"
    for column, kinds in typed.items():
        if example := kinds.get("comma or thousands"):
            raise BadInput(
                f"{example} in column {column} may have a decimal comma or a thousands separator. "
                "Say which with --decimal-mark comma, or with --decimal-mark point to keep it as "
                "text."
            )
    return "point"


def _decide(column: str, kinds: dict[str, str], decimal_mark: str) -> str:
    present = kinds.keys() - {"missing"}
    if not present:
        if not kinds and column.startswith(UNNAMED):
            return "unused"
        return "number" if kinds.get("missing", "").lower().endswith("nan'") else ""
    if present == {"boolean"}:
        return "boolean"
    # 1.234 or 1,234 is a thousand only where a cell with both marks shows the grouping.
    plain = {"integer", decimal_mark, f"{decimal_mark} or thousands"}
    grouped = f"grouped {decimal_mark}"
    if present <= plain:
        return "number" if decimal_mark == "point" or present == {"integer"} else "comma"
    if grouped in present and present <= {
        *plain,
        grouped,
        "point or thousands",
        "comma or thousands",
    }:
        return grouped
    return ""


def json_cells(cells: Column, kind: str | None) -> Column:
    """Cells as JSON text. An empty cell is null."""
    if kind is None:
        return json_strings(pc.if_else(columns.sizes_of(cells) > 0, cells, None))
    cells = pc.ascii_trim(cells, " ")
    if kind == "boolean":
        cells = pc.ascii_lower(cells)
        return pc.if_else(pc.is_in(cells, pa.array(["true", "false"], columns.TEXT)), cells, "null")
    for mark, respelled in _RESPELLINGS.get(kind, {}).items():
        cells = pc.replace_substring(cells, mark, respelled)
    is_number = columns.last_bytes(cells) - ord("0") < 10
    return cells if is_number.all() else pc.if_else(is_number, cells, "null")
