"""One client's AMQP connection to the hub. Proton's objects stay on the hub's own thread."""

import asyncio
import re
import time
import uuid
from urllib.parse import urlsplit

import proton
from proton import Condition, Delivery, Endpoint, Event, Message, Terminus

from tests.standins import amqp
from tests.standins.hub_log import offset_of
from tests.standins.hub_readers import Reader
from tests.standins.hub_websocket import WebSocket
from tests.standins.identity import claims

_AUDIENCE = "https://eventhubs.azure.net"
_NODES = ("$cbs", "$management")
_CREDIT = 300
_UNAUTHORIZED = "amqp:unauthorized-access"
_EXPIRED = "ExpiredToken: The token is expired."
_NO_ROLE = "Unauthorized access. '{}' claim(s) are required to perform this operation."
_TOKEN_REFUSALS = {
    "token": "InvalidIssuer: Token issuer is invalid.",
    "ip": "Ip has been prevented to connect to the endpoint.",
    "unexplained": "Attempted to perform an unauthorized operation.",
}
_NOT_BY_PARTITION = "amqp:not-allowed", "Sending to a partition is not allowed for this entity."
_ERROR_CONDITIONS = {401: "com.microsoft:auth-failed", 404: "amqp:not-found"}
_BUSY = "The request was terminated because the entity is being throttled. Please wait {} seconds."


class HubConnection(asyncio.Protocol):
    def __init__(self, hub):
        self._hub = hub
        self._loop = asyncio.get_running_loop()
        self._output = bytearray()
        self._reply_links = {}
        self._expiry = 0
        self._engine = self._websocket = None
        self._is_new, self._is_forgotten, self._is_delivering = True, False, False
        self.readers = []
        self.last_active = self._last_heard = time.monotonic()

    def connection_made(self, transport):
        self._socket = transport
        self._collector = proton.Collector()
        self._connection = proton.Connection()
        self._connection.container = "stand-in"
        self._connection.collect(self._collector)
        self._engine = proton.Transport(proton.Transport.SERVER)
        self._engine.max_frame_size = 65536
        self._engine.sasl().allowed_mechs("ANONYMOUS")
        self._engine.bind(self._connection)
        self._hub.connections += 1
        self._hub.clients.add(self)

    def connection_lost(self, error):
        self._hub.clients.discard(self)
        self._engine.unbind()
        self._collector.release()
        self._reply_links.clear()
        self.readers = []
        self._engine = self._connection = self._collector = None

    def data_received(self, data):
        silence, self._last_heard = time.monotonic() - self._last_heard, time.monotonic()
        self._is_forgotten |= silence > (self._hub.silent_timeout or silence)
        if self._is_forgotten:
            return
        if self._is_new and data.startswith(b"GET "):
            self._websocket = WebSocket(self._socket)
            self._hub.websockets += 1
        self._is_new = False
        data = self._websocket.unwrap(data) if self._websocket else data
        while data and (room := self._engine.capacity()) > 0:
            self._engine.push(data[:room])
            data = data[room:]
        while event := self._collector.peek():
            self._handle(event)
            self._collector.pop()
        self.flush()
        self.deliver_soon()

    def deliver_soon(self):
        if self.readers and not self._is_delivering:
            self._is_delivering = True
            self._later(0, self._deliver)

    def _deliver(self):
        self._is_delivering = False
        self.readers = [reader for reader in self.readers if reader.is_attached]
        for reader in self.readers:
            if reader.deliver():
                self.last_active = time.monotonic()

    def throw_off(self, link, condition, description):
        _detach(link, condition, description)
        self.flush()

    @property
    def is_open(self):
        return not self._socket.is_closing()

    def drop(self):
        self._socket.abort()

    def close_as_idle(self):
        self._connection.condition = Condition(
            "amqp:connection:forced", "The connection was inactive for more than the allowed time."
        )
        self._connection.close()
        self.flush()

    def flush(self):
        while (size := self._engine.pending()) > 0:
            self._output += self._engine.peek(size)
            self._engine.pop(size)
        if not self.is_open:
            return
        (self._websocket or self._socket).write(amqp.pad_frames(self._output))
        if size < 0:
            self._socket.close()

    def _later(self, seconds, action, *args):
        def run():
            if self._engine and self.is_open:
                action(*args)
                self.flush()

        self._loop.call_later(seconds, run)

    def _handle(self, event):
        match event.type:
            case Event.CONNECTION_REMOTE_OPEN:
                event.connection.open()
                if self._hub.open_connections > self._hub.max_connections:
                    quota = "ConnectionsQuotaExceeded for namespace standin."
                    event.connection.condition = Condition("amqp:resource-limit-exceeded", quota)
                    event.connection.close()
            case Event.SESSION_REMOTE_OPEN:
                event.session.open()
            case Event.LINK_REMOTE_OPEN:
                self._attach(event.link)
            case Event.DELIVERY if event.link.is_receiver:
                self._receive(event.link, event.delivery)
            case Event.LINK_REMOTE_DETACH:
                event.link.detach()
            case Event.LINK_REMOTE_CLOSE:
                event.link.close()
            case Event.SESSION_REMOTE_CLOSE:
                event.session.close()
            case Event.CONNECTION_REMOTE_CLOSE:
                event.connection.close()

    def _attach(self, link):
        address = (link.remote_source if link.is_sender else link.remote_target).address
        if address not in _NODES and (refusal := self._admit(link, address)):
            # A refusal is an attach without source and target, then a detach with the reason.
            link.source.type = link.target.type = Terminus.UNSPECIFIED
            link.open()
            _detach(link, *refusal)
            return
        link.source.copy(link.remote_source)
        link.target.copy(link.remote_target)
        link.max_message_size = self._hub.max_message_size
        link.open()
        if link.is_receiver:
            link.flow(_CREDIT)
        elif address in _NODES:
            self._reply_links[address] = link

    def _admit(self, link, address):
        hub, (_, group, partition) = self._hub, _entity(address)
        if refusal := self._refusal(address, "Listen" if link.is_sender else "Send"):
            return refusal
        if link.is_receiver:
            return _NOT_BY_PARTITION if partition and hub.refuse == "partition" else None
        reader = Reader(self, link, group, hub.logs[partition])
        if refusal := reader.seek() or reader.make_room(hub.readers):
            return refusal
        self.readers.append(reader)
        return None

    def _refusal(self, address, claim="Send"):
        hub, (name, group, partition) = self._hub, _entity(address)
        if name != hub.name or partition not in (None, *hub.partition_ids):
            return "amqp:not-found", _not_found(address)
        if group not in (None, *hub.consumer_groups):
            return "amqp:not-found", _not_found(
                f"standin:eventhub:{name}~8191|consumergroup:{group}"
            )
        if time.time() >= self._expiry:
            return _UNAUTHORIZED, _EXPIRED
        if hub.refuse in ("role", claim.lower()):
            return _UNAUTHORIZED, _NO_ROLE.format(claim)
        return None

    def _receive(self, link, delivery):
        if delivery.partial or not delivery.readable:
            return
        message = link.recv(delivery.pending)
        link.advance()
        if not link.state & Endpoint.LOCAL_ACTIVE or not self.is_open:
            return
        link.flow(1)
        self.last_active = time.monotonic()
        address = link.remote_target.address
        if address in _NODES:
            _settle(delivery)
            self._answer(address, message)
        elif refusal := self._refusal(address):
            _detach(link, *refusal)
        elif self._hub.refuse == "unkeyed" and _entity(address)[2]:
            _settle(delivery, Condition(*_NOT_BY_PARTITION))
        elif len(message) > link.max_message_size:
            reason = f"The message ({len(message)} bytes) exceeds {link.max_message_size} bytes."
            _settle(delivery, Condition("amqp:link:message-size-exceeded", reason))
        else:
            self._send(delivery, message, self._hub.faults.draw())

    def _send(self, delivery, message, fault):
        hub, link = self._hub, delivery.link
        if fault in (None, "store_then_drop", "store_no_ack", "close_idle"):
            hub.store(_entity(link.remote_target.address)[2], message)
        match fault:
            case None:
                self._later(hub.delay, _settle, delivery)
            case "throttle":
                busy = Condition("com.microsoft:server-busy", _BUSY.format(hub.retry_after))
                self._later(hub.delay, _settle, delivery, busy)
            case "drop" | "store_then_drop":
                self.drop()
            case "close_idle":
                _settle(delivery)
                self._later(0.01, self.close_as_idle)
            case "detach":
                _detach(link, "amqp:link:detach-forced", "The link was force detached.")
            case "move":
                _detach(link, "amqp:not-found", "The service is being moved. Try again.")
            case "expire_token":
                self._expiry = 0
                _detach(link, _UNAUTHORIZED, _EXPIRED)
            case "stall":
                self._hold(delivery, message, hub.faults.begin_stall())

    def _hold(self, delivery, message, stalled):
        if stalled():
            self._later(0.01, self._hold, delivery, message, stalled)
        else:
            self._send(delivery, message, None)

    def _answer(self, node, encoded):
        request = Message()
        request.decode(encoded)
        status, text, body = self._put_token(request) if node == "$cbs" else self._describe(request)
        properties = {"status-code": proton.int32(status), "status-description": text}
        if status in _ERROR_CONDITIONS:
            properties["error-condition"] = proton.symbol(_ERROR_CONDITIONS[status])
        reply = Message(body=body, correlation_id=request.id, properties=properties)
        link = self._reply_links[node]
        delivery = link.delivery(uuid.uuid4().hex)
        link.stream(reply.encode())
        link.advance()
        delivery.settle()

    def _put_token(self, request):
        self._hub.tokens.append(request.body)
        try:
            token = claims(request.body)
        except (ValueError, IndexError):
            return 401, "MalformedToken: The token is no JWT.", None
        if reason := _TOKEN_REFUSALS.get(self._hub.refuse):
            return 401, reason, None
        if _entity(audience := request.properties["name"])[0] != self._hub.name:
            return 404, _not_found(audience), None
        if token["aud"].rstrip("/") != _AUDIENCE:
            return 401, "InvalidAudience: The token is for another resource.", None
        if time.time() >= token["exp"]:
            return 401, _EXPIRED, None
        self._expiry = token["exp"]
        return 202, "Accepted", None

    def _describe(self, request):
        name, ids = request.properties["name"], self._hub.partition_ids
        if name != self._hub.name:
            return 404, _not_found(name), None
        if self._hub.refuse == "management":
            return 401, "Unauthorized access for 'READ' operation on endpoint '$management'.", None
        if (partition := request.properties.get("partition")) is None:
            return (
                200,
                "OK",
                {"name": name, "created_at": proton.timestamp(0), "partition_ids": ids},
            )
        log = self._hub.logs[partition]
        last = log.events[-1] if log.events else None
        described = {
            "name": name,
            "partition": partition,
            "begin_sequence_number": min(log.first, log.end - 1),
            "last_enqueued_sequence_number": log.end - 1,
            "last_enqueued_offset": str(offset_of(last.sequence) if last else -1),
            "last_enqueued_time_utc": proton.timestamp(last.enqueued_ms if last else 0),
            "is_partition_empty": log.first == log.end,
        }
        return 200, "OK", described


def _entity(address):
    """The hub, the consumer group and the partition that it names."""
    parts = r"(?i)/?([^/]*)(?:/ConsumerGroups/([^/]+))?(?:/Partitions/([^/]+))?/?"
    return re.fullmatch(parts, urlsplit(address).path).groups()


def _not_found(entity):
    return f"The messaging entity '{entity}' could not be found."


def _detach(link, condition, description):
    link.condition = Condition(condition, description)
    link.close()


def _settle(delivery, error=None):
    delivery.local.condition = error
    delivery.update(Delivery.REJECTED if error else Delivery.ACCEPTED)
    delivery.settle()
