"""The SDK's sender and receiver links, on a shared connection, with messages as bytes."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, cast

import numpy as np
from azure.eventhub import EventHubConsumerClient
from azure.eventhub._pyamqp.constants import MAX_FRAME_SIZE_BYTES, LinkState, SessionState
from azure.eventhub._pyamqp.error import AMQPException
from azure.eventhub._pyamqp.message import BatchMessage

from playhead.core import network
from playhead.core.limits import MEGABYTE
from playhead.targets.eventhub import amqp
from playhead.targets.eventhub.connection import Connection

# How far a partition is read ahead. The first credit is small, as no size is known yet.
_AHEAD_BYTES, _LEAST_CREDIT, _MOST_CREDIT = 2 * MEGABYTE, 4, 2000
_OPEN_SESSION = (SessionState.BEGIN_SENT, SessionState.MAPPED)


class Link:
    def __init__(self, connection: Connection, sdk_endpoint: Any) -> None:
        self.connection = connection
        self._link = connection.attach(sdk_endpoint)

    def wait_for_attach(self) -> None:
        # `get_state` raises the reason for which a link was refused or detached.
        self.connection.wait(
            lambda: self._link.get_state() == LinkState.ATTACHED, network.CONNECT_SECONDS
        )

    def wait_for_session(self) -> None:
        """One that is ended before the hub has begun it can take the whole connection along."""
        self.connection.wait(
            lambda: self._link._session.state != SessionState.BEGIN_SENT, network.CONNECT_SECONDS
        )

    @property
    def is_open(self) -> bool:
        return not self.connection.failure and self._link.state == LinkState.ATTACHED

    def close(self) -> None:
        session = self._link._session
        with self.connection.changed:
            if not self.connection.failure and session.state in _OPEN_SESSION:
                self._link.detach(close=True)
                session.end()
                # At 0 the SDK would renew the window, for the messages still on their way.
                session.incoming_window = -1


class _Sections(np.ndarray):
    """All of a batch's sections, passed off as the content of the first.

    The SDK writes a section's head from `len`, and then copies the whole buffer.
    """

    first_size: int

    def __len__(self) -> int:
        return self.first_size


def batch_message(encoded: memoryview, key: str | None = None) -> BatchMessage:
    head = 5 if encoded[:4] == amqp.SHORT_DATA else 8
    sections = np.frombuffer(encoded[head:], np.uint8).view(_Sections)
    sections.first_size = int.from_bytes(encoded[4:head])
    annotations: Any = key and {amqp.PARTITION_KEY: key}
    return BatchMessage(message_annotations=annotations, data=[cast(bytes, sections)])


class Sender(Link):
    """To one partition or, without one, to the hub, which then goes by each batch's key."""

    def __init__(self, connection: Connection, partition: str | None) -> None:
        super().__init__(connection, connection.producer._create_producer(partition))
        self.partition = partition

    @property
    def max_bytes(self) -> int:
        return self._link.remote_max_message_size or MAX_FRAME_SIZE_BYTES

    def send(
        self, batches: Mapping[str | None, memoryview], on_stored: Callable[[str | None], None]
    ) -> None:
        """Send a batch for each key, all at once. Raises if any was not stored."""
        outcomes: list[Exception | None] = []

        def settled(key: str | None, reason: object, state: dict[str, Any] | None) -> None:
            if state and "accepted" in state:
                on_stored(key)
                outcomes.append(None)
            elif rejection := ((state and state.get("rejected")) or [None])[0]:
                outcomes.append(AMQPException(rejection[0], description=rejection[1]))
            else:
                outcomes.append(self._link._error or ConnectionError())

        with self.connection.changed:
            self.connection.check()
            for key, encoded in batches.items():
                self._link.send_transfer(
                    batch_message(encoded, key), on_send_complete=partial(settled, key)
                )
            self.connection.wait(lambda: len(outcomes) == len(batches), network.SEND_SECONDS)
        for error in filter(None, outcomes):
            raise error


class Receiver(Link):
    """With no owner level, so that it throws no other reader off."""

    def __init__(
        self, connection: Connection, group: str, partition: str, after: int | datetime
    ) -> None:
        """`after` is a sequence number or a time."""
        client: Any = EventHubConsumerClient(consumer_group=group, **connection.settings)
        position = "-1" if after == -1 else after  # as text it is an offset: the beginning
        super().__init__(connection, client._create_consumer(group, partition, position, None))
        self.messages: list[bytes] = []
        self._begun: list[memoryview] = []
        self._credit = _LEAST_CREDIT
        self._link._incoming_transfer = self._on_transfer

    def _on_transfer(self, frame: list[Any]) -> None:
        self._begun.append(frame[11])
        if not frame[5]:  # no more frames of this message
            self.messages.append(b"".join(self._begun))
            self._begun.clear()
            self._link.current_link_credit -= 1
            self._link.delivery_count += 1

    def take(self) -> list[bytes]:
        """The messages that have come, while it asks for more."""
        with self.connection.changed:
            messages, self.messages = self.messages, []
            if messages:
                fitting = _AHEAD_BYTES // max(map(len, messages))
                self._credit = max(_LEAST_CREDIT, min(fitting, 4 * self._credit, _MOST_CREDIT))
            elif not self.is_open:
                raise self.connection.failure or self._link._error or ConnectionError
            if self.is_open and self._link.current_link_credit <= self._credit // 2:
                self._link.flow(link_credit=self._credit)
        return messages
