"""The Avro files of Event Hubs Capture, and of IoT Hub's routing to storage."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from playhead.core.headers import header_bytes, pack_headers
from playhead.core.hub_messages import from_properties
from playhead.read.files import DataFile
from playhead.read.formats.avro_blocks import MAGIC, avro_pieces
from playhead.read.formats.envelopes.message import Message, timed_records
from playhead.read.formats.recognition import placed
from playhead.read.records import Format, ParseJob, ReadSettings, Records

_FIELDS = (b'"EnqueuedTimeUtc"', b'"SystemProperties"', b'"Properties"', b'"Body"')
# The partition key, as each kind of producer leaves it.
_KEYS = (
    "x-opt-partition-key",
    "x-opt-kafka-key",
    "connectionDeviceId",
    "iothub-connection-device-id",
)


def _recognises(head: bytes) -> bool:
    schema = head[:4096]
    return head.startswith(MAGIC) and all(name in schema for name in _FIELDS)


def _read(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    for piece in avro_pieces(file):
        yield partial(lambda it: _records(it.rows(), it.first_place, settings), piece)


def _records(rows: list[dict[str, Any]], first_place: int, settings: ReadSettings) -> Records:
    return timed_records([_message(*it) for it in enumerate(rows, first_place)], [], settings)


def _message(place: int, row: dict[str, Any]) -> Message:
    """`EnqueuedTimeUtc` has only whole seconds, so the time among the properties comes first."""
    system, key, headers = row["SystemProperties"] or {}, None, b""
    for name in _KEYS:
        if name in system:
            key = header_bytes(system[name])
            break
    if properties := row["Properties"]:
        key, pairs = from_properties(key, properties)
        headers = pack_headers(pairs)
    time = system.get("x-opt-enqueued-time")
    time = time if isinstance(time, int) else row["EnqueuedTimeUtc"]
    return Message(time, row["Body"], key, headers, 0, row.get("SequenceNumber", 0), "", place)


CAPTURE = Format(_read, recognises=_recognises, topics=placed)
