"""What a producer and a consumer share: connecting, asking, and errors in Playhead's words."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, TypeVar

from confluent_kafka import KafkaError, KafkaException

from playhead.core import network
from playhead.core.credentials import SignIn
from playhead.core.errors import (
    BadInput,
    DeliveryFailed,
    PassingError,
    PlayheadError,
    Refused,
    Setting,
    Words,
)
from playhead.core.tokens import Tokens
from playhead.targets.kafka.client import client_config, token_scope
from playhead.targets.kafka.target import KafkaTarget

Client = TypeVar("Client")
Answer = TypeVar("Answer")
Remedies = Mapping[int, tuple[Words, ...]]

# While one server is down, another may still be connecting.
_OTHER_SERVERS_SECONDS = 5.0
_ASK_SECONDS = 0.5
_CONFIG = Setting("kafka_config")
_CHECK_PASSWORD = ("Check sasl.mechanism, sasl.username and sasl.password in ", _CONFIG, ".")
_CHECK_CERTIFICATE = ("Check ssl.certificate.location and ssl.key.location in ", _CONFIG, ".")
_CHECK_PROTOCOL = (
    "If this port takes TLS or a password, see ",
    Setting("security"),
    " and ",
    _CONFIG,
)


def signed_in(target: KafkaTarget, sign_in: SignIn) -> SignIn:
    """Signs in now, where a failure can be explained."""
    if target.security != "entra":
        return sign_in
    tokens = Tokens(sign_in, token_scope(target))
    return lambda: tokens


class Trouble:
    """What librdkafka has reported. Kept apart, so that a client does not keep itself alive."""

    def __init__(self) -> None:
        self.connection: KafkaError | None = None  # librdkafka goes on trying

    def on_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.connection = error


class Connection:
    role: ClassVar[str]  # that an identity needs on Event Hubs
    remedies: ClassVar[Remedies]  # of the errors that are final
    _client: Any
    _trouble: Trouble

    def __init__(self, target: KafkaTarget, sign_in: SignIn) -> None:
        if target.ca_file:
            network.tls_context(target.ca_file)  # librdkafka would only say that it failed
        self._target, self._address = target, target.address
        self._config = client_config(target, sign_in)
        self._knows_other_servers = "," in target.bootstrap_servers

    def _new_client(self, kind: Callable[[Any], Client], settings: Mapping[str, Any]) -> Client:
        try:
            return kind(self._config | {"error_cb": self._trouble.on_error} | dict(settings))
        except KafkaException as error:
            said = self._quoted(error.args[0])
            if error.args[0].code() == KafkaError._INVALID_ARG:
                raise BadInput(f"{said}.", option="kafka_config") from None
            raise PassingError(f"{self._address}: {said}") from None  # no first token came

    def metadata(self, topic: str | None = None) -> Any:
        cluster = self._ask(partial(self._client.list_topics, topic))
        self._knows_other_servers |= len(cluster.brokers) > 1
        return cluster

    def _ask(self, question: Callable[..., Answer]) -> Answer:
        """Asked in short waits, since a refusal is reported only between them."""
        began, seconds = time.monotonic(), _ASK_SECONDS
        while True:
            try:
                answer = network.in_time(partial(question, timeout=seconds), self._address)
                self._client.poll(0)  # renews a token, and hands over errors that are past
                self._trouble.connection = None
                return answer
            except KafkaException as error:
                if error.args[0].code() > 0:  # the broker's own answer
                    raise self._classified(error.args[0]) from None
                self._client.poll(0.05)
            waited = time.monotonic() - began
            if self._trouble.connection:
                failure = self._classified(self._trouble.connection)
                is_overdue = waited >= _OTHER_SERVERS_SECONDS or not self._knows_other_servers
                if is_overdue or not isinstance(failure, PassingError):
                    raise failure
            if (seconds := min(seconds * 2, network.CONNECT_SECONDS - waited)) <= 0:
                raise network.silence(self._address, network.CONNECT_SECONDS)

    def _classified(self, error: KafkaError, topic: str = "") -> PlayheadError:
        place = f"{self._address}, topic {topic}" if topic else self._address
        code, said = error.code(), self._quoted(error)
        if "certificate verify failed" in error.str():
            return DeliveryFailed(f"{place}: its certificate is not trusted.\n", network.UNTRUSTED)
        if remedy := self._remedy(error):
            return Refused(f"{place}: {said}.\n", *remedy)
        # Event Hubs calls it a policy violation when a namespace is over its throughput.
        if code in (KafkaError.POLICY_VIOLATION, KafkaError.THROTTLING_QUOTA_EXCEEDED):
            return PassingError(f"{place} is throttling ({error.name()})", throttled=True)
        if "security.protocol" in error.str() or "SSL handshake failed" in error.str():
            return PassingError(f"{place}: it hung up at once. ", *_CHECK_PROTOCOL)
        return PassingError(f"{place}: {said}")

    def _remedy(self, error: KafkaError) -> tuple[Words, ...]:
        said = error.str()
        if "alert" in said and ("certificate" in said or "unknown ca" in said):
            return _CHECK_CERTIFICATE
        if error.code() != KafkaError._AUTHENTICATION:
            return self.remedies.get(error.code(), ())
        # Neither a token that could not be renewed nor a lost connection is a refusal.
        if "Failed to acquire" in said or "transport failure" in said:
            return ()
        if self._target.security != "entra":
            return _CHECK_PASSWORD
        return (
            f"Grant the identity the role {self.role}. The namespace must be of the Standard tier "
            "or above.",
        )

    def _quoted(self, error: KafkaError) -> str:
        said = error.str()
        for name, value in self._target.properties.items():
            if value and name.endswith(("password", "secret", "pem", "passphrase", "config")):
                said = said.replace(value, "***")
        return network.quoted(said)
