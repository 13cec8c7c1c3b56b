"""Reads topics back. It joins no group, commits no offset and creates no topic."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import filterfalse, groupby
from typing import Any, ClassVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    Message,
    TopicPartition,
)

from playhead.core import network
from playhead.core.credentials import SignIn
from playhead.core.errors import Refused, Setting
from playhead.targets.kafka.connection import Connection, Remedies, Trouble
from playhead.targets.kafka.options import KafkaOptions
from playhead.targets.reader import Extent, Fetched, Partition, Reader

_MILLISECOND = 1_000_000
# So few that their objects stay in the processor's cache.
_MOST_MESSAGES, _WAIT_SECONDS = 500, 0.02
SETTINGS: dict[str, Any] = {
    "group.id": "playhead-reader",  # the library insists on one
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "allow.auto.create.topics": False,
    "isolation.level": "read_committed",
    "auto.offset.reset": "earliest",
    # The last offsets may be a transaction's markers, which never arrive as messages.
    "enable.partition.eof": True,
    "check.crcs": True,
    "fetch.wait.max.ms": 100,
    # What is fetched ahead takes about twice this in memory. More is no faster.
    "queued.max.messages.kbytes": 8000,
    "fetch.queue.backoff.ms": 2,
    "reconnect.backoff.max.ms": 2000,
}
_NO_TOPIC = ("Check the topic's name: see ", Setting("topic"), ".")


class KafkaReader(Connection, Reader):
    remedies: ClassVar[Remedies] = {
        KafkaError.TOPIC_AUTHORIZATION_FAILED: (
            "Let this client read it. On Event Hubs, grant the role Azure Event Hubs Data "
            "Receiver.",
        ),
        KafkaError.UNKNOWN_TOPIC_OR_PART: _NO_TOPIC,
        KafkaError._UNKNOWN_TOPIC: _NO_TOPIC,
        KafkaError.TOPIC_EXCEPTION: _NO_TOPIC,
        # librdkafka would pass over what it cannot decode.
        KafkaError._BAD_MSG: ("The topic holds damaged data. Tell whoever runs the cluster.",),
        KafkaError._BAD_COMPRESSION: ("The topic holds data that cannot be unpacked.",),
    }

    def __init__(self, target: KafkaOptions, topics: Sequence[str], sign_in: SignIn) -> None:
        super().__init__(target, sign_in)
        self._topics, self._trouble = topics, Trouble()
        # Only for questions: polling it for errors can then never swallow a message.
        self._client = self._new_client(Consumer, SETTINGS)

    def _partitions(self) -> list[Partition]:
        partitions = []
        for topic in self._topics:
            found = self.metadata(topic).topics[topic]
            if found.error:
                raise self._classified(found.error, topic)
            partitions += [Partition(topic, str(number)) for number in sorted(found.partitions)]
        return partitions

    def _offsets(self, partitions: Sequence[Partition], at: int) -> dict[Partition, int]:
        if not partitions:
            return {}
        asked = [TopicPartition(it.topic, int(it.id), at) for it in partitions]
        answers = self._ask(partial(self._client.offsets_for_times, asked))
        for answer in answers:
            if answer.error:
                raise self._classified(answer.error, answer.topic)
        return {Partition(it.topic, str(it.partition)): it.offset for it in answers}

    def extents(self) -> dict[Partition, Extent]:
        partitions = self._partitions()
        firsts, ends = (self._offsets(partitions, at) for at in (OFFSET_BEGINNING, OFFSET_END))
        return {partition: Extent(firsts[partition], ends[partition]) for partition in partitions}

    def offsets_at(self, time: int) -> dict[Partition, int]:
        partitions = self._partitions()
        ends = self._offsets(partitions, OFFSET_END)  # first, so that no message slips between
        found = self._offsets(partitions, max(0, -(-time // _MILLISECOND)))
        return {it: ends[it] if offset < 0 else offset for it, offset in found.items()}

    def read(
        self, start: Mapping[Partition, int], stop: Mapping[Partition, int] | None = None
    ) -> Iterator[Fetched | None]:
        left = {it: first for it, first in start.items() if stop is None or first < stop[it]}
        self._trouble.connection = None
        with closing(self._new_client(Consumer, SETTINGS)) as consumer:
            consumer.assign([TopicPartition(it.topic, int(it.id), at) for it, at in left.items()])
            while left:
                if not (messages := consumer.consume(_MOST_MESSAGES, _WAIT_SECONDS)):
                    if self._trouble.connection:
                        self._check(left)
                    yield None
                for partition, run, reached in self._runs(messages):
                    if partition not in left:
                        continue
                    if stop is not None and reached >= stop[partition]:
                        run = [it for it in run if it.offset() < stop[partition]]
                        del left[partition]
                        consumer.pause([TopicPartition(partition.topic, int(partition.id))])
                    yield _fetched(partition, run) if run else None

    def try_reading(self) -> None:
        """Fetch from the end of one partition, which takes the right to read."""
        partition, extent = next(iter(self.extents().items()))
        with closing(self._new_client(Consumer, SETTINGS)) as consumer:
            consumer.assign([TopicPartition(partition.topic, int(partition.id), extent.end)])
            while messages := consumer.consume(1, network.CONNECT_SECONDS):
                if list(self._runs(messages)):
                    return
        raise network.silence(self._address, network.CONNECT_SECONDS)

    def _check(self, partitions: Mapping[Partition, int]) -> None:
        """Raise if a lost connection is an outage, and not just an idle one that was closed."""
        self._offsets(list(partitions), OFFSET_END)

    def _runs(self, messages: list[Message]) -> Iterator[tuple[Partition, list[Any], int]]:
        """Messages of one partition that came in a row, and the offset that follows them."""
        ends = []
        if any(map(Message.error, messages)):
            for notice in messages:
                if (error := notice.error()) and error.code() == KafkaError._PARTITION_EOF:
                    ends.append(notice)
                elif error and error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                    raise self._classified(error, notice.topic() or "")
            messages = list(filterfalse(Message.error, messages))
        for topic, of_topic in groupby(messages, Message.topic):
            for number, some in groupby(of_topic, Message.partition):
                run: list[Any] = list(some)
                yield Partition(str(topic), str(number)), run, run[-1].offset() + 1
        for end in ends:
            yield Partition(str(end.topic()), str(end.partition())), [], end.offset() or 0

    def close(self) -> None:
        self._client.close()


def _fetched(partition: Partition, run: list[Any]) -> Fetched:
    try:
        headers: list[Any] = list(map(Message.headers, run))
    except (UnicodeError, SystemError):
        raise Refused(
            f"Topic {partition.topic}, partition {partition.id}: from offset {run[0].offset()} on, "
            "a header has a name that is not UTF-8, which Kafka does not allow."
        ) from None
    return Fetched(
        partition,
        offsets=list(map(Message.offset, run)),  # type: ignore[arg-type]
        times=[time * _MILLISECOND for _, time in map(Message.timestamp, run)],
        keys=list(map(Message.key, run)),
        payloads=list(map(Message.value, run)),
        headers=headers,
    )
