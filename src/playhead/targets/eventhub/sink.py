"""Sends over the Event Hubs protocol, on one lane and link for each partition."""

import logging
from contextlib import suppress

import numpy as np

from playhead.core.batch import Batch, emit_time
from playhead.core.columns import Numbers
from playhead.core.credentials import SignIn
from playhead.core.errors import Refused
from playhead.core.hub_messages import routing_keys
from playhead.targets.base import Sink
from playhead.targets.eventhub.access import Access
from playhead.targets.eventhub.amqp import key_section
from playhead.targets.eventhub.encoder import HubEncoder
from playhead.targets.eventhub.keys import key_hashes
from playhead.targets.eventhub.links import Sender
from playhead.targets.eventhub.options import HubTarget

log = logging.getLogger("playhead")

_LANES_BY_KEY = 4  # where the hub does not tell its partitions
_MOST_KEYS = 100  # in flight on one link, which is well within its credit
_BATCH_KEY_BYTES = 1024


class HubSink(Sink):
    def __init__(self, target: HubTarget, sign_in: SignIn, encoder: HubEncoder) -> None:
        self._address, self._encoder = target.address, encoder
        self._access = Access(target, sign_in, "Sender")
        self.is_by_key = target.by_key
        self.partitions: list[str] = []
        self._senders: dict[int, Sender] = {}
        try:
            with self._access.explaining():
                connection = self._access.connection()
            # A hub that is silent on its partitions may still take events by key.
            with suppress(Refused), self._access.explaining():
                self.partitions = connection.partition_ids()
            self.lanes = len(self.partitions) or _LANES_BY_KEY
            self._attach(*range(self.lanes))
        except BaseException:
            self.close()
            raise
        self.batch_bytes = self.max_event_bytes = min(it.max_bytes for it in self._senders.values())
        # By lane, a batch that failed in part, and those of its keys that the hub has stored.
        self._unfinished: dict[int, tuple[Batch, set[str | None]]] = {}

    def _attach(self, *lanes: int) -> None:
        is_by_key = self.is_by_key or not self.partitions
        try:
            self._attach_as(is_by_key, lanes)
        except Refused:
            if is_by_key:
                raise
            self._attach_as(is_by_key := True, lanes)
        if is_by_key:
            self._go_by_key()

    def _attach_as(self, is_by_key: bool, lanes: tuple[int, ...]) -> None:
        with self._access.explaining():
            connection = self._access.connection()
            for lane in lanes:
                if old := self._senders.pop(lane, None):
                    old.close()
                self._senders[lane] = Sender(
                    connection, None if is_by_key else self.partitions[lane]
                )
            for lane in lanes:
                self._senders[lane].wait_for_session()
            for lane in lanes:
                self._senders[lane].wait_for_attach()

    def _go_by_key(self) -> None:
        if not self.is_by_key:
            self.is_by_key = True
            log.info("%s takes no sends to a partition, so events go by key.", self._address)

    def route(self, batch: Batch) -> Numbers:
        return key_hashes(batch) % self.lanes

    def size_of(self, event: Batch, emitted: bytes) -> int:
        key = routing_keys(event)[0] if self.is_by_key else None
        return len(key_section(key)) + len(self._encoder.encode(event, emitted, key))

    def send(self, lane: int, batch: Batch) -> int:
        if not ((sender := self._senders.get(lane)) and sender.is_open):
            self._attach(lane)
        try:
            return self._send(lane, batch)
        except Refused:
            if self._senders[lane].partition is None:
                raise
        self._attach_as(True, (lane,))
        count = self._send(lane, batch)
        self._go_by_key()
        return count

    def _send(self, lane: int, batch: Batch) -> int:
        if lane not in self._unfinished or self._unfinished[lane][0] is not batch:
            self._unfinished[lane] = batch, set()
        sender, stored, emitted = self._senders[lane], self._unfinished[lane][1], emit_time()
        batch = self._encoder.fitting(batch, self.batch_bytes - _BATCH_KEY_BYTES)
        parts = _by_key(batch) if sender.partition is None else {None: batch}
        encoded = {
            key: self._encoder.encode(part, emitted, key)
            for key, part in parts.items()
            if key not in stored
        }
        with self._access.explaining(is_attaching=False):
            sender.send(encoded, stored.add)
        del self._unfinished[lane]
        return sum(map(len, parts.values()))

    def close(self) -> None:
        self._access.close()


def _by_key(batch: Batch) -> dict[str | None, Batch]:
    """The first events, as far as they have few enough keys."""
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(routing_keys(batch)):
        if key not in rows and len(rows) == _MOST_KEYS:
            break
        rows.setdefault(key, []).append(row)
    return {key: batch[np.array(numbers)] for key, numbers in rows.items()}
