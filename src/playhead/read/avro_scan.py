"""Decodes Avro's blocks. It also runs in child processes, so it imports next to nothing."""

import itertools
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import msgspec
from msgspec.structs import replace

from playhead.core.errors import BadInput
from playhead.core.headers import header_bytes, pack_headers
from playhead.core.hub_messages import from_properties

# The partition key, as each kind of producer leaves it.
_KEYS = (
    "x-opt-partition-key",
    "x-opt-kafka-key",
    "connectionDeviceId",
    "iothub-connection-device-id",
)
# Avro writes text and bytes alike, and fastavro reads bytes sooner.
_SELDOM_READ = ("Offset", "EnqueuedTimeUtc")


class AvroPiece(msgspec.Struct, frozen=True):
    file: str
    schema: Any
    first_place: int
    blocks: list[tuple[int, bytes]]  # how many records each holds, and their bytes

    def rows(self) -> Iterator[Any]:
        """A block is encoded as an array is, and as one it takes a single call."""
        import fastavro

        place = self.first_place
        try:
            array = fastavro.parse_schema({"type": "array", "items": self.schema})
            for count, data in self.blocks:
                fastavro.schemaless_writer(start := BytesIO(), "long", count)
                stream = BytesIO(b"".join([start.getvalue(), data, b"\0"]))
                rows: Any = fastavro.schemaless_reader(stream, array)
                if stream.read(1):
                    raise ValueError
                yield from rows
                place += count
        except Exception:  # fastavro lets through whatever a wrong byte leads to
            words = "its records from here on do not fit its Avro schema. Copy the file again."
            raise BadInput(words, place=self.file, line=place) from None


def captured_messages(piece: AvroPiece) -> bytes:
    """Capture's or IoT Hub's rows as the fields of `Message`, in MessagePack."""
    fields = [
        it | {"type": "bytes"} if it["name"] in _SELDOM_READ and it["type"] == "string" else it
        for it in piece.schema["fields"]
    ]
    rows = replace(piece, schema=piece.schema | {"fields": fields}).rows()
    return msgspec.msgpack.encode(list(map(_fields, itertools.count(piece.first_place), rows)))


def _fields(place: int, row: dict[str, Any]) -> tuple[Any, ...]:
    system, key, headers = row["SystemProperties"] or {}, None, b""
    for name in _KEYS:
        if name in system:
            key = header_bytes(system[name])
            break
    if properties := row["Properties"]:
        key, pairs = from_properties(key, properties)
        headers = pack_headers(pairs)
    time = system.get("x-opt-enqueued-time")
    if not isinstance(time, int):
        time = row["EnqueuedTimeUtc"]  # in whole seconds
        time = time.decode(errors="replace") if isinstance(time, bytes) else time
    return time, row["Body"], key, headers, 0, row.get("SequenceNumber", 0), "", place
