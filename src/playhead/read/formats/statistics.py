"""The event times that a table file can hold, by the least and greatest value of its columns."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import pyarrow as pa
from pyarrow import types

from playhead.core.columns import Column
from playhead.core.errors import Explained
from playhead.core.times.time_format import SECOND
from playhead.edit.fields import column_named
from playhead.read.files import DataFile
from playhead.read.formats.arrow_json import plain_texts
from playhead.read.records import ReadSettings

TimeRange: TypeAlias = tuple[int, int]
# A column's least and greatest value, if they are known and it has no null.
Extremes: TypeAlias = Callable[[str], Column | None]

_HOUR = 3600 * SECOND
_ISO_DAYS = re.compile(r"((\d{4})-\d\d-\d\d)[T ].*\0(\2-\d\d-\d\d)[T ].*")


def time_range(
    names: Iterable[str], extremes: Extremes, settings: ReadSettings
) -> TimeRange | None:
    """It may be wider than the truth, and never narrower."""
    names = list(names)
    for field in settings.stream.time_fields:
        if (name := column_named(names, field)) is not None:
            with suppress(ValueError, Explained):
                return _between(extremes(name), settings)
        if name is not None or ("|" not in field and re.search(r"[.+]", field)):
            break
    return None


def _between(values: Column | None, settings: ReadSettings) -> TimeRange | None:
    options, parse = settings.options, settings.stream.spelling.parse
    if values is None or values.null_count or "%" in options.time_format or options.payload:
        return None
    low, high = plain_texts(values).to_pylist()
    if days := not types.is_temporal(values.type) and _ISO_DAYS.fullmatch(f"{low}\0{high}"):
        # Text sorts by its date, but each value may have an offset of its own.
        first, last = (parse(f"{day}T00:00:00Z") for day in (days[1], days[3]))
        return first - 15 * _HOUR, last + 39 * _HOUR
    # The size of an epoch number tells its unit. One that begins like a year may be a date.
    is_epoch = types.is_integer(values.type) and len(low) == len(high) and high[0] == "1"
    if not (is_epoch or types.is_timestamp(values.type) or types.is_date(values.type)):
        return None
    # Local times go back when the clocks do, and a Delta log keeps only milliseconds.
    is_local = options.timezone not in ("", "UTC") and not getattr(values.type, "tz", is_epoch)
    margin = 2 * _HOUR * is_local
    return parse(low) - margin, parse(high) + margin + SECOND // 1000


def parquet_time_range(file: DataFile, settings: ReadSettings) -> TimeRange | None:
    """Only the footer is read. A fault, of whatever store, is left for the reader to report."""
    import pyarrow.parquet

    with suppress(Exception), file.folder.open(file.entry) as stream:
        footer = pyarrow.parquet.read_metadata(stream)
        schema = footer.schema.to_arrow_schema()
        names = [*schema.names, *file.partitions]
        return time_range(names, lambda name: _extremes(footer, schema, name), settings)
    return None


def _extremes(footer: Any, schema: pa.Schema, name: str) -> Column | None:
    paths = [footer.schema.column(number).path for number in range(footer.num_columns)]
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    found = [it.column(paths.index(name)).statistics for it in groups if it.num_rows]
    if not all(it is not None and it.has_min_max and it.null_count == 0 for it in found):
        return None
    raw = [min(it.min_raw for it in found), max(it.max_raw for it in found)]
    kind = schema.field(name).type
    if types.is_timestamp(kind):
        # The footer's numbers are in the unit that the file has, not in the writer's own.
        unit = re.search(r"timeUnit=(mil|mic|nan)", str(found[0].logical_type))
        if unit is None:
            return None
        kind = pa.timestamp({"mil": "ms", "mic": "us", "nan": "ns"}[unit[1]], kind.tz)
    return pa.array(raw, kind)
