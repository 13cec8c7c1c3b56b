"""Sends to Kafka, so that each partition is in the order of play."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import Batch, Catalogue, emit_time
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.stream import CONTROL_FIELDS
from playhead.core.text import shortened
from playhead.targets.base import Opening, Sink
from playhead.targets.kafka.producer import REQUEST_BYTES, KafkaProducer, signed_in
from playhead.targets.kafka.target import TOPIC_RULE, KafkaTarget, is_topic_name
from playhead.targets.payloads import fitting, kept_apart, payloads

_BY_KEY = -1  # in place of a partition
_MOST_FULL_REQUESTS = 2  # in one send; with more, each event costs more to queue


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
    # One lane: several would only queue for the interpreter's lock. Topics share a round trip.
    max_event_bytes = REQUEST_BYTES

    def __init__(self, target: KafkaTarget, opening: Opening) -> None:
        self._raw, topics = target.raw, _topics(target, opening.catalogue)
        distinct = sorted(set(topics))
        self._requests = min(len(distinct), _MOST_FULL_REQUESTS)
        self.batch_bytes = REQUEST_BYTES * self._requests
        self._producer = KafkaProducer(target, signed_in(target, opening.sign_in))
        counts = self._producer.partition_counts(distinct)
        # Each by stream.
        self._topics = np.array(topics, object)
        self._partition_counts = np.array([counts[topic] for topic in topics])

    def size_of(self, event: Batch, emitted: bytes) -> int:
        _, value, key, _, *more = next(self._records(event, emitted))
        headers = chain.from_iterable(more[-1] if more else [])
        return sum(len(part or b"") for part in (value, key, *headers))

    def send(self, lane: int, batch: Batch) -> int:
        producer = self._producer
        # librdkafka holds on to what is in flight, so a second attempt only waits for it.
        if not producer.in_flight:
            limit = producer.request_bytes
            batch = fitting(batch, limit * self._requests, stream_limit=limit)
            producer.produce(self._records(batch, emit_time()))
        return producer.flush()

    def _records(self, batch: Batch, emitted: bytes) -> Iterator[tuple[Any, ...]]:
        """The arguments of `produce`, by position: keywords would double its cost."""
        apart = kept_apart(batch, self._raw)
        arguments: list[Iterable[Any]] = [
            self._topics[batch.events["stream"]].tolist(),
            _or_none(payloads(batch, apart, emitted)),
            repeat(None) if batch.keys is None else _or_none(batch.keys),
            self._partitions(batch).tolist(),
        ]
        if apart.any():  # two callbacks and a timestamp come first, and 0 is the time of sending
            arguments += [repeat(None), repeat(None), repeat(0), _headers(batch, apart, emitted)]
        return zip(*arguments, strict=False)

    def _partitions(self, batch: Batch) -> Numbers:
        """Left to itself, librdkafka would scatter the records that have no key."""
        streams = batch.events["stream"]
        has_key = False if batch.keys is None else columns.sizes_of(batch.keys) > 0
        return np.where(has_key, _BY_KEY, batch.order_hashes() % self._partition_counts[streams])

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
