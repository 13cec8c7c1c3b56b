"""Moves the time fields of events, so that a recording looks live."""

import secrets
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from playhead.core import columns
from playhead.core.batch import Batch, emit_time
from playhead.core.errors import BadInput
from playhead.core.json_text import FIELDS
from playhead.core.stream import Stream
from playhead.core.times.time_format import SECOND, DayOrderUnknown, TimeFormat
from playhead.order.schedule import Schedule
from playhead.read.formats.tables import column_named

_Fields = dict[str, msgspec.Raw]


class Retiming(msgspec.Struct, frozen=True):
    """What one retimed run keeps across resumes."""

    mode: str
    shift_ns: int = 0
    salt: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0  # makes the run's event ids its own


def begin_retiming(schedule: Schedule) -> Retiming:
    mode = schedule.options.retime
    if mode == "off":
        return Retiming(mode)
    # Whole seconds, so that fields of any precision move by the same amount.
    shift = round((time.time_ns() - schedule.timeline.first) / SECOND) * SECOND
    return Retiming(mode, shift if mode == "shift" else 0, secrets.randbits(53))


class Retimer:
    def __init__(self, schedule: Schedule, retiming: Retiming) -> None:
        self._schedule, self._retiming = schedule, retiming
        self._streams = schedule.timeline.catalogue.streams
        self._rewrites = retiming.mode != "off" or any(it.played_at_field for it in self._streams)
        self._latest = 0
        self._paths = lru_cache(4096)(self._find_paths)

    def identified(self, batch: Batch) -> Batch:
        if self._retiming.salt:
            batch.events["id"][:, 1] += np.uint64(self._retiming.salt)
        return batch

    def retimed(self, batch: Batch, now: float) -> Batch:
        """`now` is the timer's reading, against which the batch's due times stand."""
        if not self._rewrites:
            return batch
        played_at = msgspec.Raw(b'"%b"' % emit_time())
        records = []
        for record, number, by in zip(
            map(FIELDS.decode, batch.payloads.to_pylist()),
            batch.events["stream"].tolist(),
            self._moves(batch, now),
            strict=True,
        ):
            stream = self._streams[number]
            if by is not None:
                self._move(record, number, by)
            if stream.played_at_field:
                record[stream.played_at_field] = played_at
            records.append(msgspec.json.encode(record))
        return replace(batch, payloads=columns.from_bytes(records))

    def _moves(self, batch: Batch, now: float) -> Iterable[int | None]:
        schedule, events = self._schedule, batch.events
        if self._retiming.mode == "off":
            return [None] * len(batch)
        if self._retiming.mode == "shift":
            passes = (events["position"] // len(schedule.timeline)).tolist()
            return [self._retiming.shift_ns + count * schedule.recorded_period for count in passes]
        due = time.time_ns() + (np.nan_to_num(events["due"] - now) * SECOND).astype(np.int64)
        # Two clocks are read a moment apart, which must not let time step back.
        due = np.maximum(due, self._latest)
        self._latest = int(due[-1])
        grain = schedule.timeline.grain
        return list(((due - events["time"]) // grain * grain).tolist())

    def _move(self, record: _Fields, number: int, by: int) -> None:
        stream, has_moved = self._streams[number], False
        for path in self._paths(number, tuple(record)):
            has_moved |= _move_field(record, path, by, stream, not has_moved)

    def _find_paths(self, number: int, keys: tuple[str, ...]) -> list[str]:
        stream = self._streams[number]
        paths = (*stream.time_fields, *stream.retime_fields)
        found = (column_named(keys, path) or ("." in path and path) for path in paths)
        return list(dict.fromkeys(path for path in found if path))


def _move_field(record: _Fields, path: str, by: int, stream: Stream, is_event_time: bool) -> bool:
    if path in record:
        moved = _moved(bytes(record[path]), by, stream.spelling, is_event_time)
        if moved:
            record[path] = msgspec.Raw(moved)
        return bool(moved)
    head, _, rest = path.partition(".")
    parent = column_named(record, head)
    if not rest or parent is None or not bytes(record[parent]).startswith(b"{"):
        return False
    inner = FIELDS.decode(record[parent])
    has_moved = _move_field(inner, column_named(inner, rest) or rest, by, stream, is_event_time)
    record[parent] = msgspec.Raw(msgspec.json.encode(inner))
    return has_moved


def _moved(token: bytes, by: int, spelling: TimeFormat, is_event_time: bool) -> bytes:
    """The token of the later time, or nothing for a value that is no time."""
    is_string = token.startswith(b'"')
    text = msgspec.json.decode(token) if is_string else token.decode()
    # The stated format is the event time's. Another field may have one that explains itself.
    stated = spelling.format or spelling.origin is not None
    plain = [TimeFormat(zone=spelling.zone)] if stated and not is_event_time else []
    for candidate in (*plain, spelling):
        try:
            moved = candidate.moved(text, by, exact=is_event_time)
        except (ValueError, DayOrderUnknown):
            continue
        except OverflowError:
            raise BadInput("--retime shift has passed the year 9999. Use --retime wall.") from None
        return msgspec.json.encode(moved) if is_string else moved.encode()
    return b""
