"""Record through kills, replay to the other service, and back."""

import json
import random
import time
from datetime import UTC, datetime

import pytest
from azure.eventhub import EventData
from hypothesis import given
from hypothesis import strategies as st

from playhead.core.errors import Refused
from playhead.core.headers import pack_headers
from playhead.core.recording import VERSION
from playhead.core.stream import CONTROL_FIELDS
from playhead.record import RecordOptions, record
from playhead.record.folder import State, Topic, claimed
from playhead.targets.reader import Fetched, Partition
from tests.engine.support import START_NS, with_fixtures
from tests.messages.support import mixed, played
from tests.standins import wait_until
from tests.targets.support import eventhub


def size_of(folder):
    return sum(path.stat().st_size for path in folder.glob("*.ndjson"))


def record_through_kills(playhead, source, folder, feeds):
    """After each feed, a recorder is killed soon after it has written its first new line."""
    command, chance = ["record", *source, "--since=earliest", "--output", folder], random.Random(1)
    for feed in feeds:
        feed()
        before, process = size_of(folder), playhead.start(*command)
        wait_until(lambda: size_of(folder) > before or process.poll(), 120)  # noqa: B023
        time.sleep(chance.uniform(0, 0.005))
        process.kill()
        assert process.wait() == -9, process.communicate()
    done = playhead(*command, "--until=now")
    assert done.returncode == 0, done.stderr


def verified(playhead, replay):
    done = playhead("verify", *replay, "--json")
    counts = json.loads(done.stdout)
    names = ("found", "missing", "altered", "repeats", "out_of_order")
    return done.returncode, {name: counts[name] for name in names if counts[name]}


def by_key(records):
    """Messages without a key have no order among them."""
    groups = {}
    for it in records:
        headers = [header for header in it.header_list if header[0] not in CONTROL_FIELDS]
        groups.setdefault(it.key, []).append((headers, it.value))
    groups[None].sort(key=lambda it: it[0][0])
    return groups


@pytest.mark.parametrize(
    ("count", "kills"),
    [(500, 2), pytest.param(100_000, 10, marks=[pytest.mark.slow, pytest.mark.timeout(1200)])],
)
def test_from_kafka_to_a_hub_and_back(broker, hub, playhead, tmp_path, count, kills):
    messages = list(mixed(count))
    parts = [messages[n * count // kills : (n + 1) * count // kills] for n in range(kills)]
    kafka, first, second = ["kafka", *broker.options], tmp_path / "first", tmp_path / "second"
    feeds = [lambda part=part: broker.produce("orders", part) for part in parts]
    record_through_kills(playhead, ["--from", *kafka, "--topic=orders"], first, feeds)

    to_hub = ["--scenario", first, "--target=eventhub", *hub.options]
    assert (done := playhead("replay", *to_hub)).returncode == 0, done.stderr
    assert verified(playhead, to_hub) == (0, {"found": count})
    on_hub = {int(it.properties[b"n"]): it for _, it in hub.consume(count)}
    assert sorted(on_hub) == list(range(count))
    for n, message in enumerate(messages):
        if message["value"]:
            assert b"".join(on_hub[n].body) == message["value"]
        if (message["key"] or b"").startswith(b"device"):
            assert on_hub[n].partition_key == message["key"]

    record_through_kills(
        playhead, ["--from=eventhub", *hub.options], second, [lambda: None] * (kills - 1)
    )
    to_kafka = ["--scenario", second, "--target", *kafka, "--topic=staging"]
    assert (done := playhead("replay", *to_kafka)).returncode == 0, done.stderr
    sent, arrived = broker.drain("orders"), broker.drain("staging")
    assert len(sent) == len(arrived) == count
    assert by_key(arrived) == by_key(sent)
    assert all([name for name, _ in it.header_list[-4:]] == [*CONTROL_FIELDS] for it in arrived)
    assert verified(playhead, to_kafka) == (0, {"found": count})

    of_one_key = [it for it in hub.events if "device-1" in it.annotations.values()]
    events = [it for it in of_one_key[2:] if it.body]
    hub.swap(*of_one_key[:2])
    hub.change(events[0], bytes([events[0].body[0] ^ 1]) + events[0].body[1:])
    hub.lose(events[1])
    code, faults = verified(playhead, to_hub)
    assert (code, faults["missing"], faults["altered"], faults["out_of_order"]) == (1, 1, 1, 1)


def test_a_hubs_typed_properties_its_losses_and_a_missing_role(hub, tmp_path):
    def send(*numbers):
        with hub.producer() as producer:
            events = [EventData(b"%d" % n) for n in numbers]
            for event in events:
                event.properties = {"n": 7, "share": 0.5, "is": True, "text": "ä"}
            producer.send_batch(events, partition_id="0")

    options = RecordOptions(output=str(tmp_path), since="earliest", until="now")
    send(0)
    record(options, eventhub(hub))
    send(1, 2, 3)
    hub.expire("0", 3)
    assert record(options, eventhub(hub)).lost == 2
    assert [it.payload for it in played(tmp_path)] == [b"0", b"3"]
    assert played(tmp_path)[0].headers == [("n", 7), ("share", 0.5), ("is", True), ("text", "ä")]
    hub.refuse = "listen"
    with pytest.raises(Refused, match="Data Receiver"):
        record(options, eventhub(hub))
    assert len(played(tmp_path)) == 2


_BYTES = st.none() | st.binary() | st.text().map(str.encode)
_OBJECTS = st.sampled_from([b"{}", b'{"a": 1.10}', b' {"a":1}', b'{"_stream":1}', b'{"a":NaN}'])
_TIMES = st.datetimes(datetime(1971, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
_VALUES = _BYTES | st.text() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | _TIMES
_FLOATS = st.floats(allow_nan=False) | st.just(float("nan"))
_HEADERS = st.lists(st.tuples(st.text(), _VALUES | _FLOATS), max_size=3)


@with_fixtures
@given(st.lists(st.tuples(_BYTES, _BYTES | _OBJECTS, _HEADERS), min_size=1, max_size=8))
def test_any_message_comes_out_of_a_recording_as_it_went_in(tmp_path_factory, messages):
    path, count = tmp_path_factory.mktemp("recording"), len(messages)
    with claimed(path, State(VERSION, "test", "now", {"t": Topic({})})) as folder:
        parts = zip(*messages, strict=True)
        folder.append(Fetched(Partition("t", "0"), range(count), [START_NS] * count, *parts))
    assert [(it.key, it.payload, pack_headers(it.headers)) for it in played(path)] == [
        (key, payload, pack_headers(headers)) for key, payload, headers in messages
    ]
