"""Reading back from a real broker."""

from contextlib import closing
from itertools import islice

import pytest
from confluent_kafka import Producer

from playhead.core.credentials import default_chain
from playhead.core.errors import Refused
from playhead.targets.kafka.target import KafkaTarget
from playhead.targets.reader import Extent, Partition

ONLY = Partition("t", "0")


def opened(broker, topics=("t",)):
    target = KafkaTarget(bootstrap_servers=broker.bootstrap_servers)
    return closing(target.open_reader(topics, default_chain()))


def everything(reader):
    extents = reader.extents()
    start, stop = ({it: getattr(extents[it], end) for it in extents} for end in ("first", "end"))
    return list(filter(None, reader.read(start, stop)))


def numbered(count):
    return [{"value": b"%d" % n, "timestamp": 1000 + n} for n in range(count)]


def test_messages_come_back_as_they_were_produced(broker):
    broker.create_topic("t", 1)
    headers = [("a", b"\xff"), ("a", None), ("", b"")]
    broker.produce(
        "t",
        [
            {"key": b"", "value": b"", "timestamp": 5},
            {"key": b"\0k", "value": None, "timestamp": 6, "headers": headers},
        ],
    )
    with opened(broker) as reader:
        [found] = everything(reader)
    assert (found.partition, found.offsets, found.times) == (ONLY, [0, 1], [5_000_000, 6_000_000])
    assert (found.keys, found.payloads) == ([b"", b"\0k"], [b"", None])
    assert found.headers == [None, headers]


def test_a_range_is_read_and_nothing_beside_it(broker):
    broker.create_topic("t", 2)
    broker.produce("t", [it | {"partition": 0} for it in numbered(10)])
    empty = Partition("t", "1")
    with opened(broker) as reader:
        assert reader.extents() == {ONLY: Extent(0, 10), empty: Extent(0, 0)}
        assert reader.offsets_at(1_002_000_001) == {ONLY: 3, empty: 0}
        assert reader.offsets_at(10**18) == {ONLY: 10, empty: 0}
        found = filter(None, reader.read({ONLY: 3, empty: 0}, {ONLY: 6, empty: 0}))
        assert [it for some in found for it in some.payloads] == [b"3", b"4", b"5"]
        assert list(islice(reader.read({ONLY: 10}), 3)) == [None] * 3


def test_it_begins_at_what_retention_has_left(broker):
    broker.create_topic("t", 1)
    broker.produce("t", numbered(5))
    broker.expire("t", 0, 3)
    with opened(broker) as reader:
        assert reader.extents() == {ONLY: Extent(3, 5)}
        assert [it.offsets for it in filter(None, reader.read({ONLY: 1}, {ONLY: 5}))] == [[3, 4]]


def test_only_committed_messages_are_read_and_no_group_is_left_behind(broker):
    broker.create_topic("t", 1)
    producer = Producer(broker.client_settings() | {"transactional.id": "shop"})
    producer.init_transactions(60)
    for value, end in [(b"kept", "commit"), (b"aborted", "abort"), (b"open", "")]:
        producer.begin_transaction()
        producer.produce("t", value)
        producer.flush(60)
        if end:
            getattr(producer, f"{end}_transaction")(60)
    with opened(broker) as reader:
        assert [it.payloads for it in everything(reader)] == [[b"kept"]]
    producer.abort_transaction(60)
    assert broker.admin.list_consumer_groups().result().valid == []


def test_a_missing_topic_is_refused_and_not_created(broker):
    with opened(broker) as reader, pytest.raises(Refused, match=r"(?s)topic t: .*topic's name"):
        reader.extents()
    broker.create_topic("later")
    assert list(broker.topics()) == ["later"]
