"""Events as REST shows them, and the ids by which they are found again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import PurePosixPath
from typing import Self

import msgspec
import numpy as np
import xxhash

from playhead.console.errors import NotFound
from playhead.console.fields import is_message_file, keys_of, label_of, name_of, record_of
from playhead.console.snapshot import Snapshot
from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.headers import HeaderValue, unpack_headers
from playhead.core.limits import MEGABYTE
from playhead.core.stream import Stream
from playhead.core.text import shortened
from playhead.order import Timeline
from playhead.read.formats.messages import offset_and_label

PAGE_BYTES = 4 * MEGABYTE
_ID = re.compile(r"([0-9a-f]{12})-([0-9a-f]{16})-([0-9a-f]{32})")
_SIGN = 2**63  # added to times, so that ids sort by time as text
_LABEL_FIELDS = 5
_CARRIER = b'{"_payload":'


def mark_of(session: str) -> str:
    return xxhash.xxh3_64_hexdigest(session.encode())[:12]


@dataclass(frozen=True)
class MessageId:
    """Made of content and time, not position: when files change, it never means another event."""

    session_mark: str
    time: int
    event_id: str

    @classmethod
    def of(cls, session: str, event: Numbers) -> Self:
        return cls(mark_of(session), int(event["time"]), event["id"].astype("<u8").tobytes().hex())

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _ID.fullmatch(text)):
            raise NotFound(f"{shortened(text)!r} is no message id. Take one from a page.")
        return cls(parts[1], int(parts[2], 16) - _SIGN, parts[3])

    def __str__(self) -> str:
        return f"{self.session_mark}-{self.time + _SIGN:016x}-{self.event_id}"

    def find(self, timeline: Timeline) -> int | None:
        low, high = np.frombuffer(bytes.fromhex(self.event_id), "<u8")
        position, stop = timeline.position_at(self.time), timeline.position_at(self.time + 1)
        while position < stop:
            span = timeline.span_at(position)
            ties = span.events["id"][position - span.position : stop - span.position]
            if len(rows := np.flatnonzero((ties[:, 0] == low) & (ties[:, 1] == high))):
                return position + int(rows[0])
            position += len(ties)
        return None

    def position_in(self, timeline: Timeline) -> int:
        if (position := self.find(timeline)) is None:
            raise NotFound(
                "That message is no longer there. Its file may have changed: page again."
            )
        return position


def event_at(timeline: Timeline, position: int) -> Numbers:
    span = timeline.span_at(position)
    event: Numbers = span.events[position - span.position]
    return event


def id_at(session: str, timeline: Timeline, position: int) -> MessageId:
    return MessageId.of(session, event_at(timeline, position))


def page(snapshot: Snapshot, timeline: Timeline, positions: Sequence[int]) -> list[bytes]:
    """Messages as JSON, with their values as recorded. Large ones make a page shorter."""
    messages: list[bytes] = []
    room = PAGE_BYTES
    for _, neighbours in groupby(enumerate(positions), lambda it: it[1] - it[0]):
        run = [position for _, position in neighbours]
        for batch in timeline.batches(run[0], run[-1] + 1):
            for message in _messages(snapshot, timeline, batch):
                messages.append(message)
                if (room := room - len(message)) <= 0:
                    return messages
    return messages


def _messages(snapshot: Snapshot, timeline: Timeline, batch: Batch) -> Iterator[bytes]:
    for event, payload, key, headers, original in zip(
        batch.events,
        batch.objects().to_pylist(),
        keys_of(batch),
        [b""] * len(batch) if batch.headers is None else batch.headers.to_pylist(),
        batch.raw().to_pylist(),
        strict=True,
    ):
        stream = timeline.catalogue.streams[event["stream"]]
        place = timeline.place(int(event["position"]))
        # A message that is no JSON object lies on the tape inside one.
        is_carried = bool(event["form"]) and payload.startswith(_CARRIER)
        is_carried = is_carried and "_payload" not in record_of(original)
        yield msgspec.json.encode(
            {
                "id": str(MessageId.of(snapshot.session, event)),
                "label": _label(place, payload, stream, key),
                "topic": stream.name,
                "session": snapshot.session,
                "timestampMsec": (int(event["time"]) - snapshot.origin) // 10**6,
                "untimed": is_message_file(place) and offset_and_label(place)[0] is None,
                "place": place,
                "key": _key(key, bool(event["form"])),
                "headers": [(name, _shown(value)) for name, value in unpack_headers(headers)],
                "value": msgspec.Raw(payload[len(_CARRIER) : -1] if is_carried else payload),
            }
        )


def _label(place: str, payload: bytes, stream: Stream, key: bytes) -> str:
    if is_message_file(place):
        return label_of(place)
    record = record_of(payload)
    by_key = key and f"{stream.key} {key.decode(errors='replace')}".lstrip()
    values = (
        str(value)
        for name, value in islice(record.items(), _LABEL_FIELDS)
        if isinstance(value, str | int | float) and name not in (*stream.time_fields, "_payload")
    )
    return shortened(
        name_of(record) or by_key or " · ".join(values) or PurePosixPath(place).name, 120
    )


def _key(key: bytes, is_message: bool) -> object:
    return msgspec.Raw(key) if is_message and record_of(key) else _shown(key) or None


def _shown(value: HeaderValue) -> object:
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError:
        return {"base64": value}
