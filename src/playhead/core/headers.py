"""A message's headers (on Event Hubs, its properties), packed into one value of a column."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeAlias

import msgspec

HeaderValue: TypeAlias = bytes | str | bool | int | float | datetime | None
# In their order. A name may repeat.
Headers: TypeAlias = Sequence[tuple[str, HeaderValue]]


def pack_headers(headers: Headers | None) -> bytes:
    return msgspec.msgpack.encode(headers) if headers else b""


def unpack_headers(packed: bytes | None) -> Headers:
    return [(name, value) for name, value in msgspec.msgpack.decode(packed)] if packed else []


def header_bytes(value: HeaderValue) -> bytes | None:
    """A value as Kafka carries it, which has no types: as its text."""
    if value is None or isinstance(value, bytes):
        return value
    return value.encode() if isinstance(value, str) else msgspec.json.encode(value).strip(b'"')
