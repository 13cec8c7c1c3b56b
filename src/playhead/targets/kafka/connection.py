"""What a producer and a consumer share: connecting, asking, and errors in Playhead's words."""

import re
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, ClassVar, TypeVar

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    ResourceType,
)

from playhead.core import network
from playhead.core.credentials import SignIn
from playhead.core.errors import (
    BadInput,
    PassingError,
    PlayheadError,
    Refused,
    Setting,
    Words,
)
from playhead.core.tokens import Tokens
from playhead.targets.kafka.client import client_config, token_scope
from playhead.targets.kafka.options import KafkaOptions

Client = TypeVar("Client")
Answer = TypeVar("Answer")
Remedies = Mapping[int, tuple[Words, ...]]

# While one server is down, another may still be connecting.
_OTHER_SERVERS_SECONDS = 5.0
_ASK_SECONDS, _DESCRIBE_SECONDS = 0.5, 5.0
_SIZE_LIMIT = "max.message.bytes"
_NOT_CONNECTED = re.compile(
    r"(?:\w+://)?(?P<broker>\S+)/\w+: Connect to \S+ failed: (?P<why>.+?) \(after "
)
_CONFIG = Setting("kafka_config")
_CHECK_PASSWORD = ("Check sasl.mechanism, sasl.username and sasl.password in ", _CONFIG, ".")
_CHECK_CERTIFICATE = ("Check ssl.certificate.location and ssl.key.location in ", _CONFIG, ".")
_CHECK_PROTOCOL = (
    "If this port takes TLS or a password, see ",
    Setting("security"),
    " and ",
    _CONFIG,
)


def signed_in(target: KafkaOptions, sign_in: SignIn) -> SignIn:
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
        if error.code() != KafkaError._ALL_BROKERS_DOWN or not self.connection:
            self.connection = error


class Connection:
    remedies: ClassVar[Remedies]  # of the errors that are final
    _client: Any
    _trouble: Trouble

    def __init__(self, target: KafkaOptions, sign_in: SignIn) -> None:
        if target.ca_file:
            network.tls_context(target.ca_file)  # librdkafka would only say that it failed
        self._target, self._address = target, target.address
        self._config = client_config(target, sign_in)
        self._cluster: Any = None  # as it last described itself

    def _new_client(self, kind: Callable[[Any], Client], settings: Mapping[str, Any]) -> Client:
        try:
            return kind(self._config | {"error_cb": self._trouble.on_error} | dict(settings))
        except KafkaException as error:
            said = self._quoted(error.args[0])
            if error.args[0].code() == KafkaError._INVALID_ARG:
                raise BadInput(f"{said}.", option="kafka_config") from None
            raise PassingError(f"{self._address}: {said}") from None  # no first token came

    def metadata(self, topic: str | None = None) -> Any:
        self._cluster = self._ask(partial(self._client.list_topics, topic))
        return self._cluster

    def rights_to(self, topic: str) -> set[str]:
        """Such as READ and WRITE. Empty where the cluster does not tell."""
        answers = self._described(
            lambda admin: admin.describe_topics(
                TopicCollection([topic]),
                include_authorized_operations=True,
                request_timeout=_DESCRIBE_SECONDS,
            )
        )
        return {right.name for it in answers for right in it.authorized_operations or ()}

    def size_limit(self, topics: Collection[str]) -> int | None:
        """The lowest max.message.bytes of the topics, where the cluster tells."""
        asked = [ConfigResource(ResourceType.TOPIC, topic) for topic in topics]
        answers = self._described(
            lambda admin: admin.describe_configs(asked, request_timeout=_DESCRIBE_SECONDS)
        )
        limits = [int(it[_SIZE_LIMIT].value) for it in answers if _SIZE_LIMIT in it]
        return min(limits, default=None)

    def _described(self, question: Callable[[AdminClient], Mapping[Any, Any]]) -> list[Any]:
        """The answers that the client has a right to. Event Hubs gives none."""
        has_controller = self._cluster.controller_id in self._cluster.brokers
        if self._target.security == "entra" or not has_controller:
            return []
        admin = AdminClient(self._config)
        return [it.result() for it in question(admin).values() if not it.exception()]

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
                is_alone = not self._cluster and "," not in self._target.bootstrap_servers
                is_overdue = waited >= _OTHER_SERVERS_SECONDS or is_alone
                if is_overdue or not isinstance(failure, PassingError):
                    raise failure
            if (seconds := min(seconds * 2, network.CONNECT_SECONDS - waited)) <= 0:
                raise network.silence(self._address, network.CONNECT_SECONDS)

    def _classified(self, error: KafkaError, topic: str = "") -> PlayheadError:
        place = f"{self._address}, topic {topic}" if topic else self._address
        code, said = error.code(), self._quoted(error)
        if "certificate verify failed" in error.str():
            return network.untrusted(place)
        if remedy := self._remedy(error):
            return Refused(f"{place}: {said}.\n", *remedy)
        # Event Hubs calls it a policy violation when a namespace is over its throughput.
        if code in (KafkaError.POLICY_VIOLATION, KafkaError.THROTTLING_QUOTA_EXCEEDED):
            return PassingError(f"{place} is throttling ({error.name()})", throttled=True)
        if code == KafkaError._ALL_BROKERS_DOWN and self._cluster:
            return PassingError(f"{place}: the connection was lost")
        if (
            code == KafkaError._ALL_BROKERS_DOWN
            or "security.protocol" in error.str()
            or "SSL handshake failed" in said
            or ("Disconnected" in said and "in state SSL_HANDSHAKE" in error.str())
        ):
            return PassingError(f"{place}: it hung up at once. ", *_CHECK_PROTOCOL)
        if failed := _NOT_CONNECTED.match(said):
            is_named = failed["broker"] == self._target.bootstrap_servers
            said = failed["why"] if is_named else f"{failed['why']} (broker {failed['broker']})"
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
            "Grant the identity the role Azure Event Hubs Data Sender, or to read Azure Event "
            "Hubs Data Receiver. The namespace must be of the Standard tier or above.",
        )

    def _quoted(self, error: KafkaError) -> str:
        said = error.str()
        for name, value in self._target.properties.items():
            if value and name.endswith(("password", "secret", "pem", "passphrase", "config")):
                said = said.replace(value, "***")
        return network.quoted(said)
