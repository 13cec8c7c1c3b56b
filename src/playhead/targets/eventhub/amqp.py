"""AMQP's encoding of messages.

The SDK encodes each event in Python, twice; here a batch is encoded in columns, into the same
bytes. The SDK's decoder gives bytes for text and a number for a time; this one keeps the types.
"""

import struct
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.headers import HeaderValue, header_bytes
from playhead.core.text import EPOCH

MILLISECOND = timedelta(milliseconds=1)
PARTITION_KEY = "x-opt-partition-key"
SHORT_DATA = b"\x00\x53\x75\xa0"  # a data section with a 1-byte length

_ANNOTATIONS, _PROPERTIES, _DATA, _SEQUENCE, _VALUE = 0x72, 0x74, 0x75, 0x76, 0x77
_LONG_DATA = 0x005375B0 << 32  # and with a 4-byte length
_NO_BODY = b"\x00\x53\x77\x40"  # a value section that holds null
_BINARY, _TEXT, _SYMBOL, _TIME = 0xA0, 0xA1, 0xA3, 0x83


def encode_value(value: HeaderValue) -> bytes:
    match value:
        case str():
            return _sized(_TEXT, value.encode())
        case bytes():
            return _sized(_BINARY, value)
        case bool():
            return struct.pack("BB", 0x56, value)
        case int() if -(2**7) <= value < 2**7:
            return struct.pack("Bb", 0x54, value)
        case int() if -(2**31) <= value < 2**31:
            return struct.pack(">Bi", 0x71, value)
        case int():
            return struct.pack(">Bq", 0x81, value)
        case float():
            return struct.pack(">Bd", 0x82, value)
        case datetime():
            return struct.pack(">Bq", _TIME, (value - EPOCH) // MILLISECOND)
    return b"\x40"


def _sized(code: int, content: bytes) -> bytes:
    if len(content) < 256:
        return bytes((code, len(content))) + content
    return struct.pack(">BI", code | 0x10, len(content)) + content


def _map_section(section: int, content: bytes, pairs: int) -> bytes:
    if len(content) < 255:
        return bytes((0, 0x53, section, 0xC1, len(content) + 1, 2 * pairs)) + content
    return struct.pack(">4BII", 0, 0x53, section, 0xD1, len(content) + 4, 2 * pairs) + content


def key_section(key: str | None) -> bytes:
    if key is None:
        return b""
    return _map_section(
        _ANNOTATIONS, _sized(_SYMBOL, PARTITION_KEY.encode()) + encode_value(key), 1
    )


def properties_section(properties: Mapping[str, HeaderValue]) -> bytes:
    content = b"".join([encode_value(part) for pair in properties.items() for part in pair])
    return content and _map_section(_PROPERTIES, content, len(properties))


def encode_batch(bodies: Column, heads: Column | None) -> memoryview:
    """Each event is a message, and each message is a data section of the batch.

    `heads` are the sections that come before each body. A body that is null is sent as none.
    """
    filled = bodies.fill_null(b"") if bodies.null_count else bodies
    parts = [_data_heads(columns.sizes_of(filled)), filled]
    if bodies.null_count:
        parts[0] = pc.if_else(bodies.is_null(), pa.scalar(_NO_BODY, columns.BYTES), parts[0])
    if heads is not None:
        parts.insert(0, heads)
    sizes = np.add.reduce([columns.sizes_of(part) for part in parts])
    return columns.data_of(columns.joined(_data_heads(sizes), *parts))


def _data_heads(sizes: Numbers) -> Column:
    heads = (sizes | _LONG_DATA).astype(">u8").view(np.uint8).reshape(-1, 8)
    is_short = sizes < 256
    if is_short.any():
        heads[is_short, 3:7] = np.frombuffer(SHORT_DATA, np.uint8)
        heads = heads[(np.arange(8) >= 3) | ~is_short[:, None]]
    return columns.cut(heads.ravel(), columns.offsets_from(np.where(is_short, 5, 8)))


def decode_message(data: bytes) -> tuple[dict[str, Any], dict[str, HeaderValue], bytes | None]:
    """Its annotations, its properties and its body."""
    sections: dict[int, Any] = {}
    at = 0
    while at < len(data):
        section, at = _decode(data, at + 2, data[at + 1])
        value, at = _decode(data, at + 1, data[at])
        if section in (_DATA, _SEQUENCE) and section in sections:
            value = sections[section] + value
        sections[section] = value
    properties = sections.get(_PROPERTIES) or {}
    for name, value in properties.items():
        if not isinstance(value, HeaderValue):
            properties[name] = msgspec.json.encode(value).decode()
    body = sections[_DATA] if _DATA in sections else sections.get(_VALUE, sections.get(_SEQUENCE))
    return sections.get(_ANNOTATIONS) or {}, properties, header_bytes(body)


def _time(raw: bytes) -> datetime | int:
    milliseconds = int.from_bytes(raw, signed=True)
    try:
        return EPOCH + milliseconds * MILLISECOND
    except OverflowError:
        return milliseconds


_CONSTANTS: dict[int, Any] = {0x40: None, 0x41: True, 0x42: False, 0x43: 0, 0x44: 0, 0x45: ()}
_WIDTHS = {0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}
# What is not listed, which is the decimals, stays as its bytes.
_FIXED: dict[int, Callable[[bytes], Any]] = {
    **dict.fromkeys((0x50, 0x52, 0x53, 0x60, 0x70, 0x80), int.from_bytes),
    **dict.fromkeys(
        (0x51, 0x54, 0x55, 0x61, 0x71, 0x81), lambda it: int.from_bytes(it, signed=True)
    ),
    0x56: any,
    0x72: lambda raw: struct.unpack(">f", raw)[0],
    0x73: lambda raw: raw.decode("utf-32-be", "replace"),
    0x82: lambda raw: struct.unpack(">d", raw)[0],
    _TIME: _time,
    0x98: lambda raw: str(UUID(bytes=raw)),
}


def _decode(data: bytes, at: int, code: int) -> tuple[Any, int]:
    """The value of type `code` whose content begins at `at`, and where it ends."""
    if code >= _BINARY:
        start = at + (4 if code & 0x10 else 1)
        end = start + int.from_bytes(data[at:start])
        if code >= 0xC0:
            return _decode_items(data, start, code), end
        content = data[start:end]
        if code & 0x0F:
            try:
                return content.decode(), end
            except UnicodeDecodeError:
                pass
        return content, end
    if code >= 0x50:
        end = at + _WIDTHS[code >> 4]
        return _FIXED.get(code, bytes)(data[at:end]), end
    if code:
        return _CONSTANTS[code], at
    _, at = _decode(data, at + 1, data[at])  # a descriptor, then the value
    return _decode(data, at + 1, data[at])


def _decode_items(data: bytes, start: int, code: int) -> list[Any] | dict[Any, Any]:
    at = start + (4 if code & 0x10 else 1)
    count, items, shared = int.from_bytes(data[start:at]), [], None
    if code >= 0xE0 and count:  # an array, whose items share one type
        while not data[at]:
            _, at = _decode(data, at + 2, data[at + 1])
        shared, at = data[at], at + 1
    for _ in range(count):
        item, at = _decode(data, at, shared) if shared else _decode(data, at + 1, data[at])
        items.append(item)
    if code & 0x0F:
        return dict(zip(map(str, items[::2]), items[1::2], strict=True))
    return items
