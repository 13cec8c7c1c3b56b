"""Event Hubs as Microsoft's sources describe it: keys, refusals, networks and limits."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.eventhub import EventData
from hypothesis import given
from hypothesis import strategies as st

from playhead.core.errors import DeliveryFailed, Refused
from playhead.play.commands import Resume, Step
from playhead.targets.eventhub import keys, links, options
from playhead.targets.eventhub.target import EventHubTarget
from tests.engine.support import ndjson, write
from tests.standins import hub_log, wait_until
from tests.standins.hub_connection import HubConnection
from tests.standins.identity import TENANT_ID
from tests.standins.proxy import tinyproxy
from tests.targets.support import (
    assert_whole_and_in_order,
    eventhub,
    eventstream,
    findings,
    playing,
    records,
    replay,
    scenario,
)

# From the tests of PartitionResolver.cs in azure-sdk-for-net.
HASHES = {
    "7": -15263,
    "131": 30562,
    "7149583486996073602": 12977,
    "FWfAT": -22341,
    "sOdeEAsyQoEuEFPGerWO": -6503,
    "!c*_!I@1^c": 15372,
    "p4*!jioeO/z-!-;w:dh": -3104,
    "$0cb": 26269,
    "-4189260826195535198": 453,
}


def arrivals(hub):
    return [(it.partition, json.loads(line)) for it in hub.events for line in it.body.splitlines()]


def test_the_hash_of_a_key_is_microsofts():
    assert {key: hub_log.key_hash(key) for key in HASHES} == HASHES
    assert [keys.key_hash(key.encode()) for key in HASHES] == list(map(abs, HASHES.values()))


@given(st.text(min_size=1, max_size=64))
def test_any_key_is_hashed_by_its_utf8_bytes(key):
    assert keys.key_hash(key.encode()) == abs(hub_log.key_hash(key))


@pytest.mark.parametrize("target", [eventhub, eventstream])
def test_a_key_joins_a_live_producers_partition_and_consumers_see_it(hub, tmp_path, target):
    hub.partitions, names = 7, [*HASHES, "Åland", "船"]
    rows = [row | {"k": name} for row, name in zip(records(len(names)), names, strict=True)]
    replay(write(tmp_path / "trial", {"a.ndjson": ndjson(rows)}), target(hub), key="k")
    with hub.producer() as live:
        for name in names:
            live.send_batch([EventData(json.dumps({"k": name}))], partition_key=name)
    seen = {}
    for partition, event in hub.consume(2 * len(names)):
        assert event.partition_key.decode() == event.body_as_json()["k"]
        seen.setdefault(event.partition_key, []).append(partition)
    assert all(replayed == live for replayed, live in seen.values())


def test_a_record_without_its_key_field_has_no_key_and_no_property(hub, tmp_path):
    rows = records(2)
    del rows[1]["k"]
    replay(write(tmp_path / "trial", {"a.ndjson": ndjson(rows)}), eventhub(hub), key="k")
    found = {it.json()["n"]: (it.annotations, it.properties) for it in hub.events}
    assert found == {0: ({"x-opt-partition-key": "k0"}, {}), 1: ({}, {})}


def test_by_key_leaves_the_partition_to_the_hub_whatever_its_hash(hub, tmp_path):
    hub.partition_for = lambda key, count: len(key) % count
    replay(scenario(tmp_path, 600, keys=300), eventhub(hub, by_key=True), key="k")
    assert all(int(place) == len(event["k"]) % 4 for place, event in arrivals(hub))
    assert_whole_and_in_order(arrivals(hub), 600)


@pytest.mark.parametrize("refuse", ["partition", "unkeyed", "management"])
@pytest.mark.parametrize("more", [{}, {"pack": True}])
def test_an_endpoint_that_takes_no_partition_id_is_sent_to_by_key(hub, tmp_path, refuse, more):
    hub.refuse = refuse
    report = replay(scenario(tmp_path, 200, keys=9), eventstream(hub, **more), key="k")
    assert (report.sent, report.retries, len(arrivals(hub))) == (200, 0, 200)
    assert {event.partition_key for event in hub.events} == {f"k{n}" for n in range(9)}
    assert_whole_and_in_order(arrivals(hub), 200)


def test_a_refusal_that_overtakes_the_other_answers_costs_no_retry(hub, tmp_path, monkeypatch):
    attach, connect = HubConnection._attach, links.Sender.__init__

    def attach_and_rest(self, link):
        attach(self, link)
        self._socket.pause_reading()
        self._later(0.2, self._socket.resume_reading)

    def connect_and_rest(self, connection, partition):
        monkeypatch.setattr(HubConnection, "_attach", attach_and_rest)
        connect(self, connection, partition)
        time.sleep(0.05 * (partition == "0"))

    monkeypatch.setattr(links.Sender, "__init__", connect_and_rest)
    hub.refuse = "partition"
    report = replay(scenario(tmp_path), eventstream(hub))
    assert (report.sent, report.retries, hub.connections) == (40, 0, 1)


def test_only_the_keys_that_were_throttled_are_sent_again(hub, tmp_path):
    hub.partitions, hub.retry_after = 1, 0
    hub.faults.next("throttle", 3, after=2)
    replay(scenario(tmp_path, 40, keys=10), eventhub(hub, by_key=True), key="k")
    assert (hub.faults.fired, len(hub.events)) == ({"throttle": 3}, 40)
    assert_whole_and_in_order(arrivals(hub), 40)


def test_slices_side_by_side_stay_within_the_basic_tiers_connections(hub, tmp_path):
    hub.partitions, hub.max_connections = 32, 100
    folder = scenario(tmp_path, 200, keys=200)
    with playing(folder, eventhub(hub), paused=True, key="k"), ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: replay(folder, eventhub(hub), key="k"), range(4)))
    assert [(it.sent, it.retries) for it in reports] == [(200, 0)] * 4
    assert hub.connections == 5


def test_a_namespace_with_no_connection_to_spare_is_waited_for(hub, tmp_path, notices):
    hub.max_connections = 0
    with ThreadPoolExecutor() as pool:
        report = pool.submit(replay, scenario(tmp_path), eventhub(hub))
        wait_until(lambda: "ConnectionsQuotaExceeded" in notices.text)
        hub.max_connections = 100
    assert report.result().sent == 40


def test_an_idle_connection_is_kept_alive(hub, tmp_path, monkeypatch):
    monkeypatch.setattr("playhead.targets.eventhub.connection._KEEP_ALIVE_SECONDS", 0.1)
    with playing(scenario(tmp_path), eventhub(hub), paused=True) as playback:
        hub.silent_timeout = 1.5
        time.sleep(2)
        playback.obey(Resume())
        assert playback.wait(10)
    assert (playback.report.retries, hub.connections) == (0, 1)


def test_a_connection_that_was_closed_while_idle_costs_no_retry(hub, tmp_path):
    with playing(scenario(tmp_path), eventhub(hub), paused=True) as playback:
        playback.obey(Step())
        wait_until(lambda: playback.status().sent)
        hub.close_connections()
        # The connection's own thread ends once it has read the hub's goodbye.
        wait_until(lambda: "playhead-hub" not in [it.name for it in threading.enumerate()])
        playback.obey(Resume())
        assert playback.wait(30)
    assert (playback.report.retries, hub.count, hub.connections) == (0, 40, 2)


def test_not_found_is_final_only_where_the_hub_is_gone(hub, tmp_path):
    hub.faults.next("move", 2)
    assert replay(scenario(tmp_path, streams="a"), eventhub(hub)).retries == 2
    failure = pytest.raises(Refused, match="no such hub")
    with failure, playing(scenario(tmp_path), eventhub(hub), paused=True) as playback:
        hub.name = "renamed"
        playback.obey(Resume())
        assert playback.wait(30)


_ROLE, _RULES, _TENANT = "Data Sender", "Networking", "az login --tenant"


@pytest.mark.parametrize(
    ("refuse", "settings", "named"),
    [
        (None, {"hub": "other"}, ["no such hub"]),
        ("token", {}, [_TENANT, TENANT_ID]),
        ("role", {}, [_ROLE]),
        ("ip", {}, [_RULES]),
        ("unexplained", {}, [_ROLE, _RULES, _TENANT]),
    ],
)
def test_doctor_tells_refusals_apart_or_lists_the_candidates(hub, refuse, settings, named):
    hub.refuse = refuse
    found = {it.check: it for it in findings(eventhub(hub, **settings))}
    assert [it.verdict for it in found.values()] == ["ok", "ok", "failed", "warning"]
    said = found["Permission"].text
    assert all(words in said for words in named)
    assert not [
        it for it in (_ROLE, _RULES, _TENANT, "no such hub") if it in said and it not in named
    ]


def test_doctor_checks_the_right_to_read_and_a_sender_needs_none(hub):
    assert [it.verdict for it in findings(eventhub(hub))] == ["ok"] * 4
    hub.refuse = "listen"
    *others, reading = findings(eventhub(hub))
    assert [it.verdict for it in others] == ["ok"] * 3
    assert (reading.verdict, "Data Receiver" in reading.text) == ("warning", True)


@pytest.mark.parametrize("is_all_blocked", [False, True])
def test_doctor_finds_that_only_amqps_port_is_blocked(hub, monkeypatch, is_all_blocked):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        blocked = closed.getsockname()[1]
        monkeypatch.setitem(options.PORTS, "amqp", blocked)
        monkeypatch.setitem(options.PORTS, "websocket", blocked if is_all_blocked else hub.port)
        network = findings(
            EventHubTarget(namespace="localhost", hub=hub.name, ca_file=hub.ca_file)
        )[1]
    assert network.verdict == "failed"
    assert ("is blocked" in network.text) != is_all_blocked
    assert ("firewall" if is_all_blocked else "add --transport websocket") in network.text


def test_websockets_go_through_a_real_proxy_whose_password_stays_secret(
    hub, tmp_path, playhead, monkeypatch
):
    password, folder = "hunter2planted", scenario(tmp_path, 40, pad="x" * 50_000)
    with tinyproxy(tmp_path, password, hub.port) as proxy:
        # The identity endpoint is at 127.0.0.1, and the hub at localhost.
        env = dict.fromkeys(["no_proxy", "NO_PROXY"], "127.0.0.1")
        env |= dict.fromkeys(["https_proxy", "HTTPS_PROXY"], proxy.url(password))
        done = playhead(
            *("replay", "--scenario", folder, "--key", "k", "--target", "eventhub"),
            *(*hub.options, "--transport", "websocket"),
            env=env,
        )
        assert done.returncode == 0, done.stderr
        assert f"CONNECT localhost:{hub.port}" in proxy.log.read_text()
        for name, value in (env | {"https_proxy": proxy.url(f"not{password}")}).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(DeliveryFailed, match=r"proxy answered 40[17]\.\n.*password") as failure:
            replay(folder, eventhub(hub, transport="websocket"))
    assert (hub.connections, hub.websockets) == (1, 1)
    assert_whole_and_in_order(arrivals(hub), 40)
    assert password not in done.stdout + done.stderr + str(failure.value)
