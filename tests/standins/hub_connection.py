"""One client's AMQP connection to the hub. Proton's objects stay on the hub's own thread."""

import asyncio
import time
import uuid
from urllib.parse import urlsplit

import proton
from proton import Condition, Delivery, Endpoint, Event, Message, Terminus

from tests.standins import amqp
from tests.standins.identity import claims

_AUDIENCE = "https://eventhubs.azure.net"
_NODES = ("$cbs", "$management")
_CREDIT = 300
_UNAUTHORIZED = "amqp:unauthorized-access"
_EXPIRED = "ExpiredToken: The token is expired."
_NO_ROLE = "Unauthorized access. 'Send' claim(s) are required to perform this operation."
_BUSY = "The request was terminated because the entity is being throttled. Please wait {} seconds."


class HubConnection(asyncio.Protocol):
    def __init__(self, hub):
        self._hub = hub
        self._loop = asyncio.get_running_loop()
        self._output = bytearray()
        self._reply_links = {}
        self._expiry = 0
        self._engine = None
        self.last_active = time.monotonic()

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
        self._engine = self._connection = self._collector = None

    def data_received(self, data):
        while data and (room := self._engine.capacity()) > 0:
            self._engine.push(data[:room])
            data = data[room:]
        while event := self._collector.peek():
            self._handle(event)
            self._collector.pop()
        self._flush()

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
        self._flush()

    def _flush(self):
        while (size := self._engine.pending()) > 0:
            self._output += self._engine.peek(size)
            self._engine.pop(size)
        if not self.is_open:
            return
        self._socket.write(amqp.pad_frames(self._output))
        if size < 0:
            self._socket.close()

    def _later(self, seconds, action, *args):
        def run():
            if self._engine and self.is_open:
                action(*args)
                self._flush()

        self._loop.call_later(seconds, run)

    def _handle(self, event):
        match event.type:
            case Event.CONNECTION_REMOTE_OPEN:
                event.connection.open()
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
        address = link.remote_target.address
        if address not in _NODES and (refusal := self._refusal(address)):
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
        else:
            self._reply_links[address] = link

    def _refusal(self, address):
        name, partition = _entity(address)
        if name != self._hub.name or partition not in (None, *self._hub.partition_ids):
            return "amqp:not-found", _not_found(address)
        if time.time() >= self._expiry:
            return _UNAUTHORIZED, _EXPIRED
        if self._hub.refuse == "role":
            return _UNAUTHORIZED, _NO_ROLE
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
        elif len(message) > link.max_message_size:
            reason = f"The message ({len(message)} bytes) exceeds {link.max_message_size} bytes."
            _settle(delivery, Condition("amqp:link:message-size-exceeded", reason))
        else:
            self._send(delivery, message, self._hub.faults.draw())

    def _send(self, delivery, message, fault):
        hub, link = self._hub, delivery.link
        if fault in (None, "store_then_drop", "store_no_ack", "close_idle"):
            hub.store(_entity(link.remote_target.address)[1], message)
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
        reply = Message(
            body=body,
            correlation_id=request.id,
            properties={"status-code": proton.int32(status), "status-description": text},
        )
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
        if self._hub.refuse == "token":
            return 401, "InvalidIssuer: Token issuer is invalid.", None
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
        return 200, "OK", {"name": name, "created_at": proton.timestamp(0), "partition_ids": ids}


def _entity(address):
    name, _, partition = urlsplit(address).path.strip("/").partition("/Partitions/")
    return name, partition or None


def _not_found(entity):
    return f"The messaging entity '{entity}' could not be found."


def _detach(link, condition, description):
    link.condition = Condition(condition, description)
    link.close()


def _settle(delivery, error=None):
    delivery.local.condition = error
    delivery.update(Delivery.REJECTED if error else Delivery.ACCEPTED)
    delivery.settle()
