"""A table per stream, with column types that hold every value in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from playhead.core.stream import Stream
from playhead.kql.kinds import Kind, fragile_fields, kinds_in
from playhead.kql.known import BUNDLED_TABLES, CONTROL_COLUMNS
from playhead.kql.names import column_names, table_name
from playhead.order import Timeline

_TIMES = Kind.TIME | Kind.LOCAL_TIME | Kind.DATE
_WHOLE = Kind.INT | Kind.LONG | Kind.WIDE
_HOLDS = {
    "bool": Kind.BOOL,
    "int": Kind.INT,
    "long": _WHOLE,
    "real": Kind.INT | Kind.LONG | Kind.REAL,
    "datetime": _TIMES | Kind.EMPTY,
    "string": _TIMES | Kind.EMPTY | Kind.TEXT,
}
_NUMBERS = _WHOLE | Kind.REAL | Kind.HUGE


class TableColumn(NamedTuple):
    name: str
    type: str
    field: str


@dataclass(frozen=True)
class Table:
    stream: str
    columns: list[TableColumn]
    is_messages: bool = False
    has_local_times: bool = False

    @property
    def name(self) -> str:
        return table_name(self.stream)


def tables_of(timeline: Timeline) -> list[Table]:
    return [_table_of(timeline, stream) for stream in timeline.catalogue.streams]


def _table_of(timeline: Timeline, stream: Stream) -> Table:
    kinds = kinds_in(_records(timeline, stream), stream.name)
    # Kusto would take a time with no zone for UTC, and so move it.
    is_local = stream.spelling.zone not in ("", "UTC")
    local = {field for field, kind in kinds.items() if is_local and Kind.LOCAL_TIME in kind}
    kinds |= {field: kinds[field] | Kind.TEXT for field in local}
    dynamic = [field for field, kind in kinds.items() if kind and _type_for(kind) == "dynamic"]
    fragile = fragile_fields(_records(timeline, stream), dynamic, is_local)
    table = table_with(stream, _types(stream, kinds | dict.fromkeys(fragile, Kind.TEXT)))
    return replace(table, has_local_times=bool(local or (is_local and fragile)))


def table_with(stream: Stream, types: Mapping[str, str]) -> Table:
    """`types` has the KQL type of each field. The control columns come last."""
    types = {k: v for k, v in types.items() if k not in CONTROL_COLUMNS} | CONTROL_COLUMNS
    names = column_names(types)
    described = [TableColumn(names[field], kind, field) for field, kind in types.items()]
    return Table(stream.name, described, stream.is_messages)


def _records(timeline: Timeline, stream: Stream) -> Iterator[bytes]:
    for batch in timeline.only([stream.name]).batches():
        yield from batch.objects().to_pylist()


def _types(stream: Stream, kinds: dict[str, Kind]) -> dict[str, str]:
    fixed = BUNDLED_TABLES.get(stream.name, {})
    types = {
        field: fixed[field] if field in fixed and kind in _HOLDS[fixed[field]] else _type_for(kind)
        for field, kind in kinds.items()
    }
    return fixed if types.items() <= fixed.items() else types


def _type_for(kinds: Kind) -> str:
    if not kinds:
        return "dynamic"
    if kinds == Kind.EMPTY:
        return "string"
    # Never `int`: a later recording of the same stream may well outgrow it.
    fitting = (name for name, holds in _HOLDS.items() if kinds in holds and name != "int")
    # Numbers that no numeric type holds keep their digits as text.
    return next(fitting, "string" if kinds in _NUMBERS else "dynamic")
