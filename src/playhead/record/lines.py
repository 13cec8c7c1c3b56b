"""Messages as the lines of a recording, made a column at a time."""

from base64 import b64encode
from collections.abc import Sequence
from functools import lru_cache

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import BYTES, TEXT, Column
from playhead.core.headers import Headers
from playhead.core.payloads import are_objects
from playhead.core.recording import written
from playhead.core.text import iso_time
from playhead.core.times.time_format import EARLIEST, LATEST
from playhead.targets.reader import Fetched

_encode = msgspec.json.Encoder().encode


def lines_of(fetched: Fetched) -> memoryview:
    return columns.data_of(
        columns.joined(
            b'{"time":',
            _times(fetched.times),
            b',"partition":%b,"offset":' % _encode(fetched.partition.id),
            pa.array(fetched.offsets, pa.int64()).cast(TEXT).view(BYTES),
            columns.from_bytes(list(map(_key, fetched.keys))),
            columns.from_bytes(list(map(_headers, fetched.headers)))
            if any(fetched.headers)
            else b"",
            *_payloads(fetched.payloads),
            b"}\n",
        )
    )


def _times(times: Sequence[int]) -> Column:
    """Messages come in bursts, so each distinct time is spelled once."""
    spelled = {time: _time(time) for time in set(times)}
    return columns.from_bytes(list(map(spelled.get, times)))


def _time(time: int) -> bytes:
    """A producer may set any number. One that is no time is kept, as its milliseconds."""
    if not EARLIEST <= time < LATEST:
        return b"%d" % (time // 10**6)
    return b'"%b.%03dZ"' % (_second(time // 10**9), time // 10**6 % 1000)


@lru_cache(maxsize=64)
def _second(second: int) -> bytes:
    return iso_time(second * 10**9)[:-1].encode()


def _key(key: bytes | None) -> bytes:
    if key is None:
        return b""
    try:
        return b',"key":' + _encode(key.decode())
    except UnicodeDecodeError:
        return b',"key":' + _encode(written(key))


def _headers(headers: Headers | None) -> bytes:
    if not headers:
        return b""
    return b',"headers":' + _encode([(name, written(value)) for name, value in headers])


def _payloads(payloads: Sequence[bytes | None]) -> tuple[Column | bytes, Column]:
    """A JSON object on one line stands in the line as it is."""
    column = columns.from_bytes(payloads)
    is_object = are_objects(payloads, column, with_control_fields=True)
    if is_object.all():
        return b',"json":', column
    others = columns.from_bytes(
        [_other(payloads[row]) for row in np.flatnonzero(~is_object).tolist()]
    )
    names = pc.if_else(is_object, pa.scalar(b',"json":', BYTES), None)
    return names, pc.replace_with_mask(column, ~is_object, others)


def _other(payload: bytes | None) -> bytes:
    if payload is None:
        return b""
    try:
        return b',"text":' + _encode(payload.decode())
    except UnicodeDecodeError:
        return b',"base64":"%b"' % b64encode(payload)
