"""What a value becomes in each copy of an event. It depends on the value alone."""

import re

import msgspec
import numpy as np
import pyarrow as pa

from playhead.core import columns
from playhead.core.columns import Column, Numbers

# Copy 3 of 230000001 is 30230000001. A longer number takes a step that no real ids are apart by.
_STEP, _ODD_STEP = 10**10, 10_000_000_019
_NUMBER_TEXT = re.compile(rb"(-?)(0|[1-9][0-9]{0,99})((?:\.[0-9]+)?)")
_NUMBER_TOKEN = re.compile(rb"(-?)([0-9]{1,100})(.*)")


class Variants(msgspec.Struct, frozen=True):
    """In copy n, a value is its head, the number `base + n * step`, and its tail."""

    numbers: Numbers  # per value, its row in the others
    heads: Column
    bases: Numbers
    steps: Numbers
    tails: Column

    def of(self, values: Numbers, copies: Numbers) -> Column:
        rows = self.numbers[values]
        numbers = self.bases[rows] + self.steps[rows] * copies.astype(np.uint64)
        middles = pa.array(numbers).cast(columns.TEXT).view(columns.BYTES)
        taken = columns.row_numbers(rows)
        return columns.joined(self.heads.take(taken), middles, self.tails.take(taken))


def variants_of(values: Column, *, are_json: bool) -> Variants:
    """Of JSON strings and numbers, or of keys. A key varies like the string that holds it."""
    distinct = values.fill_null(b"").dictionary_encode()
    parts = list(map(_of_token if are_json else _of_text, distinct.dictionary.to_pylist()))
    heads, bases, steps, tails = zip(*parts, strict=True) if parts else ((),) * 4
    return Variants(
        np.asarray(distinct.indices),
        columns.from_bytes(heads),
        np.array(bases, np.uint64),
        np.array(steps, np.uint64),
        columns.from_bytes(tails),
    )


def _of_token(token: bytes) -> tuple[bytes, int, int, bytes]:
    if number := _NUMBER_TOKEN.fullmatch(token):
        return _of_number(*number.groups())
    head, base, step, tail = _of_text(token[1:-1])
    return b'"' + head, base, step, tail + b'"'


def _of_text(text: bytes) -> tuple[bytes, int, int, bytes]:
    number = _NUMBER_TEXT.fullmatch(text)
    return _of_number(*number.groups()) if number else (text + b"-copy", 0, 1, b"")


def _of_number(sign: bytes, digits: bytes, rest: bytes) -> tuple[bytes, int, int, bytes]:
    if (number := int(digits)) >= 2**64:
        return sign + digits, 10**6, 1, rest
    step = _STEP if number < _STEP else _ODD_STEP
    # The largest count down, so that they still fit in 64 bits.
    return sign, number, step if number < 2**62 else 2**64 - step, rest
