"""Finds which kinds of value each field of a stream holds, in every one of its events."""

import json
import math
import operator
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from enum import Flag, auto
from functools import reduce
from itertools import chain, islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from playhead.core import json_text
from playhead.core.errors import BadInput, Setting

MOST_COLUMNS = 10_000  # in a Kusto table
_NEEDS_ESCAPE = re.compile('[\x00-\x1f"\\\\\ud800-\udfff]')
# What `dynamic` would change: text that reads as another number, and a number beyond 64 bits.
_FRAGILE = rb'"-?(?:0\d+(?:\.\d+)?|\d+\.\d*0)"(?!\s*:)|(?:^|[:,\[])\s*-?\d{20}'
_LOCAL_TIME = rb'|"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+"'


class Kind(Flag):
    NULL = 0
    BOOL = auto()
    INT = auto()  # whole, in 32 bits
    LONG = auto()  # whole, and exact as a real
    WIDE = auto()  # whole, in 64 bits
    REAL = auto()
    HUGE = auto()  # a number that no numeric type holds
    TIME = auto()
    LOCAL_TIME = auto()  # with no zone
    DATE = auto()
    EMPTY = auto()
    TEXT = auto()
    NESTED = auto()


_WHOLE_BITS = {Kind.INT: 31, Kind.LONG: 53, Kind.WIDE: 63}
_TIMES: dict[Kind, Any] = {
    Kind.TIME: Annotated[datetime, Meta(tz=True)],
    Kind.LOCAL_TIME: Annotated[datetime, Meta(tz=False)],
    Kind.DATE: date,
}


def kinds_in(records: Iterable[bytes], stream: str) -> dict[str, Kind]:
    """The fields of some JSON objects, in the order in which they first appear.

    A typed decoder passes the records that hold nothing new. Only the rest are looked into.
    """
    kinds: dict[str, Kind] = {}
    records, is_nothing_new = iter(records), _decoder(kinds).decode
    for record in records:
        try:
            is_nothing_new(record)
        except ValueError:
            # A wide decoder is slow to build, so more records are learnt from before that.
            if _learn(kinds, chain([record], islice(records, len(kinds) // 4)), stream):
                is_nothing_new = _decoder(kinds).decode
    return kinds


def _learn(kinds: dict[str, Kind], records: Iterator[bytes], stream: str) -> bool:
    is_new = False
    for record in records:
        for field, value in json.loads(record, parse_int=_whole, parse_float=_fraction).items():
            kind = _kind_of(value)
            if field not in kinds or kind not in kinds[field]:
                kinds[field], is_new = kinds.get(field, Kind.NULL) | kind, True
        if len(kinds) > MOST_COLUMNS:
            raise BadInput(
                f"has more than {MOST_COLUMNS:,} fields, which is the limit for a KQL table. Nest "
                "some of them in an object, or leave it out with ",
                *(Setting("exclude_stream", stream), "."),
                place=stream,
            )
    return is_new


def fragile_fields(records: Iterable[bytes], fields: Collection[str], is_local: bool) -> set[str]:
    """Those of `fields` that hold a value, at any depth, which a `dynamic` column would change."""
    is_fragile = re.compile(_FRAGILE + _LOCAL_TIME * is_local).search
    left = set(fields)
    for record in filter(is_fragile, records) if left else ():
        with suppress(msgspec.DecodeError):  # a name that is no Unicode
            values = json_text.FIELDS.decode(record)
            left -= {it for it in left if it in values and is_fragile(bytes(values[it]))}
        if not left:
            break
    return set(fields) - left


def _whole(digits: str) -> Kind:
    number = int(digits[:21])
    fitting = (kind for kind, bits in _WHOLE_BITS.items() if -(2**bits) <= number < 2**bits)
    return next(fitting, Kind.HUGE)


def _fraction(digits: str) -> Kind:
    return Kind.REAL if math.isfinite(float(digits)) else Kind.HUGE


def _kind_of(value: object) -> Kind:
    match value:
        case Kind():
            return value
        case str():
            return _kind_of_text(value)
        case bool():
            return Kind.BOOL
    return Kind.NULL if value is None else Kind.NESTED


def _kind_of_text(text: str) -> Kind:
    if text[4:5] == "-":
        for kind, form in _TIMES.items():
            with suppress(ValueError):
                msgspec.convert(text, form)
                return kind
    return Kind.TEXT if text else Kind.EMPTY


def _decoder(kinds: Mapping[str, Kind]) -> "msgspec.json.Decoder[Any]":
    # msgspec cannot name a field that needs escapes. Its records are always looked into.
    fields = {f"f{number}": it for number, it in enumerate(kinds) if not _NEEDS_ESCAPE.search(it)}
    members = [(member, _known_values(kinds[field]), None) for member, field in fields.items()]
    return msgspec.json.Decoder(
        msgspec.defstruct("Known", members, rename=fields, forbid_unknown_fields=True, gc=False)
    )


def _known_values(kinds: Kind) -> Any:
    """A type that admits no value which could change the column's type."""
    if Kind.NESTED in kinds:
        return msgspec.Raw
    forms: list[Any] = [type(None)]
    forms += [bool] * (Kind.BOOL in kinds)
    forms += [float] * bool(kinds & (Kind.REAL | Kind.HUGE))
    # Beside `float` there is always a bound, or any whole number would pass as one.
    wholes = kinds | Kind.LONG if Kind.REAL in kinds else kinds
    if Kind.HUGE in kinds:
        forms.append(int)
    elif bits := max((bits for kind, bits in _WHOLE_BITS.items() if kind in wholes), default=0):
        forms.append(Annotated[int, Meta(ge=-(2**bits), le=2**bits - 1)])
    texts = {Kind.TEXT: str, **_TIMES, Kind.EMPTY: Annotated[str, Meta(max_length=0)]}
    # A union takes only one type that is written as a string.
    forms += [form for kind, form in texts.items() if kind in kinds][:1]
    return reduce(operator.or_, forms)
