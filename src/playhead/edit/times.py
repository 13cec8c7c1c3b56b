"""Moves a column of JSON times, and spells each as it was spelled.

ISO 8601 times and plain numbers move all at once. The rest goes through `TimeFormat.moved`,
with which those shortcuts agree.
"""

import json
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers, windows
from playhead.core.times.time_format import SECOND, DayOrderUnknown, TimeFormat
from playhead.edit.fields import text_of
from playhead.edit.spans import edges_of

_ISO = re.compile(rb'"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.(\d{1,9}))?(Z|[+-]\d\d:?\d\d|)"')
_NUMBER = re.compile(rb'("?)([1-9]\d{0,18})(?:\.(\d{1,9}))?"?')
_UNITS = ("s", "ms", "us", "ns")
_SEPARATOR, _SECONDS = len("2025-03-18"), len("2025-03-18T05:30:00")


@dataclass(frozen=True)
class TimeMover:
    """The event time keeps every digit of a move. Another field keeps its own number of them."""

    spelling: TimeFormat
    is_event_time: bool

    @cached_property
    def _spellings(self) -> tuple[TimeFormat, ...]:
        # The stated format is the event time's. Another field may have one that explains itself.
        is_stated = self.spelling.format or self.spelling.origin is not None
        if is_stated and not self.is_event_time:
            return TimeFormat(zone=self.spelling.zone), self.spelling
        return (self.spelling,)

    def token(self, token: bytes, by: int, at: int | None = None) -> bytes:
        """What is no time stays as it is. `at` is the event's time."""
        text = text_of(token).decode(errors="replace")
        for spelling in self._spellings:
            with suppress(ValueError, DayOrderUnknown):
                return _like(token, spelling.moved(text, by, exact=self.is_event_time, at=at))
        return token

    def parts(self, tokens: Sequence[bytes], by: int, at: int) -> list[bytes]:
        """A time that is written in several fields, such as a date and a time of day."""
        texts = [text_of(token).decode(errors="replace") for token in tokens]
        with suppress(ValueError, DayOrderUnknown):
            moved = self.spelling.moved_parts(texts, by, exact=self.is_event_time, at=at)
            return list(map(_like, tokens, moved))
        return list(tokens)

    def column(self, tokens: Column, by: Numbers, at: Numbers) -> Column:
        data, edges = np.array(columns.data_of(tokens)), edges_of(tokens)
        widths, waiting = np.diff(edges), np.ones(len(tokens), bool)
        if (widths == widths[0]).all():
            with suppress(ValueError):
                if self._move_alike(grid := data.reshape(len(tokens), -1).copy(), by).all():
                    return columns.cut(grid, edges)
        for width in np.unique(widths):
            rows, view = np.flatnonzero(widths == width), windows(data, int(width))
            grid = view[edges[rows]].view(np.uint8).reshape(len(rows), -1)
            with suppress(ValueError):
                moved = self._move_alike(grid, by[rows])
                view[edges[rows[moved]]] = grid.view(view.dtype).ravel()[moved]
                waiting[rows[moved]] = False
        tokens = columns.cut(data, edges)
        if not waiting.any():
            return tokens
        # The event's time matters only in a zone whose clocks go back.
        times = [None] * int(waiting.sum()) if self.spelling.zone == "UTC" else at[waiting].tolist()
        rest = list(
            zip(tokens.filter(waiting).to_pylist(), by[waiting].tolist(), times, strict=True)
        )
        done = {it: self.token(*it) for it in set(rest)}
        return pc.replace_with_mask(tokens, waiting, columns.from_bytes([done[it] for it in rest]))

    def _move_alike(self, grid: Numbers, by: Numbers) -> Numbers:
        """Move tokens of one width in place, and tell which are right. Or raise ValueError."""
        first, spelling = grid[0].tobytes(), self._spellings[0]
        digits: Sequence[int]
        if (iso := _ISO.fullmatch(first)) and not spelling.format:
            if not iso[2] and spelling.zone != "UTC":
                raise ValueError
            move, digits = partial(_move_iso, decimals=len(iso[1] or b"")), range(*iso.span(1))
            step, end = _each_second_once(move, grid, by, 1 + _SECONDS, digits), iso.start(2)
            fixed, keeps_digits = [0, 1 + _SEPARATOR, 1 + _SECONDS, *range(end, len(first))], False
        elif number := _NUMBER.fullmatch(first):
            digits = [*range(*number.span(2)), *range(*number.span(3))]
            move = partial(self._move_numbers, digits=digits, decimals=len(number[3] or b""))
            below_second = round(math.log10(SECOND // move(grid[:1].copy(), by[:1])))
            whole = len(digits) - below_second if below_second < len(digits) else len(digits)
            step = _each_second_once(move, grid, by, digits[whole - 1] + 1, digits[whole:])
            fixed, keeps_digits = sorted({*range(len(first))} - {*digits}), not number[3]
        else:
            raise ValueError
        is_right = np.ones(len(grid), bool)
        for place in fixed:
            is_right &= grid[:, place] == first[place]
        if self.is_event_time and not keeps_digits:
            is_right &= by // step * step == by
        return is_right

    def _move_numbers(
        self, grid: Numbers, by: Numbers, digits: Sequence[int], decimals: int
    ) -> int:
        """Returns the nanoseconds that the last digit stands for."""
        is_whole = digits[-1] - digits[0] < len(digits)
        places = slice(digits[0], digits[-1] + 1) if is_whole else list(digits)
        numbers = _texts(grid[:, places]).cast(pa.int64()).to_numpy()
        least, most = (int(it) // 10**decimals for it in (numbers.min(), numbers.max()))
        rates = {int(self.token(b"%d" % it, SECOND)) - it for it in (least, most)}
        per_second = rates.pop() * 10**decimals
        if rates or least <= 0 or not 0 < per_second <= SECOND:
            raise ValueError
        later = numbers + by // (step := SECOND // per_second)
        if later.min() < 10 ** (len(digits) - 1) or later.max() >= 10 ** len(digits):
            raise ValueError
        grid[:, places] = _grid(later, pa.int64())
        return int(step)


def _each_second_once(
    move: Callable[[Numbers, Numbers], int],
    grid: Numbers,
    by: Numbers,
    width: int,
    fraction: Sequence[int],
) -> int:
    """A move by whole seconds changes only the first `width` bytes, which neighbours share."""
    seconds = grid[:, :width].view(f"S{width}")[:, 0]
    if by[0] % SECOND or (by != by[0]).any():
        return move(grid, by)
    if any((grid[:, it] - np.uint8(ord("0")) > 9).any() for it in fraction):
        raise ValueError
    starts = np.flatnonzero(np.concatenate([[True], seconds[1:] != seconds[:-1]]))
    step = move(firsts := grid[starts], by[starts])
    counts = np.diff(starts, append=len(grid))
    seconds[:] = firsts[:, :width].view(seconds.dtype)[:, 0].repeat(counts)
    return step


def _move_iso(grid: Numbers, by: Numbers, decimals: int) -> int:
    """Returns the nanoseconds that the last digit stands for."""
    unit, width = -(-decimals // 3), _SECONDS + (decimals and decimals + 1)
    kind, separators = pa.timestamp(_UNITS[unit]), grid[:, 1 + _SEPARATOR].copy()
    times = _texts(grid[:, 1 : 1 + width]).cast(kind).view(pa.int64()).to_numpy()
    later = _grid(times + by // (SECOND // 1000**unit), kind)
    grid[:, 1 : 1 + width], grid[:, 1 + _SEPARATOR] = later[:, :width], separators
    return int(10 ** (9 - decimals))


def _texts(grid: Numbers) -> Column:
    edges = np.arange(0, grid.size + 1, grid.shape[1])
    return columns.cut(np.ascontiguousarray(grid), edges).view(columns.TEXT)


def _grid(values: Numbers, kind: pa.DataType) -> Numbers:
    """Their texts as rows. One row stands for all if they are equal, as in an unpaced play."""
    values = values[:1] if (values == values[0]).all() else values
    texts = columns.row_numbers(values).view(kind).cast(columns.TEXT)
    return np.asarray(columns.data_of(texts)).reshape(len(values), -1)


def _like(token: bytes, text: str) -> bytes:
    return (json.dumps(text, ensure_ascii=False) if token.startswith(b'"') else text).encode()
