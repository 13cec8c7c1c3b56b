"""Messages as the lines of a recording. Usual ones are made a field at a time, with no loop."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, repeat
from typing import Any

import msgspec
from msgspec.structs import replace

from playhead.core.recording import NO_JSON, Line, Tagged, written
from playhead.core.text import iso_time
from playhead.core.times.time_format import EARLIEST, LATEST, TimeFormat
from playhead.targets.reader import Fetched

_ENCODER = msgspec.json.Encoder()
_JSON = msgspec.json.Decoder(msgspec.Raw)
_ISO = TimeFormat(zone="UTC")
_NO_TIME = -(10**6)  # Kafka's -1 ms


def play_times(times: Sequence[int], latest: int | None) -> Sequence[int]:
    """The times of a partition's next messages, raised so that they never go back.

    Producers set them, so they may. One that is no time takes that of its neighbour.
    """
    if latest is None:
        latest = next(filter(is_time, times), 0)
    if latest <= times[0] and is_time(times[-1]) and sorted(times) == times:
        return times
    return list(accumulate((it if is_time(it) else latest for it in times), max, initial=latest))[
        1:
    ]


def is_time(time: int) -> bool:
    return EARLIEST <= time < LATEST and time != _NO_TIME


def play_time_of(line: Line) -> int:
    return _ISO.parse(line.plays_at or str(line.time))


def lines_of(fetched: Fetched, plays_at: Sequence[int]) -> bytes:
    times = {it: _time(it) for it in set(fetched.times)}  # they come in bursts
    headers: Sequence[Any] = fetched.headers
    if any(headers):
        headers = [[(name, written(it)) for name, it in some] if some else None for some in headers]
    fields = map(times.get, fetched.times), repeat(fetched.partition.id), fetched.offsets
    lines: Iterable[Line] = map(
        Line, *fields, _keys(fetched.keys), headers, *_payloads(fetched.payloads)
    )
    if plays_at != fetched.times:
        lines = [
            line if at == own else replace(line, plays_at=_time(at))
            for line, own, at in zip(lines, fetched.times, plays_at, strict=True)
        ]
    return _ENCODER.encode_lines(lines)


def _time(time: int) -> str | int:
    """A producer may set any number. One that is no time is kept, as its milliseconds."""
    if not is_time(time):
        return time // 10**6
    return f"{_second(time // 10**9)}.{time // 10**6 % 1000:03}Z"


@lru_cache(maxsize=64)
def _second(second: int) -> str:
    return iso_time(second * 10**9).removesuffix("Z")


def _keys(keys: Sequence[bytes | None]) -> list[Any]:
    with suppress(UnicodeDecodeError):
        if all(keys):
            return list(map(bytes.decode, keys))  # type: ignore[arg-type]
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
