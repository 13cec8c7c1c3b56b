"""Reads a hub back. It sets no owner level and stores no position, so no other reader notices."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import datetime

from playhead.core.credentials import SignIn
from playhead.core.headers import Headers, header_bytes
from playhead.core.hub_messages import from_properties
from playhead.core.text import EPOCH
from playhead.targets.eventhub import amqp
from playhead.targets.eventhub.access import Access
from playhead.targets.eventhub.links import Receiver
from playhead.targets.eventhub.options import HubTarget
from playhead.targets.reader import Extent, Fetched, Partition, Reader

_QUIET_SECONDS = 0.25
# After so long without a message, what is still awaited may have been taken by retention.
_RECHECK_SECONDS = 2.0
_NO_STOP = 2**63


class HubReader(Reader):
    def __init__(self, target: HubTarget, sign_in: SignIn) -> None:
        self._hub, self._group = target.hub, target.consumer_group
        self._access = Access(target, sign_in, "Receiver")
        try:
            # A missing role or consumer group shows only when a receiver attaches.
            partition, extent = next(iter(self.extents().items()))
            with self._access.explaining(), ExitStack() as links:
                self._attach({partition: extent.end - 1}, links)
        except BaseException:
            self.close()
            raise

    def extents(self) -> dict[Partition, Extent]:
        return {partition: extent for partition, extent, _ in self._described()}

    def _described(self) -> Iterator[tuple[Partition, Extent, int]]:
        """Each partition, with the time of its last event in ms."""
        with self._access.explaining():
            connection = self._access.connection()
            ids = connection.partition_ids()
            answers = connection.describe_partitions(ids)
        for name, it in zip(ids, answers, strict=True):
            end = it[b"last_enqueued_sequence_number"] + 1
            first = end if it[b"is_partition_empty"] else it[b"begin_sequence_number"]
            yield Partition(self._hub, name), Extent(first, end), it[b"last_enqueued_time_utc"]

    def offsets_at(self, time: int) -> dict[Partition, int]:
        wanted = max(time // 1_000_000, 1)  # the hub's times are in ms
        described = list(self._described())
        found = {partition: extent.end for partition, extent, _ in described}
        stop = {
            it: found[it]
            for it, extent, last in described
            if extent.first < extent.end and last >= wanted
        }
        after = dict.fromkeys(stop, EPOCH + (wanted - 1) * amqp.MILLISECOND)
        for fetched in filter(None, self._read(after, stop)):
            for offset, enqueued in zip(fetched.offsets, fetched.times, strict=True):
                if enqueued >= wanted * 1_000_000:
                    found[fetched.partition], stop[fetched.partition] = offset, 0
                    break
        return found

    def read(
        self, start: Mapping[Partition, int], stop: Mapping[Partition, int] | None = None
    ) -> Iterator[Fetched | None]:
        firsts = dict.fromkeys(start, 0) | {it: held.first for it, held in self.extents().items()}
        stops = {it: _NO_STOP if stop is None else stop[it] for it in start}
        # The hub refuses to start past its last event, so the start is given as "after".
        after = {
            it: first - 1 if first > firsts[it] else -1
            for it, first in start.items()
            if max(first, firsts[it]) < stops[it]
        }
        yield from self._read(after, stops)

    def _attach(
        self, after: Mapping[Partition, int | datetime], links: ExitStack
    ) -> dict[Partition, Receiver]:
        connection = self._access.connection()
        receivers = {
            it: links.enter_context(closing(Receiver(connection, self._group, it.id, position)))
            for it, position in after.items()
        }
        for receiver in receivers.values():
            receiver.wait_for_attach()
        return receivers

    def _read(
        self, after: Mapping[Partition, int | datetime], stop: Mapping[Partition, int]
    ) -> Iterator[Fetched | None]:
        """The caller may lower a `stop` on the way."""
        with ExitStack() as links:
            with self._access.explaining():
                receivers = self._attach(after, links)
            reached = dict.fromkeys(receivers, 0)
            recheck_at = time.monotonic() + _RECHECK_SECONDS
            while receivers:
                with self._access.explaining(is_attaching=False):
                    taken = _take(receivers)
                for partition, messages in taken.items():
                    fetched, reached[partition] = _decoded(partition, messages, stop[partition])
                    if fetched.offsets:
                        yield fetched
                    recheck_at = time.monotonic() + _RECHECK_SECONDS
                if not taken:
                    yield None
                    if time.monotonic() > recheck_at and _NO_STOP not in stop.values():
                        recheck_at = time.monotonic() + _RECHECK_SECONDS
                        reached = {it: extent.first for it, extent in self.extents().items()}
                for partition in [it for it in receivers if reached[it] >= stop[it]]:
                    receivers.pop(partition).close()

    def close(self) -> None:
        self._access.close()


def _take(receivers: Mapping[Partition, Receiver]) -> dict[Partition, list[bytes]]:
    """What has come, after a short wait if that is nothing."""
    changed = next(iter(receivers.values())).connection.changed
    with changed:
        for wait in (0, _QUIET_SECONDS):
            changed.wait_for(lambda: any(it.messages for it in receivers.values()), wait)
            if taken := {it: got for it, link in receivers.items() if (got := link.take())}:
                break
    return taken


def _decoded(partition: Partition, messages: list[bytes], stop: int) -> tuple[Fetched, int]:
    """Those before `stop`, and the offset that comes next."""
    offsets: list[int] = []
    times: list[int] = []
    keys: list[bytes | None] = []
    payloads: list[bytes | None] = []
    headers: list[Headers | None] = []
    for message in messages:
        annotations, properties, body = amqp.decode_message(message)
        if (offset := annotations["x-opt-sequence-number"]) >= stop:
            break
        # The key of an event that came in through the Kafka endpoint has a name of its own.
        sent_key = annotations.get("x-opt-kafka-key", annotations.get(amqp.PARTITION_KEY))
        key, recorded = from_properties(header_bytes(sent_key), properties)
        offsets.append(offset)
        times.append((annotations["x-opt-enqueued-time"] - EPOCH) // amqp.MILLISECOND * 1_000_000)
        keys.append(key)
        payloads.append(body)
        headers.append(recorded or None)
    return Fetched(partition, offsets, times, keys, payloads, headers), offset + 1
