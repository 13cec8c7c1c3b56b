"""Reduces an event to two numbers, alike whether it is expected or found: its id and content."""

import binascii
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import msgspec
import numpy as np
import pyarrow.compute as pc
import xxhash

from playhead.core import columns
from playhead.core.batch import Batch, emit_time
from playhead.core.columns import Column, Numbers
from playhead.core.headers import Headers, header_bytes, unpack_headers
from playhead.core.stream import CONTROL_FIELDS
from playhead.targets.base import Framing
from playhead.targets.payloads import payloads as sent_payloads
from playhead.targets.reader import Fetched

# Blanks what is set at the moment of sending, in payloads of these streams.
Unstamp: TypeAlias = Callable[[Column, Numbers], Column]

_ID = re.compile(rb"[0-9a-f]{32}")
_TAIL = r'^"_event_id":"[0-9a-f]{32}","_emit_ts":"[0-9T:.Z-]{27}"\}$'
_TIME_BYTES = len('","_emit_ts":""}') + len(emit_time())
_TAIL_BYTES = len('"_event_id":"') + 32 + _TIME_BYTES
_FOLD = np.uint64(0xC2B2AE3D27D4EB4F)


@dataclass
class Events:
    """In the form in which they travel."""

    payloads: Column
    keys: Column | None
    # Per event: None where the control fields are in the payload, else all of its headers.
    apart: Sequence[Headers | None] | None
    # Where they are in the payload, the headers that it should not have.
    strays: Sequence[Headers | None] | None = None


def folded(ids: Numbers) -> Numbers:
    """64 bits of each 128-bit id."""
    return np.asarray(ids[:, 0] + ids[:, 1] * _FOLD)


def expected_events(batch: Batch, framing: Framing) -> Events:
    is_apart = (batch.is_message & framing.messages_apart) | framing.records_apart
    keys = batch.keys if framing.has_keys else None
    payloads = sent_payloads(batch, is_apart, emit_time())
    if not is_apart.any():
        return Events(payloads, keys, None)
    scenario = "_scenario", batch.catalogue.scenario
    packed = [None] * len(batch) if batch.headers is None else batch.headers.to_pylist()
    apart = [
        [
            *(it for it in unpack_headers(own) if it[0] not in CONTROL_FIELDS),
            *(("_stream", stream), scenario),
        ]
        if flag
        else None
        for flag, own, stream in zip(
            is_apart.tolist(), packed, batch.stream_names().to_pylist(), strict=True
        )
    ]
    return Events(payloads, keys, apart)


def found_events(fetched: Fetched, framing: Framing) -> tuple[Numbers, Events, int]:
    """The ids and the events that some replay has sent, and how many others there are."""
    payloads, keys, headers = _unpacked(fetched)
    column = columns.from_bytes(payloads)
    tails = pc.binary_slice(column, -_TAIL_BYTES, 2**31 - 1)
    ids = pc.binary_slice(tails, -32 - _TIME_BYTES, -_TIME_BYTES)
    is_ours = columns.mask_of(pc.match_substring_regex(tails, _TAIL))
    events = Events(column, columns.from_bytes(keys) if framing.has_keys else None, None)
    if any(headers):
        beside = list(map(_id_in, headers))
        ids = pc.coalesce(columns.from_bytes(beside), ids)
        is_ours = is_ours | np.array([it is not None for it in beside])
        events.apart = [it if found else None for it, found in zip(headers, beside, strict=True)]
        events.strays = headers
    rows = np.flatnonzero(is_ours)
    digits = columns.data_of(ids.take(rows))
    numbers = np.frombuffer(binascii.unhexlify(digits), "<u8").reshape(-1, 2)
    return folded(numbers), taken(events, rows), len(payloads) - len(rows)


def taken(events: Events, rows: Numbers) -> Events:
    if len(rows) == len(events.payloads):
        return events
    apart, strays = (it and [it[row] for row in rows] for it in (events.apart, events.strays))
    keys = None if events.keys is None else events.keys.take(rows)
    return Events(events.payloads.take(rows), keys, apart, strays)


def _id_in(headers: Headers | None) -> bytes | None:
    for name, value in headers or ():
        if name == "_event_id" and _ID.fullmatch(digits := header_bytes(value) or b""):
            return digits
    return None


def _unpacked(
    fetched: Fetched,
) -> tuple[Sequence[bytes | None], Sequence[bytes | None], Sequence[Headers | None]]:
    """An event that was packed holds many, as lines."""
    if not any(it and it.endswith(b'Z"}\n') for it in fetched.payloads):
        return fetched.payloads, fetched.keys, fetched.headers
    rows = [
        (line, key, headers)
        for payload, key, headers in zip(
            fetched.payloads, fetched.keys, fetched.headers, strict=True
        )
        for line in (
            payload[:-1].split(b"\n")
            if payload and payload.endswith(b'Z"}\n') and not _id_in(headers)
            else [payload]
        )
    ]
    payloads, keys, all_headers = zip(*rows, strict=True)
    return payloads, keys, all_headers


def content_marks(
    events: Events, streams: Numbers, framing: Framing, unstamp: Unstamp | None
) -> Numbers:
    """A hash of each event's payload, key and headers, without the time of sending."""
    payloads = unstamp(events.payloads, streams) if unstamp else events.payloads
    bodies = pc.binary_slice(payloads, 0, -_TIME_BYTES)
    headers = np.zeros(len(payloads), np.uint64)
    if events.apart:
        bodies = pc.if_else([it is not None for it in events.apart], payloads, bodies)
        ignored = {*framing.added_headers, "_event_id", "_emit_ts"}
        headers = _hashes(_canonical(it, ignored) for it in events.strays or events.apart)
    keys = np.zeros_like(headers) if events.keys is None else hashes_of(events.keys)
    return np.asarray((hashes_of(bodies) * _FOLD + keys) * _FOLD + headers)


def _canonical(headers: Headers | None, ignored: set[str]) -> bytes | None:
    """Only headers of one name have an order everywhere, and Kafka's have no types."""
    kept = [(name, header_bytes(value)) for name, value in headers or () if name not in ignored]
    return msgspec.msgpack.encode(sorted(kept, key=lambda it: it[0])) if kept else None


def hashes_of(column: Column) -> Numbers:
    """0 for null, which tells a tombstone from an empty payload."""
    return _hashes(column.to_numpy(zero_copy_only=False))


def _hashes(values: Iterable[bytes | None]) -> Numbers:
    digest = xxhash.xxh3_64_intdigest
    return np.array([0 if value is None else digest(value) for value in values], np.uint64)
