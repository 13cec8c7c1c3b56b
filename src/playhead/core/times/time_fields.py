"""Which fields give a record's time: `a|b` is the first that is present, `a+b` the two joined."""

from collections.abc import Iterable

from playhead.core.options.values import ValueOptions
from playhead.core.stream import TIME_FIELDS
from playhead.core.times.instants import parse_instant
from playhead.core.times.time_format import DAY_ORDERS, TimeFormat


def timing_of(options: ValueOptions) -> tuple[tuple[str, ...], TimeFormat]:
    """Where a stream's time is looked for, in order, and how it is read."""
    # A field may really be named like the whole option, and then comes first.
    named = dict.fromkeys(filter(None, [options.time_field, *options.time_field.split("|")]))
    zone, day_first = options.timezone or "UTC", DAY_ORDERS.get(options.time_format)
    origin = (
        parse_instant(options.time_origin, zone, "time_origin") if options.time_origin else None
    )
    pattern = options.time_format if day_first is None else ""
    return tuple(named) or TIME_FIELDS, TimeFormat(pattern, zone, origin, day_first)


def parts_of(time_field: str) -> list[str]:
    """The fields that are joined for it, or none if it names one field."""
    parts = time_field.split("+")
    return parts if len(parts) > 1 and all(parts) and "|" not in time_field else []


def field_names(time_fields: Iterable[str]) -> list[str]:
    """Every field that may be read for the time."""
    return [name for field in time_fields for name in (field, *parts_of(field))]
