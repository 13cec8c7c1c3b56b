"""Messages as the lines of a recording. Usual ones are made a field at a time, with no loop."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec

from playhead.core.recording import NO_JSON, Line, Tagged, written
from playhead.core.text import iso_time
from playhead.core.times.time_format import EARLIEST, LATEST
from playhead.targets.reader import Fetched

_ENCODER = msgspec.json.Encoder()
_JSON = msgspec.json.Decoder(msgspec.Raw)


def lines_of(fetched: Fetched) -> bytes:
    times = {time: _time(time) for time in set(fetched.times)}  # messages come in bursts
    headers: Sequence[Any] = fetched.headers
    if any(headers):
        headers = [[(name, written(it)) for name, it in some] if some else None for some in headers]
    fields = map(times.get, fetched.times), repeat(fetched.partition.id), fetched.offsets
    lines = map(Line, *fields, _keys(fetched.keys), headers, *_payloads(fetched.payloads))
    return _ENCODER.encode_lines(lines)


def _time(time: int) -> str | int:
    """A producer may set any number. One that is no time is kept, as its milliseconds."""
    if not EARLIEST <= time < LATEST:
        return time // 10**6
    return f"{_second(time // 10**9)}.{time // 10**6 % 1000:03}Z"


@lru_cache(maxsize=64)
def _second(second: int) -> str:
    return iso_time(second * 10**9).removesuffix("Z")


def _keys(keys: Sequence[bytes | None]) -> list[Any]:
    with suppress(UnicodeDecodeError):
        return [None if key is None else key.decode() for key in keys]
    tagged = map(written, keys)
    return [it.utf8 if isinstance(it, Tagged) and it.utf8 is not None else it for it in tagged]


def _payloads(payloads: Sequence[Any]) -> Iterable[Sequence[Any]]:
    """The fields `json`, `text` and `base64` of all the lines."""
    if all(payloads) and (documents := _as_json(payloads)):
        return [documents]
    return zip(*map(_payload, payloads), strict=True)


def _payload(payload: bytes | None) -> tuple[msgspec.Raw, str | None, bytes | None]:
    try:
        text = None if payload is None else payload.decode()
    except UnicodeDecodeError:
        return NO_JSON, None, payload
    documents = _as_json([payload]) if payload else []
    return (documents[0], None, None) if documents else (NO_JSON, text, None)


def _as_json(payloads: Sequence[bytes]) -> list[msgspec.Raw]:
    """The payloads, if each is JSON that can stand in a line byte for byte."""
    with suppress(ValueError, RecursionError):
        documents, whole = list(map(_JSON.decode, payloads)), b"".join(payloads)
        is_unpadded = sum(map(len, documents)) == len(whole)
        is_one_line = b"\n" not in whole and b"\r" not in whole
        if is_unpadded and is_one_line and (whole.isascii() or whole.decode()):
            return documents
    return []
