"""One AMQP connection to a hub, which all of a replay's partitions share.

The SDK would open one for each partition and each question, and read it only while it sends. Here
a thread reads it all the time, keeps it alive and renews its token. This module and `links` use
the SDK's private parts, so pyproject.toml caps its version.
"""

import selectors
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from azure.eventhub import EventHubProducerClient, TransportType
from azure.eventhub._pyamqp.constants import ManagementLinkState
from azure.eventhub._pyamqp.error import AMQPException
from azure.eventhub._pyamqp.message import Message

from playhead.core import network
from playhead.core.tokens import Tokens
from playhead.targets.eventhub.options import HubTarget

# Azure's load balancers drop a connection that is idle for four minutes, and tell nobody.
_KEEP_ALIVE_SECONDS = 30.0
# The SDK takes a write that waits this long for a broken connection. Its own 0.2 s is too hasty.
_WRITE_SECONDS = 5.0
_READ_SECONDS = 0.2
_MOST_FRAMES = 1000  # at a time, so that others get the lock
_TRANSPORTS = {"amqp": TransportType.Amqp, "websocket": TransportType.AmqpOverWebsocket}
_CONDITIONS = {
    401: b"amqp:unauthorized-access",
    403: b"amqp:unauthorized-access",
    404: b"amqp:not-found",
}


def client_settings(target: HubTarget, tokens: Tokens) -> dict[str, Any]:
    return {
        "fully_qualified_namespace": target.namespace,
        "eventhub_name": target.hub,
        "credential": tokens,
        "custom_endpoint_address": "sb://{}:{}".format(*target.host),
        "transport_type": _TRANSPORTS[target.transport],
        "ssl_context": network.tls_context(target.ca_file),
        "socket_timeout": _WRITE_SECONDS,
        "user_agent": "playhead",
    }


class Connection:
    """The SDK's objects are touched only under `changed`, which is notified as frames come."""

    def __init__(self, settings: dict[str, Any], address: str) -> None:
        self.changed = threading.Condition()
        self.failure: Exception | None = None
        self.settings, self._address = settings, address
        self.producer: Any = EventHubProducerClient(**settings)
        self._is_signed_in = False
        self._management: Any = None
        try:
            network.in_time(self._open, address)
            self.wait(lambda: self._is_signed_in, network.CONNECT_SECONDS)
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        owner = self.producer._create_producer()
        owner._create_handler(self.producer._create_auth())
        owner._handler.open()
        self._amqp, self._session = owner._handler._connection, owner._handler._session
        self._cbs = owner._handler._cbs_authenticator
        self._cbs._on_execute_operation_complete = partial(
            self._on_token_answer, self._cbs._on_execute_operation_complete
        )
        threading.Thread(target=self._run, name="playhead-hub", daemon=True).start()

    def _on_token_answer(self, sdk_handler: Callable[..., None], *answer: Any, **more: Any) -> None:
        """Given a condition, the SDK would forget the status and the hub's words."""
        self.failure = self.failure or _refusal_in(*answer, **more)
        sdk_handler(*answer)

    def _run(self) -> None:
        socket = self._amqp._transport.sock
        socket = getattr(socket, "sock", socket)  # the one inside a WebSocket
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(socket, selectors.EVENT_READ)
                while not self.failure:
                    # Outside the lock, since it may have to wait for Entra.
                    self.settings["credential"].get_token()
                    with self.changed:
                        has_more = self._read(socket, selector)
                        self._tend()
                        self.changed.notify_all()
                    selector.select(0 if has_more else _READ_SECONDS)
        except Exception as error:
            self.failure = self.failure or error
        with self.changed:
            self.changed.notify_all()
        # Every other thread now finds the failure, and leaves the connection alone.
        with suppress(Exception):
            self._amqp.close()

    def _read(self, socket: Any, selector: selectors.BaseSelector) -> bool:
        """Take in the frames that have come, and say whether there are more."""
        socket.settimeout(_READ_SECONDS)
        frames, transport = 0, self._amqp._transport
        while frames < _MOST_FRAMES and (
            socket.pending()
            or transport._read_buffer.tell() < len(transport._read_buffer.getvalue())
            or selector.select(0)
        ):
            self._amqp.listen()
            if self._amqp._error or not transport.sock:
                # Before the lock is free, or whoever finds a link cut would use this again.
                self.failure = self.failure or self._amqp._error or ConnectionError()
                return False
            frames += 1
        socket.settimeout(_WRITE_SECONDS)
        return frames == _MOST_FRAMES

    def _tend(self) -> None:
        self.check()
        self._is_signed_in |= self._cbs.handle_token()
        if time.time() - self._amqp._last_frame_sent_time > _KEEP_ALIVE_SECONDS:
            self._amqp._outgoing_empty()

    def check(self) -> None:
        if failure := self.failure or self._amqp._error:
            raise failure

    def wait(self, is_done: Callable[[], object], seconds: float) -> None:
        """A hub that stays silent for that long is hung up on."""
        deadline = time.monotonic() + seconds
        with self.changed:
            while not is_done():
                self.check()
                if time.monotonic() > deadline:
                    self.failure = network.silence(self._address, seconds)
                else:
                    self.changed.wait(_READ_SECONDS)

    def attach(self, sdk_endpoint: Any) -> Any:
        """Begin to attach the link of one of the SDK's producers or consumers."""
        sdk_endpoint._create_handler(self.producer._create_auth())
        client = sdk_endpoint._handler
        with self.changed:
            self.check()
            client._session = self._amqp.create_session(
                incoming_window=client._incoming_window, outgoing_window=client._outgoing_window
            )
            client._session.begin()
            client._client_ready()
        return client._link

    def partition_ids(self) -> list[str]:
        return [it.decode() for it in self._ask("eventhub", [{}])[0][b"partition_ids"]]

    def describe_partitions(self, ids: Sequence[str]) -> list[dict[bytes, Any]]:
        return self._ask("partition", [{"partition": it} for it in ids])

    def _ask(self, kind: str, questions: Sequence[dict[str, str]]) -> list[dict[bytes, Any]]:
        token = self.settings["credential"].get_token().token
        shared: Any = {"name": self.settings["eventhub_name"], "security_token": token}
        answers: dict[int, tuple[Any, ...]] = {}

        def keep(number: int, *answer: Any, error: object = None) -> None:
            answers[number] = (*answer, error)[:5]

        with self.changed:
            self.check()
            self._management = self._management or self._open_management()
            for number, question in enumerate(questions):
                self._management.execute_operation(
                    Message(application_properties=shared | question),
                    partial(keep, number),
                    operation="READ",
                    type=f"com.microsoft:{kind}",
                )
            self.wait(lambda: len(answers) == len(questions), network.CONNECT_SECONDS)
        for answer in answers.values():
            if refusal := _refusal_in(*answer):
                raise refusal
        return [answers[number][3].value for number in range(len(questions))]

    def _open_management(self) -> Any:
        links = self._session.create_request_response_link_pair(
            endpoint="$management",
            on_amqp_management_open_complete=lambda result: None,
            on_amqp_management_error=lambda: setattr(self, "_management", None),
            status_code_field=b"status-code",
            status_description_field=b"status-description",
        )

        def is_open() -> bool:
            links._response_link.get_state()  # raises the reason for a refusal
            links._request_link.get_state()
            return bool(links.state == ManagementLinkState.OPEN)

        links.open()
        self.wait(is_open, network.CONNECT_SECONDS)
        return links

    def close(self) -> None:
        """Its own thread says goodbye, which takes long where the hub is silent."""
        self.failure = self.failure or ConnectionError()


def _refusal_in(
    result: object, status: int | None, words: bytes | None, reply: object, error: Any = None
) -> Exception | None:
    """What an answer of `$cbs` or `$management` says is wrong."""
    if status is None:
        return error if isinstance(error, Exception) else ConnectionError()
    if status < 300:
        return None
    condition = error or _CONDITIONS.get(status, b"amqp:internal-error")
    return AMQPException(condition, description=words)
