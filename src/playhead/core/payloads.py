"""What a payload may be, and the JSON object that stands for one which is none."""

import re
from base64 import b64encode
from enum import IntEnum

import msgspec

from playhead.core import json_text

_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")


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
