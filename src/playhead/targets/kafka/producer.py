"""An idempotent producer that keeps what went wrong, and says it in Playhead's words."""

import time
from collections.abc import Collection, Iterable
from functools import partial
from itertools import starmap
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from playhead.core import network
from playhead.core.credentials import SignIn
from playhead.core.errors import DeliveryFailed, PassingError, PlayheadError, Refused
from playhead.core.tokens import Tokens
from playhead.targets.kafka.client import client_config, token_scope
from playhead.targets.kafka.target import KafkaTarget

# Kafka's default limit and Event Hubs' are both a little above this.
REQUEST_BYTES = 1_000_000
SETTINGS: dict[str, Any] = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",
    # Nothing leaves before a flush, and then in one request a partition. So a request that is
    # tried again cannot be overtaken, even on a broker that checks no sequence numbers.
    "linger.ms": 60_000,
    "batch.num.messages": 1_000_000,
    "batch.size": REQUEST_BYTES + 1000,
    "message.max.bytes": REQUEST_BYTES + 1000,
    # When to give up is for the retry policy to say.
    "message.timeout.ms": 0,
    "request.timeout.ms": 60_000,
    "reconnect.backoff.max.ms": 2000,
    "socket.nagle.disable": True,
    "delivery.report.only.error": True,
}
# A broker that creates topics on first use calls a new one unknown for a moment.
_CREATION_SECONDS = 3.0
# While one server is down, another may still be connecting.
_OTHER_SERVERS_SECONDS = 5.0
_FLUSH_SECONDS = 5.0
_ASK_SECONDS = 0.5
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_WRITE = "Let this client write to it. On Event Hubs, grant the role Azure Event Hubs Data Sender."
_CREATE = "Create the topic, or name another with --topic."
_FINAL = {
    KafkaError._AUTHENTICATION: "Grant the identity the role Azure Event Hubs Data Sender. The "
    "namespace must be of the Standard tier or above.",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _WRITE,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "Let this client make idempotent writes.",
    KafkaError.UNKNOWN_TOPIC_OR_PART: _CREATE,
    KafkaError._UNKNOWN_TOPIC: _CREATE,
    KafkaError._UNKNOWN_PARTITION: "The topic has changed. Run the replay again.",
    KafkaError.TOPIC_EXCEPTION: "Name another topic with --topic.",
    KafkaError.INVALID_RECORD: "A compacted topic needs a key on every record: see --key.",
    KafkaError.MSG_SIZE_TOO_LARGE: "Raise the topic's max.message.bytes.",
    KafkaError.RECORD_LIST_TOO_LARGE: "Raise the topic's segment.bytes.",
    KafkaError.INVALID_TIMESTAMP: "Check this machine's clock.",
    KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT: "The topic needs the format of Kafka 0.11 or later.",
    KafkaError._UNSUPPORTED_FEATURE: "The cluster must support idempotent producers.",
}


class _Trouble:
    """What librdkafka has reported. Kept apart, so that a client does not keep itself alive."""

    def __init__(self) -> None:
        self.connection: KafkaError | None = None  # librdkafka goes on trying
        self.rejection: tuple[KafkaError, str] | None = None  # of a record, with its topic
        self.is_throttled = False

    def on_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.connection = error

    def on_delivery(self, error: KafkaError | None, record: Message) -> None:
        if error:
            self.rejection = self.rejection or (error, record.topic() or "")

    def on_throttle(self, event: Any) -> None:
        self.is_throttled = event.throttle_time > 0


def signed_in(target: KafkaTarget, sign_in: SignIn) -> SignIn:
    """Signs in now, where a failure can be explained."""
    if target.security != "entra":
        return sign_in
    tokens = Tokens(sign_in, token_scope(target))
    return lambda: tokens


class KafkaProducer:
    def __init__(self, target: KafkaTarget, sign_in: SignIn) -> None:
        if target.ca_file:
            network.tls_context(target.ca_file)  # librdkafka would only say that it failed
        self._address, self._config = target.address, client_config(target, sign_in) | SETTINGS
        self.in_flight, self.request_bytes = 0, REQUEST_BYTES
        self._connect()

    def _connect(self) -> None:
        trouble = self._trouble = _Trouble()
        callbacks = {
            "error_cb": trouble.on_error,
            "on_delivery": trouble.on_delivery,
            "throttle_cb": trouble.on_throttle,
        }
        try:
            self._client = Producer(self._config | callbacks)
        except KafkaException as error:  # it waits for its first token
            raise PassingError(f"{self._address}: {network.quoted(error.args[0].str())}") from None

    def metadata(self, topic: str | None = None) -> Any:
        """Asked in short waits, since a refusal is reported only between them."""
        began, seconds = time.monotonic(), _ASK_SECONDS
        while True:
            try:
                ask = partial(self._client.list_topics, topic, timeout=seconds)
                return network.in_time(ask, self._address)
            except KafkaException:
                self._client.poll(0)
            waited = time.monotonic() - began
            if self._trouble.connection:
                failure = self._classified(self._trouble.connection)
                if waited >= _OTHER_SERVERS_SECONDS or not isinstance(failure, PassingError):
                    raise failure
            if (seconds := min(seconds * 2, network.CONNECT_SECONDS - waited)) <= 0:
                raise network.silence(self._address, network.CONNECT_SECONDS)

    def partition_counts(self, topics: Collection[str]) -> dict[str, int]:
        known = self.metadata().topics
        deadline = time.monotonic() + _CREATION_SECONDS
        while missing := [it for it in topics if it not in known or not _is_ready(known[it])]:
            is_overdue = time.monotonic() > deadline
            for topic in missing:
                known |= self.metadata(topic).topics
                error = known[topic].error or KafkaError(KafkaError.LEADER_NOT_AVAILABLE)
                failure = self._classified(error, topic)
                may_appear = error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART or isinstance(
                    failure, PassingError
                )
                if not _is_ready(known[topic]) and (is_overdue or not may_appear):
                    raise failure
            if not all(_is_ready(known[topic]) for topic in missing):
                time.sleep(0.1)
        return {topic: len(known[topic].partitions) for topic in topics}

    def _classified(self, error: KafkaError, topic: str = "") -> PlayheadError:
        place = f"{self._address}, topic {topic}" if topic else self._address
        message = f"{place}: {network.quoted(error.str())}"
        if "certificate verify failed" in error.str():
            return DeliveryFailed(f"{place}: its certificate is not trusted.\n{network.UNTRUSTED}")
        # A token that could not be renewed has not been refused.
        if error.code() in _FINAL and "Failed to acquire" not in error.str():
            return Refused(f"{message}.\n{_FINAL[error.code()]}")
        # Event Hubs calls it a policy violation when a namespace is over its throughput.
        if error.code() in (KafkaError.POLICY_VIOLATION, KafkaError.THROTTLING_QUOTA_EXCEEDED):
            return PassingError(f"{place} is throttling ({error.name()})", throttled=True)
        return PassingError(message)

    def produce(self, records: Iterable[tuple[Any, ...]]) -> None:
        """Queue as many of the records as there is room for."""
        queued: list[None] = []
        try:
            self._client.poll(0)
            self._trouble.connection = None
            queued.extend(starmap(self._client.produce, records))  # keeps them after an error
        except BufferError:
            if not queued:
                raise PassingError(f"{self._address}: the producer's queue is full") from None
        except (KafkaException, SystemError) as error:
            raise self._start_over(_raised_in(error)) from None
        self.in_flight = len(queued)

    def flush(self) -> int:
        """Return how many records were in flight, once all of them are acknowledged."""
        trouble = self._trouble
        try:
            is_waiting = self._client.flush(_FLUSH_SECONDS)
        except (KafkaException, SystemError) as error:
            raise self._start_over(_raised_in(error)) from None
        if trouble.rejection:
            raise self._start_over(*trouble.rejection)
        if not is_waiting:
            count, self.in_flight = self.in_flight, 0
            return count
        if trouble.connection:
            raise self._classified(trouble.connection)
        if trouble.is_throttled:
            raise PassingError(f"{self._address} is throttling", throttled=True)
        raise network.silence(self._address, _FLUSH_SECONDS)

    def _start_over(self, error: KafkaError, topic: str = "") -> PlayheadError:
        """With a new client and nothing queued: one that has failed may be beyond use."""
        count, self.in_flight = self.in_flight, 0
        self.close()
        self._connect()
        # A topic's limit is on a request, so its events may still fit in smaller ones.
        if error.code() in _TOO_LARGE and count > 1:
            self.request_bytes //= 2
            return PassingError(f"{self._address}: topic {topic} takes only smaller requests")
        return self._classified(error, topic)

    def close(self) -> None:
        self._client.purge(blocking=False)


def _raised_in(error: Exception) -> KafkaError:
    """When one callback raises and another follows, confluent-kafka makes a SystemError of it."""
    for cause in network.causes(error):
        if isinstance(cause, KafkaException):
            found: KafkaError = cause.args[0]
            return found
    return KafkaError(KafkaError._FAIL, str(error.__cause__ or error))


def _is_ready(topic: Any) -> bool:
    return bool(topic.partitions) and not topic.error
