"""Decides the type of each column that comes as text, from the kinds of cell that it holds."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

import msgspec
import pyarrow as pa

from playhead.core import columns
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.options import StreamSettings
from playhead.read.decisions import Cell, ColumnType, Decisions, Evidence, TypeName
from playhead.read.formats.column_kinds import KINDS, NO_VALUE, READINGS, UNNAMED, json_cells

_Kinds = dict[str, Cell | None]  # a pinned kind has no cell
_COVERED = {
    "text": [*KINDS],
    "point": ["integer", "point or thousands"],
    "comma": ["comma or thousands"],
}


def decide_columns(
    evidence: Iterable[Evidence], options: StreamSettings, pinned: Decisions
) -> Decisions:
    """What was pinned counts as evidence, and is not overturned unless an option says so."""
    merged: dict[str, _Kinds] = {
        name: dict.fromkeys(it.kinds) for name, it in pinned.columns.items()
    }
    for found in evidence:
        for name, cells in found.items():
            kinds = merged.setdefault(name, {})
            kinds |= {kind: cell for kind, cell in cells.items() if not kinds.get(kind)}
    stated = {name: it for name in merged if (it := stated_type(name, options))}
    numeric = {
        name: kinds
        for name, kinds in merged.items()
        if stated.get(name) == "number" or (name not in stated and "text" not in kinds)
    }
    mark = (
        _decimal_mark(numeric, pinned) if options.decimal_mark == "auto" else options.decimal_mark
    )
    types = {
        name: _column_type(name, kinds, mark, stated.get(name)) for name, kinds in merged.items()
    }
    decisions = msgspec.structs.replace(pinned, columns=types, decimal_mark=mark)
    if options.decimal_mark in ("auto", pinned.decimal_mark):
        _refuse_respelling(pinned, decisions, merged, options)
    return decisions


def stated_type(column: str, options: StreamSettings) -> TypeName | None:
    alike = (it for name, it in options.types.items() if name.casefold() == column.casefold())
    return options.types.get(column) or next(alike, None)


def readings_of(decisions: Decisions) -> dict[str, str]:
    """How each column is read: as its type says, or a number by one of `READINGS`."""
    mark = decisions.decimal_mark

    def reading(column: ColumnType) -> str:
        if column.type != "number":
            return column.type
        # Numbers by statement are read in the widest way. So are pinned ones that once were.
        return ("" if column.stated else _reading(column.kinds, mark)) or f"grouped {mark}"

    return {name: reading(column) for name, column in decisions.columns.items()}


def _decimal_mark(numeric: Mapping[str, _Kinds], pinned: Decisions) -> Literal["point", "comma"]:
    seen = {kind for kinds in numeric.values() for kind in kinds}
    if seen & {"point", "grouped point"}:
        return "point"
    if seen & {"comma", "grouped comma"} or pinned.decimal_mark == "comma":
        return "comma"
    for name, kinds in numeric.items():
        mark, other, cell = "comma", "point", kinds.get("comma or thousands")
        # Three decimals in every cell but the whole numbers is how thousands look.
        if not cell and "integer" in kinds and (it := kinds.get("point or thousands")):
            mark, other, cell = "point", "comma", it if it.among_semicolons else None
        if cell:
            raise BadInput(
                f"{cell.text!r} in column {name} may have a decimal {mark} or a thousands "
                "separator. Say which with ",
                Setting("decimal_mark", mark),
                ", or with ",
                Setting("decimal_mark", other),
                " for thousands. They then stay text, unless ",
                Setting("types", in_manifest=True),
                " makes the column a number.",
                place=cell.file,
                line=cell.line,
            )
    return "point"


def _reading(kinds: Collection[str], mark: str) -> str:
    """The one of `READINGS` that takes all these kinds, if any does."""
    if not (present := set(kinds) - NO_VALUE):
        return "number" if "nan" in kinds else ""
    plain = "number" if mark == "point" or present == {"integer"} else "comma"
    # 1.234 or 1,234 is a thousand only where a cell with both marks shows the grouping.
    grouped = [f"grouped {mark}"] if f"grouped {mark}" in present else []
    return next((it for it in ("boolean", plain, *grouped) if present <= READINGS[it]), "")


def _column_type(name: str, kinds: _Kinds, mark: str, stated: TypeName | None) -> ColumnType:
    # A survey does not look for kinds that a wider one covers, so they are left out here too.
    covered = {kind for wider in kinds for kind in _COVERED.get(wider, ())}
    seen = tuple(kind for kind in (*KINDS, "text") if kind in kinds and kind not in covered)
    if stated:
        return ColumnType(stated, seen, stated=True)
    if not seen:
        return ColumnType("unused" if name.startswith(UNNAMED) else "text")
    reading = _reading(seen, mark)
    deciding = [kind for kind in seen if kind not in NO_VALUE] or seen
    type_name: TypeName = "boolean" if reading == "boolean" else "number" if reading else "text"
    return ColumnType(type_name, seen, kinds[deciding[-1]])


def _refuse_respelling(
    pinned: Decisions, today: Decisions, merged: Mapping[str, _Kinds], options: StreamSettings
) -> None:
    before, now = readings_of(pinned), readings_of(today)
    is_other_mark = pinned.decimal_mark != today.decimal_mark
    # A column that turns into text has no say in the decimal mark, so it may be why that changes.
    spoilt = {
        name
        for name, it in pinned.columns.items()
        if it.type == "number" and "text" in merged[name] and not today.columns[name].stated
    }
    for name, column in sorted(pinned.columns.items(), key=lambda it: it[0] not in spoilt):
        is_settled = today.columns[name].stated and not (is_other_mark and now[name] in READINGS)
        if is_settled or _spells_alike(column, before[name], now[name]):
            continue
        kept = "text" if column.type == "unused" else column.type
        remedy: list[Words]
        if is_other_mark and name not in spoilt:
            telling = (today.decimal_mark, f"grouped {today.decimal_mark}")
            numeric = [kinds for kinds in merged.values() if "text" not in kinds]
            cells = [kinds.get(kind) for kinds in numeric for kind in telling]
            remedy = [Setting("decimal_mark", pinned.decimal_mark), "."]
        else:
            cells = [merged[name].get(it) for it in ("text", *KINDS) if it not in column.kinds]
            types = (f"{_yaml(key)}: {it}" for key, it in {**options.types, name: kept}.items())
            remedy = [Setting("types", f"{{{', '.join(types)}}}", in_manifest=True), "."]
            remedy += [f" A cell that is no {kept} is then a bad record."] * (kept != "text")
        cell = next(filter(None, cells), Cell(""))
        raise BadInput(
            repr(cell.text) if cell.file else "Its cells",
            f" would change how column {name} is written, also in the events that were already "
            f"delivered with it as {kept}. To go on, state ",
            *remedy,
            place=cell.file,
            line=cell.line,
        )


def _spells_alike(column: ColumnType, one: str, other: str) -> bool:
    """Whether two readings write the kinds of cell that a column holds in the same way."""
    if one == other or column.type in ("json", "unused"):
        return one == other
    samples = pa.array([KINDS[it][1] if it in KINDS else it for it in column.kinds], columns.TEXT)
    return bool(json_cells(samples, one) == json_cells(samples, other))


def _yaml(name: str) -> str:
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
