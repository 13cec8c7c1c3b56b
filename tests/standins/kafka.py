"""librdkafka's mock cluster, with a real consumer that reads all that is produced."""

import ctypes
import json
import logging
import threading
import time
from contextlib import AbstractContextManager, suppress
from ctypes import c_char_p, c_size_t, c_void_p
from importlib.metadata import files
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

from tests.standins import wait_until

_PRODUCE = 0  # the request's API key
_BROKER = 1


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: dict[str, bytes]
    timestamp: int  # epoch ms
    header_list: list[tuple[str, bytes | None]]  # in order, with repeated names

    def json(self):
        return json.loads(self.value)


class Kafka(AbstractContextManager):
    """One broker at `bootstrap_servers`, which other processes can reach too.

    Unknown topics are created on first use, with four partitions. `records` grows as the
    consumer reads; `drain()` waits for the rest. The mock keeps only about 5 MB a partition:
    for faster runs pass `consume=False` and ask for `count()`.

    Errors are KafkaError codes, such as `KafkaError.NOT_ENOUGH_REPLICAS`.
    """

    def __init__(self, *, consume=True):
        self.records, self._queued = [], []
        self._library = library = _load_library()
        settings = c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(settings, b"log_level", b"0", None, c_size_t(0))
        self._host = c_void_p(library.rd_kafka_new(0, settings, None, c_size_t(0)))
        self._cluster = c_void_p(library.rd_kafka_mock_cluster_new(self._host, 1))
        self.bootstrap_servers = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self._consumer, self._inspector = self._connect(), self._connect()
        self._next_offsets = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._consume, daemon=True)
        if consume:
            self._thread.start()

    @property
    def options(self):
        """Playhead's options for this cluster, all but `--target`."""
        return ["--bootstrap-servers", self.bootstrap_servers]

    def create_topic(self, name, partitions=4):
        self._mock("topic_create", name.encode(), partitions, 1)

    def count(self):
        """How many records the broker has ever stored."""
        return sum(self._end_offsets().values())

    def drain(self, timeout=60):
        """Wait until all that is stored has been read, and return `records`."""
        ends = self._end_offsets()
        wait_until(lambda: all(self._next_offsets.get(p, 0) >= ends[p] for p in ends), timeout)
        if (missed := sum(ends.values()) - len(self.records)) > 0:
            raise RuntimeError(f"the mock cluster discarded {missed} records before they were read")
        return list(self.records)

    def fail_produce(self, error, times=1):
        """Refuse the next produce requests. `KafkaError._TRANSPORT` drops the connection."""
        errors = (ctypes.c_int * times)(*[error] * times)
        push = self._library.rd_kafka_mock_push_request_errors_array
        push(self._cluster, _PRODUCE, c_size_t(times), errors)

    def answer_next(self, name, error=0, seconds=0):
        """Have one coming produce request meet a fault: an error, or storing and a late answer."""
        self._queued.append(name)
        reply = error, round(seconds * 1000)
        self._mock("broker_push_request_error_rtts", _BROKER, _PRODUCE, c_size_t(1), *reply)

    def acknowledge_late(self, seconds):
        self.answer_next("late", seconds=seconds)

    def faults_met(self):
        """The names of those faults of `answer_next` that have met a request."""
        queued = list(self._queued)
        return queued[: max(len(queued) - self.late_answers_left(), 0)]

    def late_answers_left(self):
        """How many faults of `answer_next` have not met a request yet."""
        count = c_size_t()
        self._mock("broker_error_stack_cnt", _BROKER, _PRODUCE, ctypes.byref(count))
        return count.value

    def clear_errors(self):
        """Forget the errors of `fail_produce` that have not met a request yet."""
        self._library.rd_kafka_mock_clear_request_errors(self._cluster, _PRODUCE)

    def fail_topic(self, name, error):
        """Report `error` in the topic's metadata from now on; 0 ends that."""
        self._library.rd_kafka_mock_topic_set_error(self._cluster, name.encode(), error)

    def set_delay(self, seconds):
        """Set the round trip of every request."""
        self._mock("broker_set_rtt", _BROKER, round(seconds * 1000))

    def broker_down(self):
        """Drop all connections, and refuse new ones until `broker_up()`."""
        self._mock("broker_set_down", _BROKER)

    def broker_up(self):
        self._mock("broker_set_up", _BROKER)

    def close(self):
        if self._closing.is_set():
            return
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        self._consumer.close()
        self._inspector.close()
        self._library.rd_kafka_mock_cluster_destroy(self._cluster)
        self._library.rd_kafka_destroy(self._host)

    def __exit__(self, *exception):
        self.close()

    def _mock(self, function, *args):
        if error := getattr(self._library, f"rd_kafka_mock_{function}")(self._cluster, *args):
            raise RuntimeError(f"{function} failed with Kafka error {error}")

    def _connect(self):
        settings = {
            "bootstrap.servers": self.bootstrap_servers,
            "group.id": "stand-in",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 10,
            "fetch.error.backoff.ms": 20,
            "fetch.queue.backoff.ms": 10,
            "queued.min.messages": 1_000_000,
            "queued.max.messages.kbytes": 1_000_000,
            "reconnect.backoff.ms": 20,
            "reconnect.backoff.max.ms": 100,
            "log_level": 2,  # not a line for each attempt while the broker is down on purpose
        }
        return Consumer(settings, logger=logging.getLogger(__name__))

    def _end_offsets(self):
        return {
            place: self._inspector.get_watermark_offsets(TopicPartition(*place), timeout=30)[1]
            for place in _partitions(self._inspector, timeout=30)
        }

    def _consume(self):
        next_look = 0
        while not self._closing.is_set():
            if time.monotonic() >= next_look:
                with suppress(KafkaException):  # the broker may be down on purpose
                    self._assign_new_partitions()
                next_look = time.monotonic() + 0.05
            for message in self._consumer.consume(10_000, 0.02):
                if not message.error():
                    record = record_of(message)
                    self.records.append(record)
                    self._next_offsets[record.topic, record.partition] = record.offset + 1

    def _assign_new_partitions(self):
        if new := _partitions(self._consumer, timeout=2) - self._next_offsets.keys():
            self._consumer.incremental_assign([TopicPartition(*p, OFFSET_BEGINNING) for p in new])
            self._next_offsets.update(dict.fromkeys(new, 0))


def _partitions(client, timeout):
    topics = client.list_topics(timeout=timeout).topics
    return {(name, number) for name, topic in topics.items() for number in topic.partitions}


def record_of(message):
    place = message.topic(), message.partition(), message.offset()
    headers, time = message.headers() or [], message.timestamp()[1]
    return Record(*place, message.key(), message.value(), dict(headers), time, headers)


def _load_library():
    path = next(f for f in files("confluent-kafka") if f.name.startswith("librdkafka"))
    library = ctypes.CDLL(str(path.locate()))
    library.rd_kafka_conf_new.restype = c_void_p
    library.rd_kafka_new.restype = c_void_p
    library.rd_kafka_mock_cluster_new.restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
    return library
