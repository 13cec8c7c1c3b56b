"""`verify` against the real broker, and the real SDK's consumer at the loopback hub."""

import json
import time

import pytest

from playhead import api
from tests.engine.support import ndjson, write
from tests.targets.support import eventhub, eventstream, messages, scenario
from tests.verify.test_files import counts


def options_for(folder, **options):
    return api.ReplayOptions(scenario=str(scenario(folder)), key="k", **options)


def kafka(broker, **options):
    return api.KafkaTarget(bootstrap_servers=broker.bootstrap_servers, **options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (eventhub, {}),
        (eventhub, {"raw": True, "adx_routing": True}),
        (eventhub, {"pack": True}),
        (eventstream, {}),
    ],
)
def test_a_hub_is_verified_in_every_form(hub, tmp_path, kind, options):
    replay, target = options_for(tmp_path, passes=2), kind(hub, **options)
    api.replay(replay, target)
    assert counts(api.verify(replay, target)) == {"found": 80}
    event = hub.events[0]
    hub.change(event, event.body.replace(b"2025", b"2026", 1))
    assert counts(api.verify(replay, target)) == {"found": 79, "altered": 1}


def test_a_lost_and_two_swapped_events_are_found_in_a_hub(hub, tmp_path):
    replay, target = options_for(tmp_path), eventhub(hub)
    api.replay(replay, target, verify=True)
    by_number = {event.json()["n"]: event for event in hub.events}
    hub.lose(by_number[9])
    hub.swap(by_number[2], by_number[6])
    verdict = api.verify(replay, target)
    assert [(it.place, it.kind) for it in verdict.faults] == [
        ("a.ndjson:4", "out of order"),
        ("b.ndjson:5", "missing"),
    ]


def test_a_hub_that_may_not_be_read_is_refused(hub, tmp_path, playhead):
    hub.refuse = "listen"
    done = playhead("verify", "--scenario", scenario(tmp_path), "--target=eventhub", *hub.options)
    assert (done.returncode, "Data Receiver" in done.stderr) == (2, True)


@pytest.mark.parametrize("options", [{}, {"raw": True}, {"topic": "all"}])
def test_kafka_is_verified_in_every_form(broker, tmp_path, options):
    for folder in (scenario(tmp_path), messages(tmp_path)):
        api.replay(api.ReplayOptions(scenario=str(folder)), kafka(broker, **options), verify=True)
    other_form = kafka(broker, **options | {"raw": not options.get("raw")})
    verdict = api.verify(api.ReplayOptions(scenario=str(scenario(tmp_path))), other_form)
    assert verdict.altered == 40


@pytest.mark.parametrize(
    "change",
    [
        {"key": b"other"},
        {"key": None},
        {"value": b""},
        {"headers": [("h", b"2"), ("h", b"1")]},
        {"headers": [("h", b"1")]},
    ],
)
def test_a_message_is_compared_with_its_key_and_headers(broker, tmp_path, change):
    entry = {"topic": "t", "partition": 0, "offset": 0, "tstype": "create", "ts": 1742275800000}
    entry |= {"broker": 1, "headers": ["h", "1", "h", "2"], "key": "k", "payload": None}
    replay = api.ReplayOptions(scenario=str(write(tmp_path / "s", {"t.ndjson": ndjson([entry])})))
    api.replay(replay, kafka(broker), verify=True)
    [sent] = broker.drain("t")
    control = [it for it in sent.header_list if it[0].startswith("_")]
    copy = {"key": b"k", "value": None, "headers": [("h", b"1"), ("h", b"2")]}
    for topic, record in {"same": copy, "changed": copy | change}.items():
        broker.create_topic(topic, 1)
        broker.produce(topic, [record | {"headers": record["headers"] + control}])
    assert api.verify(replay, kafka(broker, topic="same")).ok
    assert counts(api.verify(replay, kafka(broker, topic="changed"))) == {"altered": 1}


@pytest.mark.parametrize("form", ["records", "messages"])
def test_events_with_an_empty_key_or_none_are_in_order_by_stream(hub, broker, tmp_path, form):
    def entry(topic, n):
        key = ["", None, "k", "é"][n % 4]
        if form == "records":
            return {"timestamp": 1742275800 + n, "k": key}
        place = {"topic": topic, "partition": 0, "offset": n, "broker": 1, "tstype": "create"}
        return place | {"ts": 1742275800000 + n, "key": key, "payload": [None, "", "x"][n % 3]}

    files = {f"{it}.ndjson": ndjson(entry(it, n) for n in range(12)) for it in "abcdef"}
    broker.create_topic("all", 8)
    key = "k" if form == "records" else ""
    replay = api.ReplayOptions(scenario=str(write(tmp_path / "s", files)), key=key)
    for target in (eventhub(hub), kafka(broker, topic="all")):
        api.replay(replay, target)
        assert counts(api.verify(replay, target)) == {"found": 72}


def test_only_the_part_that_can_hold_the_replay_is_read(broker, tmp_path):
    broker.create_topic("all", 2)
    day_ago = int(time.time() - 86_400) * 1000
    broker.produce("all", [{"value": b"old", "timestamp": day_ago}] * 500)
    replay, target = options_for(tmp_path), kafka(broker, topic="all")
    api.replay(replay, target)
    broker.produce("all", [{"value": json.dumps({"live": n}).encode()} for n in range(3)])
    verdict = api.verify(replay, target)
    assert (verdict.ok, counts(verdict)) == (True, {"found": 40, "others": 3})


def test_what_retention_took_is_never_found(broker, tmp_path):
    broker.create_topic("all", 1)
    replay, target = options_for(tmp_path), kafka(broker, topic="all")
    api.replay(replay, target)
    broker.expire("all", 0, 10)
    verdict = api.verify(replay, target)
    assert (verdict.ok, verdict.cannot_tell, counts(verdict)) == (False, 10, {"found": 30})
