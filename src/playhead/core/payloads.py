"""What a payload may be, and the JSON object that stands for one which is none."""

import re
from base64 import b64encode
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa

from playhead.core import columns, json_text
from playhead.core.columns import Column, Numbers
from playhead.core.stream import CONTROL_FIELDS

_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")

# It checks a whole object and builds nothing. No value fits a control field.
_UNFIT: list[Any] = [(name, Literal["\0"], "\0") for name in CONTROL_FIELDS]
_PLAIN_OBJECT = msgspec.json.Decoder(msgspec.defstruct("PlainObject", _UNFIT, gc=False))


class Form(IntEnum):
    """All but a record are messages, which Kafka and Event Hubs get byte for byte."""

    RECORD = 0  # a JSON object on one line, with no control field
    OBJECT = 1  # a message that is known to be the same
    ANY = 2  # a message of any bytes, or none
    TEXT = 3  # a message that is text, even where it looks like JSON


def json_object(payload: bytes | None, form: int) -> bytes:
    """A JSON object stands for itself. All else is carried as `_payload` or `_payload_base64`."""
    if payload is None:
        return b'{"_payload":null}'
    if form != Form.TEXT and (value := json_value(payload)):
        is_object = value.startswith(b"{")
        return json_text.without_control_fields(value) if is_object else b'{"_payload":%b}' % value
    declared = _XML_ENCODING.match(payload)
    try:
        text = payload.decode(declared[1].decode() if declared else "utf-8")
        return msgspec.json.encode({"_payload": text.removeprefix("\ufeff")})
    except (UnicodeError, LookupError):
        return b'{"_payload_base64":"%b"}' % b64encode(payload)


def json_value(payload: bytes) -> bytes | None:
    """The payload as strict JSON on one line, if it is JSON."""
    try:
        return json_text.compact(json_text.checked(payload))
    except json_text.BadJson:
        return None


def are_objects(payloads: Sequence[Any], column: Column) -> Numbers:
    """Which payloads, given both as a list and as a column, are of the form `OBJECT`."""
    data, sizes = bytes(columns.data_of(column)), columns.sizes_of(column)
    ends, marks = sizes.cumsum(), np.frombuffer(data or b" ", np.uint8)
    first, second, last = (
        marks.take(at, mode="clip") for at in (ends - sizes, ends - sizes + 1, ends - 1)
    )
    # Control fields are put in by a comma, which `{ }` would not bear.
    found: Numbers = (sizes > 1) & (first == ord("{")) & (last == ord("}"))
    found &= (second == ord('"')) | (sizes == 2)
    for mark in b"\n\r":
        if mark in data:
            found[ends.searchsorted(np.flatnonzero(marks == mark), "right")] = False
    rows = np.flatnonzero(found)
    if not data.isascii():
        try:
            column.filter(found).cast(columns.TEXT)
        except pa.ArrowInvalid:
            found[rows] = [json_value(payloads[row]) is not None for row in rows.tolist()]
    decode = _PLAIN_OBJECT.decode
    rest = map(
        decode, payloads if len(rows) == len(found) else [payloads[row] for row in rows.tolist()]
    )
    checked: list[object] = []
    while len(checked) < len(rows):
        try:
            checked.extend(rest)  # keeps what it took before an error, and `rest` goes on
        except (ValueError, RecursionError):
            found[rows[len(checked)]] = False
            checked.append(None)
    return found
