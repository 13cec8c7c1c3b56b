"""What every envelope is opened into, and how such messages become records."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import Setting, Words
from playhead.core.limits import MEGABYTE
from playhead.core.payloads import Form, are_objects, json_value
from playhead.core.text import shortened
from playhead.core.times.column import parse_times
from playhead.core.times.time_format import EARLIEST, LATEST, TimeFormat
from playhead.read.formats.json_records import values_at
from playhead.read.records import ReadSettings, Records, digests_of
from playhead.tape.writer import Reject

_PIECE_BYTES, _MESSAGE_BYTES = 4 * MEGABYTE, 200
_MILLISECOND = 10**6
_AS_BROKERS_WRITE = TimeFormat(day_first=False)


class Message(msgspec.Struct, gc=False, array_like=True):
    time: int | str | None  # the broker's: ms since 1970, or as text
    payload: bytes | None
    key: bytes | None = None
    headers: bytes = b""  # packed
    partition: int | str = 0
    offset: int = 0
    topic: str = ""
    place: int = 0
    envelope: Any = None  # its JSON, where options may name the envelope's fields too
    is_text: bool = False  # even where it looks like JSON


def offset_in(text: str) -> int:
    """For envelopes in which an offset may be anything. What is no offset counts as 0."""
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def pieces_of(found: Iterable[Message | Reject]) -> Iterator[tuple[list[Message], list[Reject]]]:
    """Some messages at a time, each partition's in offset order.

    A piece of a file that is in another order ends only where the time changes. So equal times
    are put in order without holding the whole file.
    """
    piece: list[Message] = []
    rejects: list[Reject] = []
    latest: dict[int | str, int] = {}
    size, is_in_order = 0, True
    for it in found:
        if isinstance(it, Reject):
            rejects.append(it)
            size += len(it.record) + _MESSAGE_BYTES
        else:
            is_in_order = is_in_order and it.offset >= latest.get(it.partition, 0)
            latest[it.partition] = it.offset
        if size >= _PIECE_BYTES and (
            is_in_order or not piece or (isinstance(it, Message) and it.time != piece[-1].time)
        ):
            yield piece if is_in_order else in_offset_order(piece), rejects
            piece, rejects, size = [], [], 0
        if isinstance(it, Message):
            piece.append(it)
            size += len(it.payload or b"") + len(it.headers) + len(it.key or b"") + _MESSAGE_BYTES
    if piece or rejects:
        yield piece if is_in_order else in_offset_order(piece), rejects


def in_offset_order(messages: Sequence[Message]) -> list[Message]:
    """Each partition keeps its places among the others."""
    groups: dict[int | str, list[Message]] = {}
    for message in sorted(messages, key=attrgetter("offset")):
        groups.setdefault(message.partition, []).append(message)
    turns = {partition: iter(group) for partition, group in groups.items()}
    return [next(turns[message.partition]) for message in messages]


def untimed_records(messages: Sequence[Message], rejects: list[Reject]) -> Records:
    """Field names look inside a JSON payload, and then in the envelope if it was kept."""
    payloads = [it.payload for it in messages]
    column = columns.from_bytes(payloads)
    keys = columns.from_bytes([it.key for it in messages])
    headers = columns.from_bytes([it.headers for it in messages])
    is_object = are_objects(payloads, column)
    forms = np.where([it.is_text for it in messages], Form.TEXT, Form.ANY)
    forms[is_object] = Form.OBJECT

    @cache
    def documents() -> list[Any]:
        pairs = zip(payloads, is_object.tolist(), strict=True)
        return [it if is_ready else (it and json_value(it)) or b"null" for it, is_ready in pairs]

    def values(path: str) -> Column:
        found = values_at(documents(), path)
        if found.null_count and messages[0].envelope is not None:
            return pc.coalesce(found, values_at([it.envelope for it in messages], path))
        return found

    places = np.array([it.place for it in messages], np.int64)
    # With its partition and offset in it, each message of a topic has a digest of its own.
    seeds = {it: zlib.crc32(str(it).encode()) << 31 for it in {it.partition for it in messages}}
    offsets = np.array([it.offset ^ seeds[it.partition] for it in messages], "<i8")
    marks = columns.cut_evenly(offsets.view(np.uint8), offsets.itemsize)
    digests = digests_of(columns.joined(marks, keys, headers, column, between=b"\0").to_pylist())
    return Records(
        column, digests, places, values, rejects, keys=keys, headers=headers, forms=forms
    )


def timed_records(
    messages: Sequence[Message], rejects: list[Reject], settings: ReadSettings
) -> Records:
    """With the broker's times. A message that has none is a bad record, unless a field times it."""
    records = untimed_records(messages, rejects)
    records.times, unread = _times([it.time for it in messages])
    if settings.options.time_field:
        unread = [row for row in unread if messages[row].payload is None]
    if not unread:
        return records
    rejects += [_without_time(messages[row]) for row in unread]
    return records.take(np.delete(np.arange(len(messages)), unread))


def _times(given: list[int | str | None]) -> tuple[Numbers, list[int]]:
    """In ns, and the rows that have none. Each distinct time is read once."""
    if set(map(type, given)) == {int}:
        numbers = np.array(given)
        if numbers.min() >= 0 and numbers.max() < LATEST // _MILLISECOND:
            return numbers * _MILLISECOND, []
    distinct = set(given)
    read: dict[int | str | None, int] = {
        it: it * _MILLISECOND
        for it in distinct
        if isinstance(it, int) and it != -1 and EARLIEST <= it * _MILLISECOND < LATEST
    }
    if texts := [it for it in distinct if isinstance(it, str)]:
        times, failed = parse_times(pa.array(texts, columns.TEXT), _AS_BROKERS_WRITE)
        read |= {texts[row]: it for row, it in enumerate(times.tolist()) if row not in failed}
    unread = (
        [] if len(read) == len(distinct) else [n for n, it in enumerate(given) if it not in read]
    )
    return np.array([read.get(it, 0) for it in given], np.int64), unread


def _without_time(message: Message) -> Reject:
    stated = "" if message.time is None else f" ({shortened(str(message.time))})"
    words: list[Words] = [
        f"the message has no usable time of the broker's{stated}. If its payload has one, name "
        "that with ",
        Setting("time_field"),
    ]
    return Reject(message.place, words, (message.payload or b"").decode(errors="replace"))
