"""An Event Hub that the real SDK sends to, over AMQP and TLS."""

import asyncio
import json
import threading
import time
import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

from tests.standins import amqp
from tests.standins.faults import Faults
from tests.standins.hub_connection import HubConnection
from tests.standins.serving import Certificate

_FAULTS = {
    *("throttle", "drop", "store_then_drop", "store_no_ack"),
    *("stall", "detach", "close_idle", "expire_token"),
}


@dataclass
class HubEvent:
    partition: str
    partition_key: str | None  # of its batch
    arrived: float  # time.time()
    send: int  # tells batches apart
    encoded: bytes

    @cached_property
    def body(self):
        return b"".join(amqp.bodies(self.encoded))

    @cached_property
    def properties(self):
        return amqp.read_section(self.encoded, amqp.APPLICATION_PROPERTIES) or {}

    @cached_property
    def annotations(self):
        return amqp.read_section(self.encoded, amqp.ANNOTATIONS) or {}

    @property
    def content_type(self):
        fields = amqp.read_section(self.encoded, amqp.PROPERTIES) or []
        return fields[6] if len(fields) > 6 else None

    def json(self):
        return json.loads(self.body)


class HubAddress(AbstractContextManager):
    """The ways to reach a hub that has a `name`, a `port` and a `ca_file`."""

    namespace = "standin.test"  # never resolved: clients connect to `endpoint`

    @property
    def endpoint(self):
        return f"sb://localhost:{self.port}"

    @property
    def options(self):
        """Playhead's options for this hub, all but `--target`."""
        return [
            *("--namespace", self.namespace, "--hub", self.name),
            *("--custom-endpoint", self.endpoint, "--ca-file", self.ca_file),
        ]

    def producer(self, **options):
        """The SDK's own client for this hub. It needs the safe environment."""
        from azure.eventhub import EventHubProducerClient, TransportType
        from azure.identity import ManagedIdentityCredential

        defaults = {
            "fully_qualified_namespace": self.namespace,
            "eventhub_name": self.name,
            "credential": ManagedIdentityCredential(),
            "custom_endpoint_address": self.endpoint,
            "connection_verify": self.ca_file,
            "transport_type": TransportType.Amqp,
        }
        return EventHubProducerClient(**defaults | options)

    def __exit__(self, *exception):
        self.close()


class Hub(HubAddress):
    """Serves on a thread from the moment it is made.

    `events` holds what was stored, in order of arrival; `by_partition()` groups it. `tokens` are
    those presented. `count`, `sends`, `bytes` and `connections` are totals, kept with
    `count_only` too.

    Settable at any time: `partitions`, `max_message_size` (for new links), `delay` (seconds
    before each acknowledgement), `retry_after` (whole seconds that throttling asks for),
    `idle_timeout` (seconds, or None) and `refuse`: "token" at $cbs, or "role" when a sender
    attaches.

    `faults` (see Faults) takes:
      throttle         reject with server-busy
      drop             cut the connection without storing
      store_then_drop  store, then cut the connection
      store_no_ack     store, and never acknowledge
      stall            hold the send for `faults.stall_seconds`, then store and acknowledge
      detach           close the link without storing
      expire_token     the same, and the connection needs a token again
      close_idle       store and acknowledge, then close the connection as idle
    """

    def __init__(
        self, name="events", *, partitions=4, max_message_size=2**20, delay=0.0, count_only=False
    ):
        self.name, self.partitions = name, partitions
        self.max_message_size, self.delay = max_message_size, delay
        self.refuse = self.idle_timeout = None
        self.retry_after = 4
        self.faults = Faults(_FAULTS)
        self.events, self.tokens, self.clients = [], [], set()
        self.count = self.sends = self.bytes = self.connections = 0
        self._count_only = count_only
        self._certificate = Certificate()
        self.ca_file = self._certificate.ca_file
        self._start()

    @property
    def partition_ids(self):
        return [str(number) for number in range(self.partitions)]

    @property
    def open_connections(self):
        return sum(client.is_open for client in self.clients.copy())

    def by_partition(self):
        """The events of each partition that has any, by partition id."""
        groups = {}
        for event in self.events:
            groups.setdefault(event.partition, []).append(event)
        return groups

    def close_connections(self):
        """Close every connection now, as the service does with idle ones."""
        self._run(self._close_idle(0))

    def stop_listening(self):
        async def stop():
            self._server.close()

        self._run(stop())

    def close(self):
        if self._loop.is_closed():
            return
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._certificate.close()

    def store(self, partition, message):
        """For connections: keep one send, which is a batch or a lone event."""
        parts = amqp.bodies(message)
        # Proton hides the message format, so a batch is known by its contents: whole messages.
        encoded = parts if parts and parts[0].startswith(b"\x00\x53") else [message]
        if not self._count_only:
            key = (amqp.read_section(message, amqp.ANNOTATIONS) or {}).get("x-opt-partition-key")
            spread = self.sends if key is None else zlib.crc32(key.encode())
            partition, now = partition or str(spread % self.partitions), time.time()
            self.events.extend([HubEvent(partition, key, now, self.sends, e) for e in encoded])
        self.sends += 1
        self.bytes += len(message)
        self.count += len(encoded)

    def _start(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._listen())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _listen(self):
        self._server = await self._loop.create_server(
            lambda: HubConnection(self), "127.0.0.1", 0, ssl=self._certificate.context
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self._sweeper = asyncio.create_task(self._sweep())

    async def _sweep(self):
        while True:
            await asyncio.sleep(0.05)
            if (seconds := self.idle_timeout) is not None:
                await self._close_idle(seconds)

    async def _close_idle(self, seconds):
        for client in list(self.clients):
            if time.monotonic() - client.last_active >= seconds:
                client.close_as_idle()

    async def _stop(self):
        self._server.close()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        for client in list(self.clients):
            client.drop()
        await asyncio.sleep(0.01)
