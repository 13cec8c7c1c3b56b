"""What to try when a record's time is missing or unreadable, worked out from that record."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from playhead.core.errors import Invalid, Setting, Words
from playhead.core.text import iso_time, shortened
from playhead.core.times.patterns import fitting_patterns
from playhead.core.times.time_format import (
    DAY_ORDERS,
    TICKS_2000_TO_2100,
    TimeFormat,
    day_and_month,
    is_clock,
)

_HINTS, _DEPTH = 3, 3
_TIME_WORDS = re.compile(
    r"(?i:time|date|datum|epoch|stamp|tick|created|updated|(^|\.)t$|(^|[_.])(ts|at)($|_))|Ts|At$"
)
_DAY_NUMBER = re.compile(r"[345]\d{4}(?:[.,]\d+)?")  # the years 1982 to 2064
_HAS_CLOCK = re.compile(r"\d:\d\d|\d[T_ ]\d\d[.-]?\d\d|\d{9}")


def likely_times(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The fields whose values read as times, the likeliest first, each with its text.

    Numbers come as text, and must be named like a time. A date joins a time of day beside it.
    """
    texts = {prefix + name: it.strip() for name, it in record.items() if isinstance(it, str)}
    times = {
        name: text
        for name, text in texts.items()
        if (not text.isdigit() or _TIME_WORDS.search(name)) and looks_like_time(text)
    }
    dates = [name for name, text in times.items() if not _HAS_CLOCK.search(text)]
    clocks = [name for name, text in texts.items() if is_clock(text)]
    yield from ((name, text) for name, text in times.items() if name not in dates)
    for date, clock in zip(dates, clocks, strict=False):
        yield f"{date}+{clock}", f"{texts[date]} {texts[clock]}"
    for name, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < _DEPTH:
            yield from likely_times(value, f"{prefix}{name}.")
    yield from ((name, times[name]) for name in dates[len(clocks) :])


def looks_like_time(text: str) -> bool:
    if not re.search(r"\d\d", text):
        return False
    return _reads(text, TimeFormat(day_first=True)) or bool(formats_for(text))


def formats_for(text: str) -> dict[str, str]:
    """The values of `time_format` that would read a text, each with what it then means."""
    if day_and_month(text):
        formats = {name: TimeFormat(day_first=it) for name, it in DAY_ORDERS.items()}
    elif text.isdecimal() and len(text) == 18 and int(text) in TICKS_2000_TO_2100:
        formats = {"dotnet_ticks": TimeFormat("dotnet_ticks")}
    else:
        formats = {pattern: TimeFormat(pattern) for pattern in fitting_patterns(text)}
    return {name: iso_time(it.parse(text))[:10] for name, it in formats.items() if _reads(text, it)}


def format_hints(formats: Mapping[str, str]) -> list[Words]:
    words: list[Words] = []
    for name, day in formats.items():
        words += (
            ", or " if words else " Try ",
            Setting("time_format", name),
            f" if it is on {day}",
        )
    return [*words, "."] if words else []


def hints_for(
    payload: str, field: str = "", text: str = "", *, stated: str = "", in_use: Sequence[str] = ()
) -> list[Words]:
    """`field` is the one whose `text` could not be read, if the record has a time field at all.

    A field that this record lacks must stay in the hint if other records need it. `in_use` are
    those that its neighbours have; the `stated` one may be in other files.
    """
    try:
        record = json.loads(payload, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return []
    if not isinstance(record, dict):
        return []
    if _is_by_column(record):
        return [
            "\nThis JSON is column-oriented: it has a list of values for each field. Write it "
            "with one object for each event, as pandas does with orient='records'."
        ]
    if hints := format_hints(formats_for(text)):
        return hints
    if _DAY_NUMBER.fullmatch(text):
        hints.append(
            "\nIf it is a spreadsheet's count of days, no option reads it: format the column as "
            "a date and time there, and save the file again."
        )
    for name in islice(_arrays_of_events(record), _HINTS):
        hints += (f'\n"{name}" holds records with times: try ', Setting("records", name))
    others = ((name, value) for name, value in likely_times(record) if name != field)
    for name, value in islice(others, _HINTS):
        hints.append(f'\n"{name}" looks like one ({shortened(value)}): try ')
        either = Setting("time_field", f"{stated or '|'.join(in_use)}|{name}")
        if field or not (stated or in_use):
            hints.append(Setting("time_field", name))
        elif in_use:
            hints.append(either)
        else:
            hints += (
                Setting("time_field", name),
                ", or ",
                either,
                f" if other files have {stated}",
            )
    if hints or field:
        return hints
    if empty := next((name for name in in_use if name in record), ""):
        return [f"\nIts {empty} is empty. Fill it in, or remove the record."]
    names = shortened(", ".join(record), 300)
    return ["\nName its field with ", Setting("time_field"), f". It has: {names}"]


def _reads(text: str, spelling: TimeFormat) -> bool:
    with suppress(Invalid):
        spelling.parse(text)
        return True
    return False


def _arrays_of_events(record: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < _DEPTH:
            yield from _arrays_of_events(value, f"{prefix}{name}.")
        first = value[0] if isinstance(value, list) and value else None
        if isinstance(first, dict) and any(likely_times(first)):
            yield prefix + name


def _is_by_column(record: Mapping[str, Any]) -> bool:
    """Whether it is a whole table: lists, or objects by row number, and one of them of times."""
    if {"columns", "data"} <= record.keys() and isinstance(record["data"], list):
        return all(isinstance(row, list) for row in record["data"])
    columns = [
        list(it.values()) if isinstance(it, dict) else it
        for it in record.values()
        if isinstance(it, list) or (isinstance(it, dict) and all(map(str.isdigit, it)))
    ]
    return len(columns) == len(record) and any(
        it and all(isinstance(cell, str) and looks_like_time(cell) for cell in it[:3])
        for it in columns
    )
