"""Sends to Kafka, so that each partition is in the order of play."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from playhead.core.batch import Batch, emit_time, emitted_at
from playhead.core.columns import Column, Numbers, each_value
from playhead.core.errors import PlayheadError
from playhead.core.headers import header_bytes, unpack_headers
from playhead.core.stream import CONTROL_FIELDS
from playhead.targets.base import Opening, Sink
from playhead.targets.kafka.connection import signed_in
from playhead.targets.kafka.options import KafkaOptions
from playhead.targets.kafka.producer import REQUEST_BYTES, KafkaProducer
from playhead.targets.payloads import fitting, kept_apart, payloads

_FRAMING_BYTES = 128  # of a batch that holds one record
_BY_KEY = -1  # in place of a partition
# Of full requests: how many to gather for a send, and how many it may have, to take a batch whole.
_GATHERED_REQUESTS, _MOST_REQUESTS = 2, 4


class KafkaSink(Sink):
    # One lane: several would only queue for the interpreter's lock. Topics share a round trip.

    def __init__(self, target: KafkaOptions, opening: Opening) -> None:
        self._raw, topics = target.raw, target.topics_of(opening.catalogue.names)
        distinct = sorted(set(topics))
        self._requests = min(len(distinct), _MOST_REQUESTS)
        self.batch_bytes = REQUEST_BYTES * min(self._requests, _GATHERED_REQUESTS)
        self._producer = KafkaProducer(target, signed_in(target, opening.sign_in))
        try:
            counts = self._producer.partition_counts(distinct)
            if distinct:
                self._producer.ask_for_id(distinct[0])
        except PlayheadError:
            self._producer.disconnect()
            raise
        # Where the cluster does not tell its limit, the producer finds it out by being refused.
        limit = self._producer.size_limit(distinct)
        self.max_event_bytes = limit - _FRAMING_BYTES if limit else REQUEST_BYTES
        self._producer.request_bytes = min(self.max_event_bytes, REQUEST_BYTES)
        # Each by stream.
        self._topics = np.array(topics, object)
        self._keyless_partitions = opening.catalogue.name_hashes % [counts[it] for it in topics]

    def size_of(self, event: Batch, emitted: bytes) -> int:
        _, value, key, _, *more = next(self._records(event, emitted))
        headers = chain.from_iterable(more[-1] if more else [])
        return sum(len(part or b"") for part in (value, key, *headers))

    def encode(self, batch: Batch) -> Column | None:
        will_be_cut = self._requests <= _GATHERED_REQUESTS
        has_headers = kept_apart(batch, self._raw).any()
        return None if will_be_cut or has_headers else batch.tagged(emit_time())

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
        ready = batch.encoded
        values = payloads(batch, apart, emitted) if ready is None else emitted_at(ready, emitted)
        arguments: list[Iterable[Any]] = [
            self._topics[batch.events["stream"]].tolist(),
            _listed(values),
            repeat(None) if batch.keys is None else _listed(batch.keys),
            self._partitions(batch).tolist(),
        ]
        if apart.any():  # two callbacks and a timestamp come first, and 0 is the time of sending
            arguments += [repeat(None), repeat(None), repeat(0), _headers(batch, apart, emitted)]
        return zip(*arguments, strict=False)

    def _partitions(self, batch: Batch) -> Numbers:
        """Left to itself, librdkafka would scatter the records that have no key."""
        keyless = self._keyless_partitions.take(batch.events["stream"])
        return keyless if batch.keys is None else np.where(batch.keys.is_valid(), _BY_KEY, keyless)

    def close(self) -> None:
        self._producer.close()


def _listed(column: Column) -> Iterable[bytes | None]:
    return iter(column.to_numpy(zero_copy_only=False)) if column.null_count else each_value(column)


def _headers(batch: Batch, apart: Numbers, emitted: bytes) -> Iterable[Any]:
    """The recorded headers, and after them the control fields."""
    stream, scenario, event_id, emit_ts = CONTROL_FIELDS
    of_scenario, of_send = (scenario, batch.catalogue.scenario.encode()), (emit_ts, emitted)
    of_stream = [(stream, name.encode()) for name in batch.catalogue.names]
    packed = repeat(None) if batch.headers is None else _listed(batch.headers)
    streams, ids = batch.events["stream"].tolist(), _listed(batch.event_ids())
    return (
        [*_recorded(headers), of_stream[number], of_scenario, (event_id, its_id), of_send]
        if is_apart
        else None
        for is_apart, headers, number, its_id in zip(
            apart.tolist(), packed, streams, ids, strict=False
        )
    )


@lru_cache(maxsize=256)
def _recorded(packed: bytes | None) -> list[tuple[str, bytes | None]]:
    headers = unpack_headers(packed)
    return [(name, header_bytes(value)) for name, value in headers if name not in CONTROL_FIELDS]
