"""Sets the clock from a Kafka topic."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition
from pydantic import ValidationError

from playhead.console.clock import ClockMessage, ExternalClock
from playhead.core.credentials import SignIn
from playhead.core.errors import worded
from playhead.core.options import problems_in
from playhead.targets.kafka.client import client_config
from playhead.targets.kafka.target import KafkaTarget

log = logging.getLogger("playhead")

_POLL_SECONDS, _ASK_SECONDS, _LOOK_SECONDS = 0.1, 2.0, 1.0
# Partitions deliver out of order by less than this. A larger step back is the sender's clock.
_OVERTAKEN_MS = 10_000


@contextmanager
def reading_clock(
    clock: ExternalClock, target: KafkaTarget, topic: str, sign_in: SignIn
) -> Iterator[None]:
    settings = client_config(target, sign_in) | {
        # Partitions are assigned by hand and nothing is committed, so the group is never joined.
        "group.id": "playhead-clock",
        "enable.auto.commit": False,
        "fetch.wait.max.ms": 50,
    }
    reader = _Reader(clock, Consumer(settings), topic)
    thread = threading.Thread(target=reader.run, name="playhead-clock", daemon=True)
    thread.start()
    try:
        yield
    finally:
        reader.closing.set()
        thread.join(_ASK_SECONDS)


class _Reader:
    def __init__(self, clock: ExternalClock, consumer: Consumer, topic: str) -> None:
        self.closing = threading.Event()
        self._clock, self._consumer, self._topic = clock, consumer, topic
        self._partitions: set[int] = set()
        self._has_looked = False
        self._newest: float = 0

    def run(self) -> None:
        next_look = 0.0
        with closing(self._consumer):
            while not self.closing.is_set():
                try:
                    record = self._consumer.poll(_POLL_SECONDS)
                    if record is not None and not record.error():
                        self._apply(record.value() or b"")
                    # Asking blocks, so it waits for a clock that has nothing to say.
                    elif time.monotonic() >= next_look and not self._is_ticking():
                        next_look = time.monotonic() + _LOOK_SECONDS
                        self._look()
                except Exception as error:  # signing in fails in ways of its own
                    cause = error.args[0].str() if isinstance(error, KafkaException) else error
                    self._complain(f"cannot be read: {cause}")
                    self._clock.listening = False
                    self.closing.wait(_LOOK_SECONDS)

    def _is_ticking(self) -> bool:
        state = self._clock.state()
        return state.listening and state.source == "kafka" and not state.silent

    def _look(self) -> None:
        """What the topic held at first is an earlier trial's. A later partition is read whole."""
        found = self._consumer.list_topics(self._topic, _ASK_SECONDS).topics[self._topic]
        for number in found.partitions.keys() - self._partitions:
            start = OFFSET_BEGINNING
            if not self._has_looked:
                partition = TopicPartition(self._topic, number)
                start = self._consumer.get_watermark_offsets(partition, _ASK_SECONDS)[1]
            self._consumer.incremental_assign([TopicPartition(self._topic, number, start)])
            self._partitions.add(number)
        self._has_looked |= not found.error or found.error.name() == "UNKNOWN_TOPIC_OR_PART"
        if found.error:
            raise KafkaException(found.error)
        if not self._clock.listening:
            self._clock.listening, self._clock.problem = True, ""

    def _apply(self, value: bytes) -> None:
        try:
            message = ClockMessage.model_validate_json(value)
        except ValidationError as error:
            where, why = problems_in(error)[0]
            self._complain(": ".join(map(str, ["holds no clock message", *where[:1], worded(why)])))
            return
        self._clock.listening, self._clock.problem = True, ""
        if not 0 < self._newest - message.updatedAt < _OVERTAKEN_MS:
            self._newest = message.updatedAt
            self._clock.set(message, "kafka")

    def _complain(self, what: str) -> None:
        if (problem := f"The clock topic {self._topic} {what}") != self._clock.problem:
            log.warning(problem)
        self._clock.problem = problem
