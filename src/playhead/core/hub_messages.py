"""How an event hub carries any key and headers, and how they are read back.

A partition key is short text, and properties are a map. What does not fit those is carried
exactly in the property `_key` or `_headers`. docs/targets/eventhub.md describes both.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias

import msgspec
import xxhash

from playhead.core.headers import Headers, HeaderValue, pack_headers

if TYPE_CHECKING:
    from playhead.core.batch import Batch

Properties: TypeAlias = Mapping[str, HeaderValue]

KEY, HEADERS = "_key", "_headers"
_LONGEST_KEY = 128  # in UTF-16 units


def partition_key(key: bytes | None) -> str | None:
    """The key itself if it is short text, and else a digest, which keeps its events together."""
    if not key:
        return None
    with suppress(UnicodeDecodeError):
        if len((text := key.decode()).encode("utf-16-le")) <= 2 * _LONGEST_KEY:
            return text
    return xxhash.xxh3_128_hexdigest(key)


def routing_keys(batch: "Batch") -> list[str]:
    """For a hub that chooses the partition. An event without a key goes by its stream's name."""
    keys = [None] * len(batch) if batch.keys is None else batch.keys.to_pylist()
    pairs = zip(keys, batch.stream_names().to_pylist(), strict=True)
    return [partition_key(key or stream) or "" for key, stream in pairs]


def to_properties(key: bytes | None, sent_key: str | None, headers: Headers) -> Properties:
    """The properties of an event that has `sent_key` as its partition key."""
    properties = {name: value for name, value in headers if _fits(name, value)}
    if len(properties) < len(headers):
        properties[HEADERS] = pack_headers(headers)
    if key != (None if sent_key is None else sent_key.encode()):
        properties[KEY] = key
    return properties


def _fits(name: str, value: HeaderValue) -> bool:
    if isinstance(value, datetime) and value.microsecond % 1000:
        return False
    return name not in (KEY, HEADERS) and not (isinstance(value, int) and value >= 2**63)


def from_properties(sent_key: bytes | None, properties: Properties) -> tuple[bytes | None, Headers]:
    """The key and the headers of an event with this partition key and these properties."""
    if KEY not in properties and HEADERS not in properties:
        return sent_key, list(properties.items())
    # Another producer may use the same names for something else. Those stay headers.
    rest, key, exact = dict(properties), sent_key, _exact_headers(properties.get(HEADERS))
    if KEY in rest and _stands_for(sent_key, stated := rest[KEY]):
        key = stated if isinstance(stated, bytes) else None
        del rest[KEY]
    if exact:
        for name in (HEADERS, *(name for name, _ in exact)):
            rest.pop(name, None)
    return key, [*exact, *rest.items()]


def _stands_for(sent_key: bytes | None, stated: HeaderValue) -> bool:
    if stated is None or stated == b"":
        return True
    return isinstance(stated, bytes) and (partition_key(stated) or "").encode() == sent_key


def _exact_headers(packed: HeaderValue) -> Headers:
    if isinstance(packed, bytes):
        with suppress(msgspec.DecodeError):
            pairs = msgspec.msgpack.decode(packed, type=list[tuple[str, object]])
            return [(name, value) for name, value in pairs if isinstance(value, HeaderValue)]
    return []
