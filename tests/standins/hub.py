"""An Event Hub that the real SDK sends to and reads from, over AMQP or WebSockets, with TLS."""

import asyncio
import threading
import time
from collections import defaultdict
from contextlib import AbstractContextManager

from tests.standins import amqp, wait_until
from tests.standins.faults import Faults
from tests.standins.hub_connection import HubConnection
from tests.standins.hub_log import HubEvent, Log, partition_for
from tests.standins.serving import Certificate

_FAULTS = {
    *("throttle", "drop", "store_then_drop", "store_no_ack"),
    *("stall", "detach", "close_idle", "expire_token", "move"),
}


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
        from azure.eventhub import EventHubProducerClient

        return EventHubProducerClient(**self._client_settings() | options)

    def consumer(self, **options):
        from azure.eventhub import EventHubConsumerClient

        defaults = self._client_settings() | {"consumer_group": "$Default"}
        return EventHubConsumerClient(**defaults | options)

    def consume(self, count, **options):
        """The first `count` events, as the SDK's public consumer gives them: (partition, event)."""
        events = []

        def keep(context, batch):
            events.extend((context.partition_id, event) for event in batch)

        with self.consumer() as consumer:
            options = {"starting_position": "-1", "on_event_batch": keep} | options
            threading.Thread(target=consumer.receive_batch, kwargs=options, daemon=True).start()
            wait_until(lambda: len(events) >= count, 30 + count / 500)
        return events

    def _client_settings(self):
        from azure.eventhub import TransportType
        from azure.identity import ManagedIdentityCredential

        return {
            "fully_qualified_namespace": self.namespace,
            "eventhub_name": self.name,
            "credential": ManagedIdentityCredential(),
            "custom_endpoint_address": self.endpoint,
            "connection_verify": self.ca_file,
            "transport_type": TransportType.Amqp,
        }

    def __exit__(self, *exception):
        self.close()


class Hub(HubAddress):
    """Serves on a thread from the moment it is made.

    `events` holds what was stored, in order of arrival; `by_partition()` groups it. `tokens` are
    those presented. `count`, `sends`, `bytes`, `connections` and `websockets` are totals,
    kept with `count_only` too.

    Settable at any time: `partitions`, `max_message_size` (for new links), `delay` (seconds
    before each acknowledgement), `retry_after` (whole seconds that throttling asks for),
    `idle_timeout` (seconds without a send, after which a connection is closed), `silent_timeout`
    (seconds without a frame, after which it is dropped with no word), `max_connections`,
    `consumer_groups`, `partition_for` (a function of key and count) and `refuse`:
      token         at $cbs, as from another tenant
      ip            at $cbs, by an IP rule
      unexplained   at $cbs, with no reason
      role          senders and receivers, as they attach
      listen        receivers, as they attach
      partition     senders to a partition id, as they attach
      unkeyed       sends to a partition id, as they come
      management    questions about the hub

    `expire`, `lose`, `change` and `swap` alter what it holds, for readers to find.

    `faults` (see Faults) takes:
      throttle         reject with server-busy
      drop             cut the connection without storing
      store_then_drop  store, then cut the connection
      store_no_ack     store, and never acknowledge
      stall            hold the send for `faults.stall_seconds`, then store and acknowledge
      detach           close the link without storing
      move             the same, with the not-found of a hub that changes machines
      expire_token     the same, and the connection needs a token again
      close_idle       store and acknowledge, then close the connection as idle
    """

    def __init__(
        self, name="events", *, partitions=4, max_message_size=2**20, delay=0.0, count_only=False
    ):
        self.name, self.partitions = name, partitions
        self.max_message_size, self.delay = max_message_size, delay
        self.refuse = self.idle_timeout = self.silent_timeout = None
        self.max_connections, self.consumer_groups = 5000, ["$Default"]
        self.partition_for, self.logs = partition_for, defaultdict(Log)
        self.retry_after = 4
        self.faults = Faults(_FAULTS)
        self.events, self.tokens, self.clients = [], [], set()
        self.count = self.sends = self.bytes = self.connections = self.websockets = 0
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

    @property
    def readers(self):
        return [it for client in list(self.clients) for it in client.readers if it.is_attached]

    def by_partition(self):
        """The events of each partition that has any, by partition id."""
        groups = {}
        for event in self.events:
            groups.setdefault(event.partition, []).append(event)
        return groups

    def close_connections(self):
        """Close every connection now, as the service does with idle ones."""
        self._run(self._close_idle(0))

    def end_sessions(self):
        """End each reader's session, and leave its connection open."""

        async def end():
            for reader in self.readers:
                reader.link.session.close()
                reader.connection.flush()

        self._run(end())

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
            spread = self.sends if key is None else self.partition_for(key, self.partitions)
            partition, now = partition or str(spread % self.partitions), time.time()
            events = [HubEvent(partition, key, now, self.sends, it) for it in encoded]
            for event in events:
                self.logs[partition].append(event)
            self.events.extend(events)
            for client in list(self.clients):
                client.deliver_soon()
        self.sends += 1
        self.bytes += len(message)
        self.count += len(encoded)

    def put(self, partition, message):
        """Store an encoded send, as if it had come."""

        async def put():
            self.store(partition, message)

        self._run(put())

    def expire(self, partition, before):
        """Retention takes the partition's events whose sequence numbers are below `before`."""
        self.logs[partition].first = min(before, self.logs[partition].end)

    def lose(self, event):
        """As if it had never arrived: the later events of its partition move up."""
        self.events.remove(event)
        self.logs[event.partition].remove(event)

    def change(self, event, body):
        event.encoded = amqp.with_body(event.encoded, body)

    def swap(self, one, other):
        """Each takes the other's place, sequence number and time."""
        one.encoded, other.encoded = other.encoded, one.encoded
        for event in (one, other):
            for cached in ("properties", "annotations"):
                vars(event).pop(cached, None)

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
