"""Which records a filter keeps."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.options.conditions import Condition, parse_condition
from playhead.edit.fields import spelled, tokens_of
from playhead.edit.scan import Scan
from playhead.read.records import ReadSettings, Records

_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,9})?"
# What a comparison takes for a number, such as the text "007".
_LOOSE_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?"
_COMPARISONS: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
}


def matching(records: Records, settings: ReadSettings) -> Numbers:
    """The rows for which every condition holds."""
    keep = np.ones(len(records.places), bool)
    for condition in map(parse_condition, settings.options.where):
        texts = records.values(condition.field)
        if condition.operator in _COMPARISONS:
            keep &= _compares(texts, condition)
        else:
            keep &= _equals(records, texts, condition) == (condition.operator == "=")
    return np.flatnonzero(keep)


def _compares(texts: Column, condition: Condition) -> Numbers:
    (compare, kernel), (limit,) = _COMPARISONS[condition.operator], condition.values
    if not re.fullmatch(_LOOSE_NUMBER, limit):
        return columns.mask_of(pc.call_function(kernel, [texts, pa.scalar(limit, texts.type)]))
    numbers = _floats(texts)
    holds: Numbers = compare(numbers, float(limit)) & np.isfinite(numbers)
    # Long numbers that differ may be one float.
    close = np.flatnonzero(numbers == float(limit))
    holds[close] = _each(texts.take(close), lambda it: compare(Decimal(it), Decimal(limit)))
    return holds


def _equals(records: Records, texts: Column, condition: Condition) -> Numbers:
    wanted = pa.array(condition.values, texts.type)
    holds = columns.mask_of(pc.is_in(texts.fill_null(""), wanted))
    if "null" in condition.values:
        holds |= columns.mask_of(texts.is_null())
    if not (numbers := {Decimal(it) for it in condition.values if re.fullmatch(_NUMBER, it)}):
        return holds
    close = np.flatnonzero(np.isin(_floats(texts), list(map(float, numbers))) & ~holds)
    close = close[_each(texts.take(close), lambda it: Decimal(it) in numbers)]
    if len(close):  # 1.10 equals 1.1 only where it is no text
        near = records.take(close)
        tokens = tokens_of(
            Scan(near.payloads, near.forms), spelled(condition.field, near.column_names)
        )
        holds[close] = ~columns.mask_of(pc.starts_with(tokens, '"'))
        # Tables that other programs wrote often spell a whole number with ".0", even in text.
        whole = pa.array([f"{value}.0" for value in condition.values], texts.type)
        holds[close] |= columns.mask_of(pc.is_in(texts.take(close), whole))
    return holds


def _floats(texts: Column) -> Numbers:
    """NaN for what is no number."""
    with suppress(pa.ArrowInvalid):
        return np.asarray(texts.cast(pa.float64()).to_numpy(zero_copy_only=False))
    is_number = pc.match_substring_regex(texts, f"^{_LOOSE_NUMBER}$")
    numbers = pc.if_else(is_number, texts, None).cast(pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def _each(texts: Column, holds: Callable[[str], bool]) -> Numbers:
    distinct = texts.dictionary_encode()
    answers = np.array(list(map(holds, distinct.dictionary.to_pylist())), bool)
    return answers.take(np.asarray(distinct.indices))
