"""The JSON text of usual numbers, from tables of digits: several times as fast as spelling each."""

from functools import cache

import numpy as np
import pyarrow as pa

from playhead.core.columns import TEXT, Column, Numbers

_MOST_GROUPS = 3  # of three decimals. With six digits before the point, a float holds them exactly
_LEAST, _MOST = 1e-3, 1e6  # beyond these, the shortest text may have an exponent


def looked_up(numbers: Numbers) -> list[Column | bytes]:
    """The parts of each text, for integers that lie close together and floats with few decimals.

    For other numbers there are none.
    """
    if numbers.dtype == np.float64:
        return _decimals(numbers)
    return _close_integers(numbers.astype(np.int64)) if numbers.dtype.kind == "i" else []


def _close_integers(numbers: Numbers) -> list[Column | bytes]:
    least, most = int(numbers.min()), int(numbers.max())
    if most - least > len(numbers) // 4:
        return []
    return [_coded(numbers - least, pa.array(np.arange(most - least + 1) + least).cast(TEXT))]


def _decimals(numbers: Numbers) -> list[Column | bytes]:
    sizes = np.abs(numbers)
    if not ((sizes < _MOST) & ((sizes >= _LEAST) | (sizes == 0))).all():
        return []
    for groups in range(1, _MOST_GROUPS + 1):
        scaled = np.rint(sizes * 1000**groups)
        if (scaled / 1000**groups == sizes).all():
            break
    else:
        return []
    rest, decimals = scaled.astype(np.int64), list[Column]()
    is_last = np.ones(len(numbers), bool)  # no digit but 0 follows
    for group in range(groups, 0, -1):
        digits = rest - (rest := rest // 1000) * 1000
        decimals.insert(0, _coded(digits + 1000 * is_last, _three_digits(group == 1)))
        is_last &= digits == 0
    is_negative = np.signbit(numbers)
    signs = [_coded(is_negative, pa.array(["", "-"], TEXT))] if is_negative.any() else []
    wholes = _close_integers(rest) or [pa.array(rest).cast(TEXT)]
    return [*signs, *wholes, b".", *decimals]


def _coded(rows: Numbers, texts: Column) -> Column:
    return pa.DictionaryArray.from_arrays(rows.astype(np.int32), texts, safe=False)


@cache
def _three_digits(follows_point: bool) -> Column:
    """From 000 to 999, and then again as the end of a number, without the last zeros."""
    whole = [f"{it:03}" for it in range(1000)]
    return pa.array([*whole, *(it.rstrip("0") or "0" * follows_point for it in whole)], TEXT)
