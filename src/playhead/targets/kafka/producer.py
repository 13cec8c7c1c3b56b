"""An idempotent producer that keeps what went wrong, and says it in Playhead's words."""

import time
from collections.abc import Collection, Iterable
from itertools import starmap
from typing import Any, ClassVar

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from playhead.core import network
from playhead.core.credentials import SignIn
from playhead.core.errors import PassingError, PlayheadError, Setting
from playhead.core.limits import RECORD_BYTES
from playhead.targets.kafka.connection import Connection, Remedies, Trouble
from playhead.targets.kafka.options import KafkaOptions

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
    "message.max.bytes": 2 * RECORD_BYTES,  # the sink keeps to the topic's own limit
    # When to give up is for the retry policy to say.
    "message.timeout.ms": 0,
    "request.timeout.ms": 60_000,
    "reconnect.backoff.max.ms": 2000,
    "socket.nagle.disable": True,
    "delivery.report.only.error": True,
}
# A broker that creates topics on first use calls a new one unknown for a moment.
_CREATION_SECONDS = 3.0
_FLUSH_SECONDS = 5.0
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_CREATE = ("Create the topic, or name another with ", Setting("topic"), ".")


class _Trouble(Trouble):
    rejection: tuple[KafkaError, str] | None = None  # of a record, with its topic
    is_throttled = False

    def on_delivery(self, error: KafkaError | None, record: Message) -> None:
        if error:
            self.rejection = self.rejection or (error, record.topic() or "")

    def on_throttle(self, event: Any) -> None:
        self.is_throttled = event.throttle_time > 0


class KafkaProducer(Connection):
    remedies: ClassVar[Remedies] = {
        KafkaError.TOPIC_AUTHORIZATION_FAILED: (
            "Let this client write to it. On Event Hubs, grant the role Azure Event Hubs Data "
            "Sender.",
        ),
        KafkaError.CLUSTER_AUTHORIZATION_FAILED: ("Let this client write to the topic.",),
        KafkaError.UNKNOWN_TOPIC_OR_PART: _CREATE,
        KafkaError._UNKNOWN_TOPIC: _CREATE,
        KafkaError._UNKNOWN_PARTITION: ("The topic has changed. Run the replay again.",),
        KafkaError.TOPIC_EXCEPTION: ("Name another topic with ", Setting("topic"), "."),
        KafkaError.INVALID_RECORD: (
            "A compacted topic needs a key on every record: see ",
            Setting("key"),
            ".",
        ),
        KafkaError.MSG_SIZE_TOO_LARGE: ("Raise the topic's max.message.bytes.",),
        KafkaError.RECORD_LIST_TOO_LARGE: ("Raise the topic's segment.bytes.",),
        KafkaError.INVALID_TIMESTAMP: ("Check this machine's clock.",),
        KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT: (
            "The topic needs Kafka 0.11's format or later.",
        ),
        KafkaError._UNSUPPORTED_FEATURE: ("The cluster must support idempotent producers.",),
    }
    _trouble: _Trouble

    def __init__(self, target: KafkaOptions, sign_in: SignIn) -> None:
        super().__init__(target, sign_in)
        self.in_flight, self.request_bytes = 0, REQUEST_BYTES
        self._connect()

    def _connect(self) -> None:
        trouble = self._trouble = _Trouble()
        callbacks = {"on_delivery": trouble.on_delivery, "throttle_cb": trouble.on_throttle}
        self._client = self._new_client(Producer, SETTINGS | callbacks)

    def partition_counts(self, topics: Collection[str]) -> dict[str, int]:
        # Event Hubs may hang up on a question about all topics.
        is_by_name = len(topics) == 1 or self._target.security == "entra"
        known: dict[str, Any] = {} if is_by_name else self.metadata().topics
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

    def ask_for_id(self, topic: str) -> None:
        """librdkafka does so on a broker's metadata, or else after 500 ms, which sends wait for.

        The first metadata does not count: it comes over a connection that is then closed.
        """
        self.metadata(topic)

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
        self._client.purge(blocking=False)
        self._connect()
        # A topic's limit is on a request, so its events may still fit in smaller ones.
        if error.code() in _TOO_LARGE and count > 1:
            self.request_bytes //= 2
            return PassingError(f"{self._address}: topic {topic} takes only smaller requests")
        return self._classified(error, topic)

    def disconnect(self) -> None:
        """For one that never sent. Left alive, it would go on asking for its topics."""
        self._client.close()

    def close(self) -> None:
        """The client ends once no lane is in a call to it. An error may keep `self` for longer."""
        if (client := vars(self).pop("_client", None)) is not None:
            client.purge(blocking=False)


def _raised_in(error: Exception) -> KafkaError:
    """When one callback raises and another follows, confluent-kafka makes a SystemError of it."""
    for cause in network.causes(error):
        if isinstance(cause, KafkaException):
            found: KafkaError = cause.args[0]
            return found
    return KafkaError(KafkaError._FAIL, str(error.__cause__ or error))


def _is_ready(topic: Any) -> bool:
    return bool(topic.partitions) and not topic.error
