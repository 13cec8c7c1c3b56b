"""The way to a hub: its connection, made anew when it breaks, and what its errors mean."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from azure.eventhub._pyamqp.error import AMQPException, ErrorCondition
from websocket import WebSocketBadStatusException

from playhead.core import network
from playhead.core.credentials import HUB_SCOPE, SignIn
from playhead.core.errors import PassingError, PlayheadError, Refused, Setting, Words
from playhead.core.tokens import Tokens
from playhead.targets.eventhub.connection import Connection, client_settings
from playhead.targets.eventhub.options import HubTarget, Role

_THROTTLE_SECONDS = 4.0
_UNAUTHORIZED = ("amqp:unauthorized-access", "com.microsoft:auth-failed")
_OWN_GROUP = ("Create a consumer group for Playhead, and name it with ", Setting("consumer_group"))
_FINAL: dict[str, tuple[Words, ...]] = {
    "com.microsoft:entity-disabled": ("Set the hub's status to Active",),
    "com.microsoft:publisher-revoked": ("Ask the namespace's owner to restore the sender",),
    "amqp:not-allowed": ("Check the hub's settings",),
    "amqp:not-implemented": ("Check the hub's settings",),
    "com.microsoft:argument-error": ("Check the hub's settings, and whether it was made anew",),
    "com.microsoft:argument-out-of-range": ("Check whether the hub was made anew",),
    "amqp:link:message-size-exceeded": ("Run it again, so that the limit is read anew",),
    "amqp:link:stolen": ("Another reader owns this consumer group. ", *_OWN_GROUP),
}
_NETWORK_RULES = (
    "Add this machine's public address under the namespace's Networking, or run Playhead where "
    "its private endpoint is reached."
)


class Access:
    def __init__(self, target: HubTarget, sign_in: SignIn, role: Role) -> None:
        self._target, self._role, self._address = target, role, target.address
        self._tokens = Tokens(sign_in, HUB_SCOPE)
        self._settings = client_settings(target, self._tokens)
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        self._failed: tuple[int, Exception] = (0, ConnectionError())
        self._is_closed = False

    def connection(self) -> Connection:
        """The threads that ask while an attempt is under way share its outcome."""
        failures = self._failed[0]
        with self._lock:
            if self._is_closed or self._failed[0] > failures:
                raise self._failed[1]
            if not self._connection or self._connection.failure:
                try:
                    self._connection = Connection(self._settings, self._address)
                except Exception as error:
                    self._failed = failures + 1, error
                    raise
            if self._is_closed:
                self._connection.close()
            return self._connection

    def close(self) -> None:
        self._is_closed = True
        if self._connection:
            self._connection.close()

    @contextmanager
    def explaining(self, *, is_attaching: bool = True) -> Iterator[None]:
        """Turns whatever the SDK raises into a passing error or a final one."""
        try:
            yield
        except PlayheadError:
            raise
        except Exception as error:
            network.clear_tls_errors()
            raise self._explained(error, is_attaching) from None

    def _explained(self, error: Exception, is_attaching: bool) -> PlayheadError:
        for cause in network.causes(error):
            if isinstance(cause, WebSocketBadStatusException) and cause.status_code < 500:
                return Refused(
                    f"{self._address} answered {cause.status_code} in place of a WebSocket.\n"
                    "Check the host's name, and that a gateway before it passes WebSockets on."
                )
            if isinstance(cause, AMQPException) and cause.condition not in (
                ErrorCondition.SocketError,
                ErrorCondition.ClientError,
            ):
                condition = _text(getattr(cause.condition, "value", cause.condition))
                return self._complaint(condition, _text(cause.description), is_attaching)
        return network.connection_failure(self._address, error)

    def _complaint(self, condition: str, said: str, is_attaching: bool) -> PlayheadError:
        message = f"{self._address}: {network.quoted(said.partition('TrackingId')[0] or condition)}"
        if condition == "com.microsoft:server-busy":
            asked = re.search(r"wait (\d+) seconds", said)
            wait = float(asked[1]) if asked else _THROTTLE_SECONDS
            return PassingError(f"{self._address} is throttling", wait=wait, throttled=True)
        if condition in _UNAUTHORIZED:
            # Only a new connection tells a refusal from a token that ran out on the old one.
            if is_attaching and "expired" not in said.lower():
                return Refused(f"{message}.\n{self._why_unauthorized(said)}")
            self._tokens.forget()
            if self._connection:
                self._connection.close()
        # While a hub moves between machines, it answers not-found in other words.
        if condition == "amqp:not-found" and re.search("entity .* could not be found", said):
            if "consumergroup" in said.lower():
                return Refused(f"{self._address}: there is no such consumer group.\n", *_OWN_GROUP)
            check = Setting("namespace"), " and ", Setting("hub"), "."
            return Refused(f"{self._address}: there is no such hub.\nCheck ", *check)
        if condition in _FINAL:
            return Refused(f"{message}.\n", *_FINAL[condition], ".")
        if condition == "amqp:resource-limit-exceeded" and "receivers" in said:
            return PassingError(f"{message}. ", *_OWN_GROUP)
        return PassingError(message)

    def _why_unauthorized(self, said: str) -> str:
        if "Ip has been prevented" in said:
            return f"The namespace's network rules keep this machine out. {_NETWORK_RULES}"
        tenant = (
            f"The token is from tenant {self._tokens.claims.get('tid', 'unknown')}, and must be "
            "from the namespace's tenant. Sign in there, as with `az login --tenant TENANT_ID`."
        )
        if "InvalidIssuer" in said:
            return tenant
        role = self._target.how_to_get_access(self._role, self._tokens)
        if "claim(s)" in said:
            return role
        return (
            f"The hub does not say why. It is one of these:\n- A missing role. {role}\n"
            f"- An IP rule. {_NETWORK_RULES}\n- The wrong tenant. {tenant}"
        )


def _text(value: str | bytes | None) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value or ""
