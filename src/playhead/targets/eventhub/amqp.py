"""The pre-encoded route to Event Hubs, and all else that touches the SDK's private parts.

The SDK encodes each event in Python, twice. Here a whole batch is encoded in columns, into the
same bytes. Tests hold the two side by side, and pyproject.toml caps the SDK's version.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np
from azure.eventhub import EventHubProducerClient
from azure.eventhub._pyamqp._encode import encode_payload
from azure.eventhub._pyamqp.error import AMQPException, ErrorCondition, TokenAuthFailure
from azure.eventhub._pyamqp.message import BatchMessage, Message

from playhead.core import columns, network
from playhead.core.columns import Column, Numbers

_SHORT_HEAD = np.frombuffer(b"\x00\x53\x75\xa0", np.uint8)  # a data section with a 1-byte length
_LONG_HEAD = 0x005375B0 << 32  # and with a 4-byte length
_TOKEN_CONDITIONS = {
    401: "amqp:unauthorized-access",
    403: "amqp:unauthorized-access",
    404: "amqp:not-found",
}


def properties_section(properties: Mapping[str, str]) -> bytes:
    return bytes(
        encode_payload(bytearray(), Message(application_properties=dict(properties.items())))
    )


def encode_batch(bodies: Column, properties: Column | None) -> memoryview:
    """Each event is a message, and each message is a data section of the batch."""
    parts = [_data_heads(columns.sizes_of(bodies)), bodies]
    if properties is not None:
        parts.insert(0, properties)
    sizes = np.add.reduce([columns.sizes_of(part) for part in parts])
    return columns.data_of(columns.joined(_data_heads(sizes), *parts))


def _data_heads(sizes: Numbers) -> Column:
    heads = (sizes | _LONG_HEAD).astype(">u8").view(np.uint8).reshape(-1, 8)
    is_short = sizes < 256
    if is_short.any():
        heads[is_short, 3:7] = _SHORT_HEAD
        heads = heads[(np.arange(8) >= 3) | ~is_short[:, None]]
    return columns.cut(heads.ravel(), columns.offsets_from(np.where(is_short, 5, 8)))


class _Sections(np.ndarray):
    """All of a batch's sections, passed off as the content of the first.

    The SDK writes a section's head from `len`, and then copies the whole buffer.
    """

    first_size: int

    def __len__(self) -> int:
        return self.first_size


def batch_message(encoded: memoryview) -> BatchMessage:
    head = 5 if encoded[3] == _SHORT_HEAD[3] else 8
    sections = np.frombuffer(encoded[head:], np.uint8).view(_Sections)
    sections.first_size = int.from_bytes(encoded[4:head])
    return BatchMessage(data=[cast(bytes, sections)])


def complaint_in(error: Exception) -> tuple[str, str]:
    """The hub's condition, such as amqp:not-found, and its words. Empty if it said nothing."""
    for cause in network.causes(error):
        if isinstance(cause, TokenAuthFailure):
            condition = _TOKEN_CONDITIONS.get(cause.status_code, "amqp:internal-error")
            return condition, _text(cause.status_description)
        if isinstance(cause, AMQPException) and cause.condition != ErrorCondition.SocketError:
            return _text(getattr(cause.condition, "value", cause.condition)), _text(
                cause.description
            )
    return "", ""


def _text(value: str | bytes | None) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value or ""


class Link:
    """A sender to one partition, on a connection of its own.

    `send_batch` would connect only at the first event, and repeat a throttled send at once.
    """

    def __init__(self, client: EventHubProducerClient, partition: str) -> None:
        producer: Any = client._create_producer(partition_id=partition)
        producer._create_handler(client._create_auth())
        self._sender = producer._handler
        try:
            self._attach()
        except Exception:
            self.close()
            raise
        self.max_bytes: int = (
            self._sender._link.remote_max_message_size
            or client._amqp_transport.MAX_MESSAGE_LENGTH_BYTES
        )

    def _attach(self) -> None:
        deadline = time.monotonic() + network.CONNECT_SECONDS
        self._sender.open()
        # A refused link passes for ready once. Asking again reads the reason, and raises it.
        while not (self._sender.client_ready() and self._sender.client_ready()):
            if time.monotonic() > deadline:
                raise TimeoutError

    def send(self, encoded: memoryview) -> None:
        self._sender.send_message(batch_message(encoded), timeout=network.SEND_SECONDS)

    def close(self) -> None:
        connection = self._sender._connection
        # Closing the sender would first say goodbye on each link, and fail on a broken one.
        with suppress(Exception):
            connection.close()
