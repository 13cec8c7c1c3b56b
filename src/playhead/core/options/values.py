"""The options that say how a record's time, key and values are read."""

import re
from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from playhead.core.options.base import Moment, Options, Zone
from playhead.core.text import shortened
from playhead.core.times.time_format import DAY_ORDERS, UNITS

_NAMED_FORMATS = (*DAY_ORDERS, *UNITS)


def _time_format(pattern: str) -> str:
    if not pattern or pattern in _NAMED_FORMATS:
        return pattern
    if "%p" in pattern and "%H" in pattern:
        raise ValueError("with %H, strptime ignores AM and PM. Write the hour as %I")
    if re.search("%[Yy]", pattern) and "%d" in pattern and not re.search("%[mbB]", pattern):
        raise ValueError("it has a year and a day, but no month. The month is %m, the minute %M")
    try:
        sample = datetime(2025, 11, 24, tzinfo=ZoneInfo("UTC"))
        if "%" in pattern and datetime.strptime(sample.strftime(pattern), pattern):  # noqa: DTZ007
            return pattern
    except (ValueError, re.error):
        pass
    raise ValueError(
        f"{shortened(pattern)!r} is neither a strptime pattern, like '%d.%m.%Y %H:%M', "
        f"nor one of {', '.join(_NAMED_FORMATS)}"
    )


class ValueOptions(Options):
    time_field: str = Field(
        "",
        description="Field that holds the event time, as a dotted path. Date+Time joins two "
        "fields, and a|b takes the first that is present. "
        "Default: the first present of timestamp, processingTimestamp, ts_epoch_ms.",
    )
    time_format: Annotated[str, AfterValidator(_time_format)] = Field(
        "", description=f"A strptime pattern, or one of {', '.join(_NAMED_FORMATS)}."
    )
    timezone: Zone = Field(
        "", description="Zone of times that carry none, such as Europe/Helsinki. Default: UTC."
    )
    time_origin: Moment = Field(
        "", description="ISO 8601 time that durations and plain numbers count from."
    )
    key: str = Field(
        "",
        description="Field whose events must stay in order, such as mmsi. "
        "Without it each stream stays in order.",
    )
    decimal_mark: Literal["auto", "point", "comma"] = Field(
        "auto", description="Decimal mark of numbers in CSV files."
    )
    columns: str = Field("", description="Names for a CSV that has no header, like a,b,c.")
    records: str = Field("", description="Field of a JSON document that holds its events' array.")
    payload: str = Field("", description="Field of an envelope that holds the message.")


class ColumnTypes(Options):
    """Only scenario.yaml has these."""

    types: dict[str, Literal["number", "text", "boolean", "json"]] = Field(
        {}, description="The type of a CSV column, where its cells should not decide."
    )
