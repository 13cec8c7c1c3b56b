"""A whole column of times at once. It agrees with `TimeFormat.parse`, which it falls back on."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core.columns import BYTES, TEXT, Column, Numbers, joined
from playhead.core.errors import Invalid, Words
from playhead.core.text import EPOCH
from playhead.core.times.time_format import (
    EARLIEST,
    LATEST,
    PLAUSIBLE_NUMBERS,
    SECOND,
    TICKS_2000_TO_2100,
    UNITS,
    TimeFormat,
    nanoseconds_of,
)

Reasons: TypeAlias = dict[int, tuple[Words, ...]]  # by row

# YYYYMMDDHH, and YYMMDDHHMM from 2020 on. As epoch seconds, both would lie after 2031.
_DAY_AND_HOUR = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-4])"
_DATE_DIGITS = re.compile(rf"^(?:(?:19[7-9]|20\d)\d{_DAY_AND_HOUR}|[23]\d{_DAY_AND_HOUR}[0-5]\d)$")
_MINUTE, _DAY = 60 * SECOND, 86_400 * SECOND


def parse_times(texts: Column, spelling: TimeFormat) -> tuple[Numbers, Reasons]:
    """Nanoseconds since 1970 for each text, and the reason for each row that has none."""
    for shortcut in _shortcuts(spelling):
        with suppress(ValueError):
            shortcut(texts[:1], spelling)  # a cast that fails on every row is slow
            times = shortcut(texts, spelling)
            if times.min() >= EARLIEST and times.max() < LATEST:
                return times, {}
    return _one_by_one(texts, spelling)


def has_other_format(texts: Column) -> bool:
    """Whether all the numbers among them could be the digits of a date, or all be .NET's ticks."""
    if not len(numbers := texts.filter(pc.ascii_is_decimal(texts))):
        return False
    if len(first := numbers[0].as_py()) == 18:
        bounds = pc.min_max(numbers).values()
        return all(int(it.as_py()) in TICKS_2000_TO_2100 for it in bounds)
    return bool(
        _DATE_DIGITS.match(first)
        and pc.all(pc.match_substring_regex(numbers, _DATE_DIGITS.pattern)).as_py()
    )


def repeats_of(texts: Column, times: Numbers, spelling: TimeFormat) -> Numbers:
    """For each local time that clocks showed twice, how much later the second was. Else 0."""
    repeats = np.zeros(len(times), np.int64)
    if spelling.zone == "UTC":
        return repeats
    zone, days = ZoneInfo(spelling.zone), times // _DAY

    def offset(day: int) -> timedelta | None:
        return (EPOCH + timedelta(day)).astimezone(zone).utcoffset()

    changing = [day for day in np.unique(days).tolist() if offset(day) != offset(day + 2)]
    if len(rows := np.flatnonzero(np.isin(days, changing))):
        later, _ = parse_times(texts.take(rows), replace(spelling, fold=1))
        repeats[rows] = np.maximum(later - times[rows], 0)
    return repeats


def _shortcuts(spelling: TimeFormat) -> list[Callable[[Column, TimeFormat], Numbers]]:
    if not spelling.format:
        return [_with_zone, _whole_numbers, _without_zone, _decimals, _year_last, _by_minute]
    if spelling.format in UNITS:
        return [_whole_numbers, _decimals]
    return [_by_minute] if re.search(r"%M:%S(?:[.,]%f|(?![.,]))", spelling.format) else []


def _integers(column: Column) -> Numbers:
    integers: Numbers = column.cast(pa.int64()).to_numpy()
    return integers


def _with_zone(texts: Column, _: TimeFormat) -> Numbers:
    return _integers(texts.cast(pa.timestamp("ns", "UTC")))


def _without_zone(texts: Column, spelling: TimeFormat) -> Numbers:
    local = _integers(texts.cast(pa.timestamp("ns")))
    if spelling.zone == "UTC":
        return local
    minutes, rows = np.unique(local // _MINUTE, return_inverse=True)
    start = EPOCH.replace(tzinfo=ZoneInfo(spelling.zone))
    moments = (start + timedelta(minutes=minute) for minute in minutes.tolist())
    instants = [nanoseconds_of(moment.replace(fold=spelling.fold)) for moment in moments]
    times: Numbers = np.array(instants)[rows] + local % _MINUTE
    return times


def _year_last(texts: Column, spelling: TimeFormat) -> Numbers:
    if spelling.day_first is None:
        raise ValueError
    iso = r"\3-\2-\1" if spelling.day_first else r"\3-\1-\2"
    pattern = r"^(\d\d)[-/.](\d\d)[-/.](\d{4})"
    return _without_zone(pc.replace_substring_regex(texts, pattern, iso), spelling)


def _by_minute(texts: Column, spelling: TimeFormat) -> Numbers:
    """Any spelling with a clock: each distinct minute is read once, and its seconds are added."""
    most = 6 if spelling.format else 9
    parts = pc.extract_regex(
        texts,
        r"^(?P<head>(?:[^:]*[^\d:]|[^:]*\d{4}:)?(?:[01]?\d|2[0-3]):\d\d):(?P<second>[0-5]\d)"
        rf"(?:(?P<mark>[.,])(?P<fraction>\d{{1,{most}}}))?(?P<tail>(?:[^\d.,].*)?)$",
    )
    if parts.null_count:
        raise ValueError
    head, second, mark, fraction, tail = (it.view(BYTES) for it in parts.flatten())
    zero = pc.replace_substring_regex(mark, "^.$", r"\00")
    minutes, reasons = _one_by_one(joined(head, b":00", zero, tail).view(TEXT), spelling)
    if reasons:
        raise ValueError
    billionths = _integers(pc.ascii_rpad(fraction.view(TEXT), 9, "0"))
    return np.asarray(minutes + _integers(second.view(TEXT)) * SECOND + billionths)


def _whole_numbers(texts: Column, spelling: TimeFormat) -> Numbers:
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        raise ValueError
    numbers = _integers(texts)
    return _counted(numbers, spelling)[0]


def _decimals(texts: Column, spelling: TimeFormat) -> Numbers:
    parts = pc.extract_regex(texts, r"^(?P<whole>\d{1,18})(?:\.(?P<fraction>\d{1,9})\d*)?$")
    if parts.null_count:
        raise ValueError
    whole = _integers(parts.field("whole"))
    billionths = _integers(pc.ascii_rpad(parts.field("fraction"), 9, "0"))
    times, unit = _counted(whole, spelling)
    return np.asarray(times + billionths * unit // SECOND)


def _counted(numbers: Numbers, spelling: TimeFormat) -> tuple[Numbers, int]:
    """The times, and the unit. Ticks in nanoseconds would pass 64 bits, so the least goes first."""
    least, unit = int(numbers.min()), _unit(numbers, spelling)
    return (numbers - least) * unit + (least * unit + spelling.zero), unit


def _unit(numbers: Numbers, spelling: TimeFormat) -> int:
    least, most = int(numbers.min()), int(numbers.max())
    if spelling.format or spelling.origin is not None:
        unit = UNITS[spelling.format or "epoch_s"]
        if least * unit + spelling.zero >= EARLIEST and most * unit + spelling.zero < LATEST:
            return unit
    else:
        for unit, low, high in PLAUSIBLE_NUMBERS:
            if low <= least and most < high:
                return unit
    raise ValueError


def _one_by_one(texts: Column, spelling: TimeFormat) -> tuple[Numbers, Reasons]:
    distinct = texts.dictionary_encode()
    times = np.zeros(len(distinct.dictionary), np.int64)
    reasons = {}
    for number, text in enumerate(distinct.dictionary.to_pylist()):
        try:
            times[number] = spelling.parse(text)
        except Invalid as error:
            reasons[number] = error.words
    numbers = distinct.indices.to_numpy()
    unread = np.flatnonzero(np.isin(numbers, list(reasons))).tolist()
    return times[numbers], {row: reasons[numbers[row]] for row in unread}
