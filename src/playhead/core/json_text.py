"""JSON as text: checked and mended without ever parsing a value, so that values stay true."""

import re
from codecs import BOM_UTF8
from typing import Any

import msgspec
import numpy as np

from playhead.core.limits import NESTING_LEVELS, RECORD_BYTES
from playhead.core.stream import CONTROL_FIELDS

NOT_UTF8 = "is not UTF-8 text. Save the file as UTF-8"
TOO_DEEP = f"is nested deeper than the limit of {NESTING_LEVELS} levels"
TOO_LARGE = f"is larger than the limit of {RECORD_BYTES:,} bytes for one record"

FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ANY = msgspec.json.Decoder(msgspec.Raw)
# An unclosed string matches to the end, or each quote in it would start the search anew.
_STRING = rb'"(?:[^"\\]++|\\.?)*+"?'
_STRINGS = re.compile(_STRING, re.DOTALL)
_NOT_FINITE = re.compile(b"(" + _STRING + rb")|-?(?:NaN|Infinity)", re.DOTALL)
_META = re.compile(rb'\{\s*"__meta__"\s*:')
_BYTE = re.compile(r"\(byte (\d+)\)")


class BadJson(ValueError):
    """Why a text is no usable JSON, and at which byte."""

    def __init__(self, reason: str, offset: int = 0) -> None:
        super().__init__(reason)
        self.offset = offset


def is_meta(record: Any) -> bool:
    return bool(_META.match(record))


def checked(text: bytes) -> bytes:
    """The text as strict JSON: no BOM, and null for NaN and Infinity. Else `BadJson`."""
    text = text.removeprefix(BOM_UTF8)
    try:
        if not text.isascii():
            text.decode()
        if b"\0" in text[:4]:
            raise BadJson(NOT_UTF8)
        try:
            _ANY.decode(text)
        except msgspec.DecodeError:
            text = _NOT_FINITE.sub(lambda found: found[1] or b"null", text)
            _ANY.decode(text)
    except UnicodeDecodeError as error:
        raise BadJson(NOT_UTF8, error.start) from None
    except RecursionError:
        raise BadJson(TOO_DEEP) from None
    except msgspec.DecodeError as error:
        raise _explained(str(error), text) from None
    return text


def _explained(error: str, text: bytes) -> BadJson:
    if where := _BYTE.search(error):
        cause = error[: where.start()].removeprefix("JSON is malformed: ").strip()
        return BadJson(f"is not valid JSON: {cause}", int(where[1]))
    return BadJson("is not valid JSON: it is cut short", len(text.rstrip()))


def is_too_deep(text: bytes) -> bool:
    if text.count(b"[") + text.count(b"{") <= NESTING_LEVELS:
        return False
    marks = np.frombuffer(_STRINGS.sub(b"", text), np.uint8) | 0x20  # folds [ ] onto { }
    steps = (marks == ord("{")).astype(np.int32) - (marks == ord("}"))
    return bool(steps.cumsum().max() > NESTING_LEVELS)


def compact(text: Any) -> bytes:
    return bytes(msgspec.json.format(bytes(text), indent=-1))


def without_control_fields(record: bytes) -> bytes:
    if b'"_' not in record and b"\\" not in record:
        return record
    fields = FIELDS.decode(record)
    if fields.keys().isdisjoint(CONTROL_FIELDS):
        return record
    return msgspec.json.encode({k: v for k, v in fields.items() if k not in CONTROL_FIELDS})
