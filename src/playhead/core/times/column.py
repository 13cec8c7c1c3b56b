"""A whole column of times at once. It agrees with `TimeFormat.parse`, which it falls back on."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core.columns import Column, Numbers
from playhead.core.text import EPOCH
from playhead.core.times.time_format import (
    EARLIEST,
    EPOCH_UNITS,
    LATEST,
    PLAUSIBLE_NUMBERS,
    SECOND,
    TimeFormat,
    nanoseconds_of,
)

_MINUTE = 60 * SECOND


def parse_times(texts: Column, spelling: TimeFormat) -> tuple[Numbers, dict[int, str]]:
    """Nanoseconds since 1970 for each text, and the reason for each row that has none."""
    for shortcut in _shortcuts(spelling):
        with suppress(ValueError):
            shortcut(texts[:1], spelling)  # a cast that fails on every row is slow
            times = shortcut(texts, spelling)
            if times.min() >= EARLIEST and times.max() < LATEST:
                return times, {}
    return _one_by_one(texts, spelling)


def _shortcuts(spelling: TimeFormat) -> list[Callable[[Column, TimeFormat], Numbers]]:
    if not spelling.format:
        return [_with_zone, _whole_numbers, _without_zone, _decimals, _year_last]
    return [_whole_numbers, _decimals] if spelling.format in EPOCH_UNITS else []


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
    instants = [nanoseconds_of(start + timedelta(minutes=minute)) for minute in minutes.tolist()]
    times: Numbers = np.array(instants)[rows] + local % _MINUTE
    return times


def _year_last(texts: Column, spelling: TimeFormat) -> Numbers:
    if spelling.day_first is None:
        raise ValueError
    iso = r"\3-\2-\1" if spelling.day_first else r"\3-\1-\2"
    pattern = r"^(\d\d)[-/.](\d\d)[-/.](\d{4})"
    return _without_zone(pc.replace_substring_regex(texts, pattern, iso), spelling)


def _whole_numbers(texts: Column, spelling: TimeFormat) -> Numbers:
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        raise ValueError
    numbers = _integers(texts)
    return np.asarray(numbers * _unit(numbers, spelling) + (spelling.origin or 0))


def _decimals(texts: Column, spelling: TimeFormat) -> Numbers:
    parts = pc.extract_regex(texts, r"^(?P<whole>\d{1,18})(?:\.(?P<fraction>\d{1,9})\d*)?$")
    if parts.null_count:
        raise ValueError
    whole = _integers(parts.field("whole"))
    billionths = _integers(pc.ascii_rpad(parts.field("fraction"), 9, "0"))
    unit = _unit(whole, spelling)
    return np.asarray(whole * unit + billionths * unit // SECOND + (spelling.origin or 0))


def _unit(numbers: Numbers, spelling: TimeFormat) -> int:
    least, most = int(numbers.min()), int(numbers.max())
    if spelling.format or spelling.origin is not None:
        unit = EPOCH_UNITS[spelling.format or "epoch_s"]
        if most * unit + max(spelling.origin or 0, 0) < LATEST:
            return unit
    else:
        for unit, low, high in PLAUSIBLE_NUMBERS:
            if low <= least and most < high:
                return unit
    raise ValueError


def _one_by_one(texts: Column, spelling: TimeFormat) -> tuple[Numbers, dict[int, str]]:
    distinct = texts.dictionary_encode()
    times = np.zeros(len(distinct.dictionary), np.int64)
    reasons = {}
    for number, text in enumerate(distinct.dictionary.to_pylist()):
        try:
            times[number] = spelling.parse(text)
        except ValueError as error:
            reasons[number] = str(error)
    numbers = distinct.indices.to_numpy()
    unread = np.flatnonzero(np.isin(numbers, list(reasons))).tolist()
    return times[numbers], {row: reasons[numbers[row]] for row in unread}
