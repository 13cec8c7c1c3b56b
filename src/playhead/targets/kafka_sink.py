"""Sends to Kafka on one lane, so that every partition holds its events in the order of play."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow.compute as pc
from confluent_kafka import KafkaError, KafkaException

from playhead import columns
from playhead.batch import Batch, Catalogue, emit_time
from playhead.columns import Column, Numbers
from playhead.errors import BadInput, PassingError
from playhead.stream import CONTROL_FIELDS
from playhead.targets import network
from playhead.targets.base import Opening, Sink
from playhead.targets.kafka import TOPIC_RULE, KafkaTarget, is_topic_name
from playhead.targets.kafka_producer import REQUEST_BYTES, KafkaProducer
from playhead.targets.payloads import fitting, kept_apart, payloads
from playhead.text import shortened

_BY_KEY = -1  # in place of a partition
_FLUSH_SECONDS = 5.0
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


def _topics(target: KafkaTarget, catalogue: Catalogue) -> list[str]:
    """The topic of each stream."""
    topics = [target.topic or name for name in catalogue.names]
    for topic in topics:
        if not is_topic_name(topic):
            raise BadInput(
                f"The stream {shortened(topic)!r} cannot name a Kafka topic: {TOPIC_RULE}.\n"
                "Nothing was sent. Rename the stream, or send all to one topic with --topic NAME."
            )
    return topics


class KafkaSink(Sink):
    batch_bytes = max_event_bytes = REQUEST_BYTES

    def __init__(self, target: KafkaTarget, opening: Opening) -> None:
        self._target, topics = target, _topics(target, opening.catalogue)
        self._producer = KafkaProducer(target, opening.sign_in)
        counts = self._producer.partition_counts(dict.fromkeys(topics))
        self._topics = np.array(topics, object)
        self._partition_counts = np.array([counts[topic] for topic in topics])
        self._in_flight = 0

    def size_of(self, event: Batch, emitted: bytes) -> int:
        _, value, key, *_, headers = next(self._records(event, emitted))
        return sum(len(part or b"") for part in (value, key, *sum(headers or [], ())))

    def send(self, lane: int, batch: Batch) -> int:
        """librdkafka holds on to what is in flight, so the next attempt only waits for it."""
        producer, trouble = self._producer, self._producer.trouble
        try:
            if not self._in_flight:
                producer.client.poll(0)
                trouble.connection = None
                self._produce(fitting(batch, self.batch_bytes, np.zeros(1, np.int64)))
            is_waiting = producer.client.flush(_FLUSH_SECONDS)
        except KafkaException as error:
            raise self._start_over(error.args[0]) from None
        if trouble.rejection:
            raise self._start_over(*trouble.rejection)
        if is_waiting:
            raise self._why_waiting()
        count, self._in_flight = self._in_flight, 0
        return count

    def _produce(self, batch: Batch) -> None:
        produce, count = self._producer.client.produce, 0
        try:
            for record in self._records(batch, emit_time()):
                produce(*record)
                count += 1
        except BufferError:  # the rest goes with the next send
            if not count:
                raise PassingError(f"{self._target.address}: the queue is full") from None
        self._in_flight = count

    def _records(self, batch: Batch, emitted: bytes) -> Iterator[tuple[Any, ...]]:
        """The arguments of `produce`. A timestamp of 0 stands for the time of sending."""
        apart, streams = kept_apart(batch, self._target.raw), batch.events["stream"]
        return zip(
            self._topics[streams].tolist(),
            _or_none(payloads(batch, apart, emitted)),
            repeat(None) if batch.keys is None else _or_none(batch.keys),
            self._partitions(batch).tolist(),
            repeat(None),
            repeat(None),
            repeat(0),
            _headers(batch, apart, emitted) if apart.any() else repeat(None),
            strict=False,
        )

    def _partitions(self, batch: Batch) -> Numbers:
        """Left to itself, librdkafka would scatter the records that have no key."""
        streams = batch.events["stream"]
        has_key = False if batch.keys is None else columns.sizes_of(batch.keys) > 0
        return np.where(has_key, _BY_KEY, batch.order_hashes() % self._partition_counts[streams])

    def _start_over(self, error: KafkaError, topic: str = "") -> Exception:
        count, self._in_flight = self._in_flight, 0
        self._producer.renew()
        # A topic's limit is on a request, so its events may still fit in smaller ones.
        if error.code() in _TOO_LARGE and count > 1:
            self.batch_bytes //= 2
            return PassingError(f"{self._target.address}: topic {topic} takes smaller requests")
        return self._producer.classified(error, topic)

    def _why_waiting(self) -> Exception:
        trouble = self._producer.trouble
        if trouble.connection:
            return self._producer.classified(trouble.connection)
        if trouble.is_throttled:
            return PassingError(f"{self._target.address} is throttling", throttled=True)
        return network.silence(self._target.address, _FLUSH_SECONDS)

    def close(self) -> None:
        self._producer.close()


def _or_none(column: Column) -> list[bytes | None]:
    """To Kafka, no key is not an empty key, and no value is a tombstone."""
    if not (is_filled := columns.sizes_of(column) > 0).all():
        column = pc.if_else(is_filled, column, None)
    values: list[bytes | None] = column.to_numpy(zero_copy_only=False).tolist()
    return values


def _headers(batch: Batch, apart: Numbers, emitted: bytes) -> Iterable[Any]:
    scenario = batch.catalogue.scenario.encode()
    rows = zip(apart, _or_none(batch.stream_names()), _or_none(batch.event_ids()), strict=True)
    for is_apart, stream, event_id in rows:
        values = stream, scenario, event_id, emitted
        yield list(zip(CONTROL_FIELDS, values, strict=True)) if is_apart else None
