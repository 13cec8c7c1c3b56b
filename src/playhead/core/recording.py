"""The files that `playhead record` writes, as docs/record.md describes them."""

import math
from base64 import b64decode, b64encode
from datetime import datetime
from typing import TypeAlias

import msgspec

from playhead.core.headers import HeaderValue

FORMAT, VERSION = "playhead-recording", 1
NO_JSON = msgspec.Raw()


class Meta(msgspec.Struct):
    format: str
    version: int
    topic: str = ""
    source: str = ""


class FirstLine(msgspec.Struct):
    meta: Meta = msgspec.field(name="__meta__")


class Tagged(msgspec.Struct, omit_defaults=True, gc=False, forbid_unknown_fields=True):
    """A value that JSON has no type for. One field is set."""

    utf8: str | None = None  # bytes that read as text
    base64: str | None = None
    time: datetime | None = None
    number: str | None = None  # one that is not finite


Written: TypeAlias = str | bool | int | float | Tagged | None


class Line(msgspec.Struct, gc=False, omit_defaults=True):
    """One message. With none of `json`, `text` and `base64` it is a tombstone."""

    time: str | int
    partition: str
    offset: int
    key: str | Tagged | None = None
    headers: list[tuple[str, Written]] | None = None
    json: msgspec.Raw = NO_JSON
    text: str | None = None
    base64: bytes | None = None
    plays_at: str | None = None  # where its own time would break its partition's order


def written(value: HeaderValue) -> Written:
    if isinstance(value, bytes):
        try:
            return Tagged(value.decode())
        except UnicodeDecodeError:
            return Tagged(base64=b64encode(value).decode())
    if isinstance(value, datetime):
        return Tagged(time=value)
    is_unwritable = isinstance(value, float) and not math.isfinite(value)
    return Tagged(number=str(value)) if is_unwritable else value


def meant(value: Written) -> HeaderValue:
    if not isinstance(value, Tagged):
        return value
    if value.utf8 is not None:
        return value.utf8.encode()
    if value.base64 is not None:
        return b64decode(value.base64, validate=True)
    return value.time or float(value.number or "")
