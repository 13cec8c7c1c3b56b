"""The Avro files of Event Hubs Capture, and of IoT Hub's routing to storage."""

from collections.abc import Iterator
from functools import partial

import msgspec

from playhead.core.errors import BadInput, Setting
from playhead.read.avro_scan import AvroPiece, captured_messages
from playhead.read.files import DataFile
from playhead.read.formats.avro_blocks import MAGIC, avro_pieces
from playhead.read.formats.envelopes.message import Message, timed_records
from playhead.read.formats.recognition import placed
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.read.scan_pool import SCAN_POOL

_FIELDS = (b'"EnqueuedTimeUtc"', b'"SystemProperties"', b'"Properties"', b'"Body"')
_MESSAGES = msgspec.msgpack.Decoder(list[Message])


def _recognises(head: bytes) -> bool:
    return head.startswith(MAGIC) and all(name in head[:4096] for name in _FIELDS)


def _read(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    return (partial(_records, piece, settings) for piece in avro_pieces(file))


def _records(piece: AvroPiece, settings: ReadSettings) -> Records:
    size = sum(len(data) for _, data in piece.blocks)
    try:
        messages = _MESSAGES.decode(SCAN_POOL.run(size, captured_messages, piece))
    except (msgspec.ValidationError, LookupError, TypeError, AttributeError):
        raise BadInput(
            "has the fields of Event Hubs Capture, but of other types. To play its rows, use ",
            Setting("read_as", "records"),
            ".",
            place=piece.file,
        ) from None
    return timed_records(messages, [], settings)


CAPTURE = Format(_read, recognises=_recognises, topics=placed)
