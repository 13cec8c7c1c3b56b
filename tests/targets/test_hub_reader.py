"""Reading a hub back: it gives what the sink was given, and disturbs no other reader."""

import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import numpy as np
import pytest
from azure.eventhub import EventData
from azure.eventhub.amqp import AmqpAnnotatedMessage
from hypothesis import given
from hypothesis import strategies as st

from playhead.core import columns
from playhead.core.batch import EVENT, Batch, Catalogue
from playhead.core.credentials import default_chain
from playhead.core.errors import BadInput, PassingError, Refused
from playhead.core.headers import pack_headers
from playhead.core.hub_messages import from_properties
from playhead.core.payloads import Form
from playhead.core.stream import CONTROL_FIELDS, Stream
from playhead.targets.base import Opening
from playhead.targets.eventhub import amqp
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.reader import Extent, Partition
from tests.standins import wait_until
from tests.standins.hub import Hub
from tests.targets.support import eventhub, eventstream, replay, scenario

CATALOGUE = Catalogue("trial", (Stream("orders", is_messages=True),))
FIRST = Partition("events", "0")


def reading(target):
    return closing(target.open_reader([], default_chain()))


def send(sink, messages):
    """Each is a key, a payload and headers. Its id is its place among them."""
    events = np.zeros(len(messages), EVENT)
    events["form"], events["id"][:, 0] = Form.ANY, range(len(messages))
    keys, payloads, headers = zip(*messages, strict=True)
    parts = payloads, keys, list(map(pack_headers, headers))
    batch = Batch(CATALOGUE, events, *map(columns.from_bytes, parts))
    lanes = sink.route(batch)
    for lane in set(lanes.tolist()):
        rest = batch[np.flatnonzero(lanes == lane)]
        while len(rest):
            rest = rest[sink.send(lane, rest) :]


def produce(hub, count, partition="0"):
    batch = amqp.encode_batch(columns.from_bytes([b"%d" % n for n in range(count)]), None)
    hub.put(partition, bytes(batch))


def read(reader, start=None, stop=None):
    """As (offset, key, payload, headers)."""
    extents = reader.extents()
    start = start or {partition: extent.first for partition, extent in extents.items()}
    stop = stop or {partition: extent.end for partition, extent in extents.items()}
    return [
        row
        for it in filter(None, reader.read(start, stop))
        for row in zip(it.offsets, it.keys, it.payloads, it.headers, strict=True)
    ]


_KEYS = st.none() | st.binary(max_size=4) | st.text(max_size=200).map(str.encode)
_VALUES = st.one_of(
    st.none(),
    st.binary(max_size=300),
    st.text(max_size=300),
    st.booleans(),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(allow_nan=False),
    st.datetimes(timezones=st.just(UTC)).map(lambda it: it.replace(fold=0)),
    st.just(datetime(2025, 3, 4, 5, 30, 0, 123000, UTC)),
)
_NAMES = st.sampled_from(["a", "b", "", "_key", "_headers"]) | st.text(max_size=300)
_MESSAGES = st.tuples(
    _KEYS, st.none() | st.binary(max_size=300), st.lists(st.tuples(_NAMES, _VALUES), max_size=4)
)


@pytest.mark.parametrize("by_key", [False, True])
def test_the_reader_is_the_sinks_inverse(hub, by_key):
    target = eventhub(hub, by_key=by_key)
    sink = target.open(Opening(CATALOGUE, default_chain()))

    @given(st.lists(_MESSAGES, min_size=1, max_size=6))
    def check(messages):
        start = {partition: extent.end for partition, extent in reader.extents().items()}
        send(sink, messages)
        rows = sorted(read(reader, start), key=lambda row: dict(row[3])["_event_id"])
        assert all([name for name, _ in row[3][-4:]] == list(CONTROL_FIELDS) for row in rows)
        found = [(key, payload, headers[:-4]) for _, key, payload, headers in rows]
        assert repr(found) == repr(messages)  # True is not 1

    with closing(sink), reading(target) as reader:
        check()


def test_an_ordinary_consumer_sees_plain_messages_plainly(hub):
    hub.partitions = 1
    messages = [
        (b"order-1", b"\xff\x00", [("source", "till"), ("trace", b"\x01"), ("n", 2**40)]),
        (None, b"", []),
        (b"\xff", None, [("hop", "a"), ("hop", "b"), ("_stream", "earlier")]),
    ]
    with closing(eventhub(hub).open(Opening(CATALOGUE, default_chain()))) as sink:
        send(sink, messages)
    plain, empty, odd = (event for _, event in hub.consume(3))
    controls = [name.encode() for name in CONTROL_FIELDS]
    assert (plain.partition_key, list(plain.body)) == (b"order-1", [b"\xff\x00"])
    assert list(plain.properties) == [b"source", b"trace", b"n", *controls]
    assert plain.properties[b"n"] == 2**40
    assert (empty.partition_key, list(empty.body), list(empty.properties)) == (
        None,
        [b""],
        controls,
    )
    assert odd.body is None
    assert [odd.properties[it] for it in (b"hop", b"_key", b"_stream")] == [
        b"b",
        b"\xff",
        b"orders",
    ]


def test_large_messages_with_large_headers_fit_their_sends(hub):
    hub.max_message_size, hub.partitions = 256 * 1024, 1
    headers = [("n", n) for n in range(2000)]
    messages = [(b"\xff" * 999, bytes([n]) * (n % 3 * 70_000), headers) for n in range(60)]
    target = eventhub(hub)
    with closing(target.open(Opening(CATALOGUE, default_chain()))) as sink:
        send(sink, messages)
    with reading(target) as reader:
        assert [(key, body, it[:-4]) for _, key, body, it in read(reader)] == messages


def test_other_producers_events_keep_their_types(hub):
    hub.partitions, when = 1, datetime(2025, 3, 4, tzinfo=UTC)
    typed = EventData("ä")
    typed.properties = {"t": "x", "b": b"x", "at": when, "id": UUID(int=1), "_key": "mine"}
    others = [
        AmqpAnnotatedMessage(value_body={"a": [1]}),
        AmqpAnnotatedMessage(data_body=[b"a", b"b"]),
    ]
    with hub.producer() as producer:
        producer.send_batch([typed], partition_key="k")
        producer.send_batch(others)
    expected = list((typed.properties | {"id": str(UUID(int=1))}).items())
    with reading(eventhub(hub)) as reader:
        assert read(reader) == [
            (0, b"k", "ä".encode(), expected),
            (1, None, b'{"a":[1]}', None),
            (2, None, b"ab", None),
        ]


def test_properties_that_only_look_like_the_convention_stay_headers():
    properties = {"_key": b"other", "_headers": b"\xc1"}
    assert from_properties(b"k", properties) == (b"k", list(properties.items()))


def test_extents_and_reads_follow_retention(hub):
    produce(hub, 5000)
    with reading(eventhub(hub)) as reader:
        assert list(reader.extents().values()) == [Extent(0, 5000), *[Extent(0, 0)] * 3]
        assert [row[0] for row in read(reader, {FIRST: 10}, {FIRST: 4990})] == list(range(10, 4990))
        hub.expire("0", 4998)
        assert reader.extents()[FIRST] == Extent(4998, 5000)
        assert [row[2] for row in read(reader, {FIRST: 10})] == [b"4998", b"4999"]
        hub.expire("0", 5000)
        assert reader.extents()[FIRST] == Extent(5000, 5000)
        assert read(reader, {FIRST: 10}) == []
    wait_until(lambda: hub.open_connections == 0)


def test_a_read_ends_when_retention_overtakes_it(hub, monkeypatch):
    monkeypatch.setattr("playhead.targets.eventhub.reader._RECHECK_SECONDS", 0)
    produce(hub, 5000)
    with reading(eventhub(hub)) as reader:
        fetches = filter(None, reader.read({FIRST: 0}, {FIRST: 5000}))
        assert next(fetches).offsets[0] == 0
        hub.expire("0", 5000)
        assert sum(len(it.offsets) for it in fetches) < 4000


def test_offsets_are_found_by_time(hub):
    produce(hub, 50)
    for event in hub.events:
        event.arrived = 1000 + event.sequence // 2
    with reading(eventhub(hub)) as reader:
        found = [reader.offsets_at(int(at * 1e9)) for at in (0, 1003, 1003.5, 1024, 1025)]
    assert [offsets[FIRST] for offsets in found] == [0, 6, 8, 48, 50]
    assert list(found[1].values()) == [6, 0, 0, 0]


@pytest.mark.parametrize("cut", [Hub.close_connections, Hub.end_sessions])
def test_it_follows_the_end_and_goes_on_after_it_is_cut_off(hub, cut):
    produce(hub, 2)
    with reading(eventhub(hub)) as reader:
        fetches = reader.read({FIRST: 2})
        assert next(fetches) is None
        before = time.time_ns()
        produce(hub, 1)
        fetched = next(filter(None, fetches))
        assert fetched.offsets == [2]
        assert before - 10**6 <= fetched.times[0] <= time.time_ns()
        cut(hub)
        with pytest.raises(PassingError):
            list(fetches)
        assert [row[0] for row in read(reader, {FIRST: 1})] == [1, 2]


def test_it_throws_no_reader_off_and_gives_way_to_an_owner(hub):
    hub.partitions, hub.consumer_groups = 1, ["$Default", "playhead"]
    produce(hub, 3)
    for level in (None, 1):
        with hub.consumer() as consumer:
            options = {"on_event": lambda *_: None, "owner_level": level}
            threading.Thread(target=consumer.receive, kwargs=options, daemon=True).start()
            (other,) = wait_until(
                lambda level=level: [it for it in hub.readers if it.owner_level == level]
            )
            if level:
                with pytest.raises(Refused, match=r"Another reader owns.*--consumer-group"):
                    reading(eventhub(hub))
            with reading(eventhub(hub, consumer_group="playhead" if level else "")) as reader:
                assert len(read(reader)) == 3
            assert other in hub.readers


def test_a_sixth_reader_is_told_of_consumer_groups(hub):
    with reading(eventhub(hub)) as reader:
        held = [reader.read({FIRST: 0}) for _ in range(5)]
        assert [next(it) for it in held] == [None] * 5
        with pytest.raises(PassingError, match=r"which is 5.*--consumer-group"):
            reading(eventhub(hub))


@pytest.mark.parametrize(
    ("refuse", "options", "advice"),
    [
        ("listen", {}, r"(?s)'Listen' claim.*Azure Event Hubs Data Receiver"),
        (None, {"hub": "other"}, "no such hub"),
        (None, {"consumer_group": "other"}, r"(?s)no such consumer group.*--consumer-group"),
    ],
)
def test_a_hub_that_cannot_be_read_is_refused_at_once(hub, refuse, options, advice):
    hub.refuse = refuse
    with pytest.raises(Refused, match=advice):
        reading(eventhub(hub, **options))


def test_a_start_past_the_end_is_refused(hub):
    with reading(eventhub(hub)) as reader, pytest.raises(Refused, match="made anew"):
        next(reader.read({FIRST: 7}))


@pytest.mark.parametrize("transport", ["amqp", "websocket"])
def test_an_eventstream_is_read_with_planted_faults(tmp_path, transport):
    with Hub(partitions=1) as hub:
        target = eventstream(hub, transport=transport)
        replay(scenario(tmp_path, 5, pad="x" * 100_000), target, key="k")
        sent = [event.body for event in hub.events]
        hub.swap(*hub.events[:2])
        hub.change(hub.events[3], b"changed")
        hub.lose(hub.events[2])
        with reading(target) as reader:
            assert read(reader) == [
                (0, b"k1", sent[1], None),
                (1, b"k0", sent[0], None),
                (2, b"k3", b"changed", None),
                (3, b"k0", sent[4], None),
            ]


def test_a_url_cannot_be_read_back():
    with pytest.raises(BadInput, match="cannot be read back over HTTP"):
        reading(EventstreamTarget(endpoint_url="https://standin.test/in"))
