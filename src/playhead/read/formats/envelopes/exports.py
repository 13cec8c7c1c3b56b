"""The JSON that Kafka's tools and IoT Hub write. A new envelope is one class here."""

from base64 import b64decode
from typing import Any

import msgspec
from msgspec import Raw

from playhead.core import json_text
from playhead.core.errors import Invalid
from playhead.core.headers import pack_headers
from playhead.read.formats.envelopes.entries import NULL, Envelope, as_sent, format_of, headers_in
from playhead.read.formats.envelopes.message import Message


class _Kcat(Envelope):
    title, mark, grows = "kcat's JSON", b'"payload"', True

    topic: str
    partition: int
    offset: int
    payload: Raw
    ts: int | None = None
    key: Raw = NULL
    headers: Raw = NULL

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        return first.keys() >= {"topic", "partition", "offset", "key", "payload"}

    def message(self) -> Message:
        parts = as_sent(self.payload), as_sent(self.key), headers_in(self.headers)
        return Message(self.ts, *parts, self.partition, self.offset, self.topic)


class _RedpandaPart(msgspec.Struct, rename="camel"):
    payload: Raw = NULL
    raw_payload: bytes | None = None
    encoding: str = ""
    is_payload_null: bool = False


def _redpanda_bytes(token: Raw) -> bytes | None:
    part = msgspec.json.decode(token, type=_RedpandaPart | None)
    if part is None or part.is_payload_null or part.encoding in ("null", "none"):
        return None
    if part.raw_payload is not None:
        return bytes(part.raw_payload)
    if part.encoding in ("binary", "utf8WithControlChars", "uint"):
        raise Invalid(
            "has a binary part, whose bytes the export left out. Save the messages again in "
            "Redpanda Console, with the raw data included"
        )
    # The console shows a document indented, and a string in quotes even where it was none.
    is_document = part.encoding == "json" or not bytes(part.payload).startswith(b'"')
    return json_text.compact(part.payload) if is_document else as_sent(part.payload)


class _Redpanda(Envelope):
    title, mark = "Redpanda Console's export", b'"partitionID"'

    partition: int = msgspec.field(name="partitionID")
    offset: int
    timestamp: int
    key: Raw = NULL
    value: Raw = NULL
    headers: Raw = NULL

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        is_part = isinstance(first.get("value"), dict) and "encoding" in first["value"]
        return is_part and first.keys() >= {"partitionID", "offset", "timestamp"}

    def message(self) -> Message:
        parts = _redpanda_bytes(self.value), _redpanda_bytes(self.key)
        headers = headers_in(self.headers, _redpanda_bytes)
        return Message(self.timestamp, *parts, headers, self.partition, self.offset)


_AKHQ_FIELDS = {
    *("topic", "partition", "offset", "timestamp", "timestampType", "key", "value", "headers"),
    *("keySchemaId", "valueSchemaId", "keySubject", "valueSubject", "exceptions", "truncated"),
}


class _Akhq(Envelope):
    title, mark = "AKHQ's export", b'"offset"'

    partition: int
    offset: int
    timestamp: int | float | str
    key: Raw = NULL
    value: Raw = NULL  # it leaves out what is null
    headers: Raw = NULL
    truncated: bool | None = None

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        """Its names are common ones, so it takes an array that has no others."""
        return (
            is_array
            and {"partition", "offset", "timestamp"} < first.keys() <= _AKHQ_FIELDS
            and isinstance(first.get("value"), str | None)
        )

    def message(self) -> Message:
        if self.truncated:
            raise Invalid("has a value that AKHQ cut short. Download the topic without truncation")
        # Java writes a time with its zone's name in brackets, or as seconds.
        time = self.timestamp if isinstance(self.timestamp, int) else str(self.timestamp)
        time = time.partition("[")[0] if isinstance(time, str) else time
        parts = as_sent(self.value), as_sent(self.key), headers_in(self.headers)
        return Message(time, *parts, self.partition, self.offset)


class _KafkaUi(Envelope, rename="pascal"):
    title, mark = "Kafka UI's export", b'"Partition"'

    partition: int
    offset: int
    timestamp: int | str
    key: Raw = NULL
    value: Raw = NULL
    content: Raw = NULL  # its name for the value until version 0.6
    headers: Raw = NULL

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        needed = {"Partition", "Offset", "Timestamp", "Headers"}
        return needed <= first.keys() <= needed | {"Key", "Value", "Content"}

    def message(self) -> Message:
        payload = as_sent(self.content if self.value == NULL else self.value)
        parts = payload, as_sent(self.key), headers_in(self.headers)
        return Message(self.timestamp, *parts, self.partition, self.offset)


class _IotSystem(msgspec.Struct, rename="camel"):
    connection_device_id: str | None = None


class _IotHub(Envelope, rename="pascal"):
    title, mark, grows = "IoT Hub's routing", b'"EnqueuedTimeUtc"', True

    enqueued_time_utc: str
    body: Raw
    system_properties: _IotSystem = msgspec.field(default_factory=_IotSystem)
    properties: dict[str, str | bool | int | float | None] | None = None

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        return first.keys() >= {"EnqueuedTimeUtc", "SystemProperties", "Body"}

    def message(self) -> Message:
        """A body is JSON where the device said so, and otherwise base64."""
        payload, device = as_sent(self.body), self.system_properties.connection_device_id
        if payload and bytes(self.body).startswith(b'"'):
            try:
                payload = b64decode(payload, validate=True)
            except ValueError:
                raise Invalid("has a Body that is neither JSON nor base64") from None
        headers = pack_headers(list((self.properties or {}).items()))
        return Message(
            self.enqueued_time_utc, payload, device.encode() if device else None, headers
        )


KCAT = format_of(_Kcat, names_topics=True)
REDPANDA, AKHQ, KAFKA_UI = format_of(_Redpanda), format_of(_Akhq), format_of(_KafkaUi)
IOT_HUB = format_of(_IotHub)
