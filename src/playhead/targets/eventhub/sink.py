"""Sends over the Event Hubs protocol, on one lane and connection for each partition."""

import re
import threading
from functools import partial

from azure.eventhub import EventHubProducerClient, TransportType

from playhead.core import network
from playhead.core.batch import Batch, emit_time
from playhead.core.errors import PassingError, PlayheadError, Refused
from playhead.core.tokens import HUB_SCOPE, Tokens
from playhead.targets.base import Opening, Sink
from playhead.targets.eventhub import amqp
from playhead.targets.eventhub.encoder import HubEncoder, refuse_packed_messages
from playhead.targets.eventhub.target import EventHubTarget
from playhead.targets.eventstream.target import EventstreamTarget

HubTarget = EventHubTarget | EventstreamTarget

_THROTTLE_SECONDS = 4.0
# The SDK takes a write that waits this long for a broken connection. Its own 0.2 s is too hasty.
_SOCKET_SECONDS = 5.0
_FINAL = {
    "com.microsoft:entity-disabled": "Set the hub's status to Active.",
    "com.microsoft:publisher-revoked": "Ask the namespace's owner to restore the sender.",
    "amqp:not-allowed": "Check the hub's settings.",
    "com.microsoft:argument-error": "Check the hub's settings: a compacted hub is not supported.",
    "amqp:link:message-size-exceeded": "Run it again, so that the limit is read anew.",
}


def open_eventhub(target: EventHubTarget, opening: Opening) -> "HubSink":
    if target.pack:
        refuse_packed_messages(opening.catalogue)
    encoder = HubEncoder(
        opening.catalogue, pack=target.pack, raw=target.raw, routing=target.adx_routing
    )
    return HubSink(target, opening, encoder)


def open_eventstream(target: EventstreamTarget, opening: Opening) -> "HubSink":
    return HubSink(target, opening, HubEncoder(opening.catalogue, pack=target.pack, in_body=True))


class HubSink(Sink):
    def __init__(self, target: HubTarget, opening: Opening, encoder: HubEncoder) -> None:
        self._target, self._encoder = target, encoder
        context = network.tls_context(target.ca_file)
        self._tokens = Tokens(opening.sign_in, HUB_SCOPE)
        self._client = EventHubProducerClient(
            target.namespace,
            target.hub,
            self._tokens,
            custom_endpoint_address=target.custom_endpoint and "sb://{}:{}".format(*target.host),
            transport_type=TransportType.Amqp,
            ssl_context=context,
            socket_timeout=_SOCKET_SECONDS,
            retry_total=0,
            retry_backoff_factor=0,
            user_agent="playhead",
        )
        self._links: dict[int, amqp.Link] = {}
        try:
            self._connect_all()
        except Exception as error:
            self.close()
            raise self._classified(error, is_connecting=True) from None
        self.batch_bytes = self.max_event_bytes = min(it.max_bytes for it in self._links.values())

    def _connect_all(self) -> None:
        address = self._target.address
        self._partitions = network.in_time(self._client.get_partition_ids, address)
        self.lanes = len(self._partitions)
        calls = [partial(amqp.Link, self._client, partition) for partition in self._partitions]
        results = network.in_parallel(calls, address)
        self._links = {lane: it.result() for lane, it in enumerate(results) if not it.exception()}
        for result in results:
            result.result()

    def size_of(self, event: Batch, emitted: bytes) -> int:
        return len(self._encoder.encode(event, emitted))

    def send(self, lane: int, batch: Batch) -> int:
        link = self._links.get(lane) or self._reconnect(lane)
        batch = self._encoder.fitting(batch, self.batch_bytes)
        encoded = self._encoder.encode(batch, emit_time())
        try:
            link.send(encoded)
        except Exception as error:
            network.clear_tls_errors()
            failure = self._classified(error, is_connecting=False)
            if not (isinstance(failure, PassingError) and failure.throttled):
                self._hang_up(lane)
            raise failure from None
        return len(batch)

    def _reconnect(self, lane: int) -> amqp.Link:
        connect = partial(amqp.Link, self._client, self._partitions[lane])
        try:
            link = self._links[lane] = network.in_time(connect, self._target.address)
        except Exception as error:
            raise self._classified(error, is_connecting=True) from None
        return link

    def _hang_up(self, lane: int) -> None:
        """On the side, since a goodbye to a silent hub takes until the socket's timeout."""
        if link := self._links.pop(lane, None):
            threading.Thread(target=link.close, name="playhead-close", daemon=True).start()

    def close(self) -> None:
        for lane in list(self._links):
            self._hang_up(lane)

    def _classified(self, error: Exception, *, is_connecting: bool) -> PlayheadError:
        address = self._target.address
        if isinstance(error, PlayheadError):
            return error
        condition, said = amqp.complaint_in(error)
        message = f"{address}: {network.quoted(said or condition)}"
        if condition == "com.microsoft:server-busy":
            asked = re.search(r"wait (\d+) seconds", said)
            wait = float(asked[1]) if asked else _THROTTLE_SECONDS
            return PassingError(f"{address} is throttling", wait=wait, throttled=True)
        if condition == "amqp:unauthorized-access":
            self._tokens.forget()
            # Only a new connection tells a refusal from a token that ran out on the old one.
            if is_connecting and "expired" not in said.lower():
                return Refused(f"{message}.\n{self._how_to_get_access()}")
        if condition == "amqp:not-found":
            return Refused(f"{address}: there is no such hub.\nCheck --namespace and --hub.")
        if condition in _FINAL:
            return Refused(f"{message}.\n{_FINAL[condition]}")
        return PassingError(message) if condition else network.connection_failure(address, error)

    def _how_to_get_access(self) -> str:
        holder = self._tokens.holder
        if isinstance(self._target, EventstreamTarget):
            return (
                f"Make {holder} a Contributor of the Fabric workspace. An application also needs "
                "the tenant setting that lets service principals call Fabric's public APIs."
            )
        return (
            f"Grant {holder} the role Azure Event Hubs Data Sender, in the namespace's tenant. It "
            "takes a few minutes to apply:\n  az role assignment create --role "
            f'"Azure Event Hubs Data Sender" --assignee {self._tokens.claims.get("oid", "ID")} '
            "--scope HUB_RESOURCE_ID"
        )
