"""Event Hubs, and Eventstream over the same protocol, through the real SDK."""

import json
import socket
import time

import pytest

from playhead.core import network
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.stream import CONTROL_FIELDS
from playhead.play.commands import Resume
from tests.standins import wait_until
from tests.standins.hub_log import partition_for
from tests.standins.identity import claims
from tests.standins.receivers import HubReceiver
from tests.targets.support import (
    SPACED_JSON,
    XML,
    assert_whole_and_in_order,
    eventhub,
    eventstream,
    messages,
    playing,
    records,
    replay,
    scenario,
)


def test_every_partition_is_connected_before_play_with_one_token(hub, identity, tmp_path):
    hub.partitions = 8
    with playing(scenario(tmp_path, keys=20), eventhub(hub), paused=True, key="k") as playback:
        assert hub.connections == 1
        playback.obey(Resume()).result()
        assert playback.wait(30)
    assert hub.connections == 1
    assert [request.resource for request in identity.requests] == ["https://eventhubs.azure.net"]
    assert set(hub.tokens) == set(identity.tokens)
    for event in hub.events:
        assert int(event.partition) == partition_for(event.json()["k"], 8)
    wait_until(lambda: hub.open_connections == 0)


def test_batches_are_filled_to_the_links_own_limit(hub, tmp_path):
    hub.max_message_size = 256 * 1024
    report = replay(scenario(tmp_path, 1000, streams="a", pad="x" * 1000), eventhub(hub))
    assert (hub.count, report.retries) == (1000, 0)
    assert 5 <= hub.sends <= 8


def test_pack_puts_json_lines_in_events_of_one_billing_unit(hub, tmp_path):
    report = replay(scenario(tmp_path, 1000, streams="a", pad="x" * 400), eventhub(hub, pack=True))
    assert report.sent == 1000
    assert hub.count < 15
    assert max(len(event.encoded) for event in hub.events) < 64_000
    lines = b"".join(event.body for event in hub.events).splitlines()
    assert [json.loads(line)["n"] for line in lines] == list(range(1000))


def test_pack_waits_for_no_second_record(hub, tmp_path):
    with playing(scenario(tmp_path, 2, step=3600), eventhub(hub, pack=True), pace="realtime"):
        assert wait_until(lambda: hub.events)[0].json()["n"] == 0


def test_raw_records_carry_control_fields_and_routes_as_properties(hub, tmp_path):
    replay(scenario(tmp_path, 4), eventhub(hub, raw=True, adx_routing=True))
    events = sorted(hub.events, key=lambda event: event.json()["n"])
    assert [event.json() for event in events] == records(4)
    for event, stream in zip(events, "abab", strict=True):
        assert event.properties.keys() > set(CONTROL_FIELDS)
        assert event.properties["_stream"] == event.properties["Table"] == stream
        assert event.properties["IngestionMappingReference"] == f"{stream}_mapping"


def test_messages_reach_an_event_hub_untouched(hub, tmp_path):
    replay(messages(tmp_path), eventhub(hub))
    bodies = {event.properties["_stream"]: event.body for event in hub.events}
    assert bodies == {"alerts": XML, "units": SPACED_JSON}
    assert all(tuple(event.properties) == CONTROL_FIELDS for event in hub.events)
    with pytest.raises(BadInput, match="--pack: alerts holds messages"):
        replay(messages(tmp_path), eventhub(hub, pack=True))


def test_messages_reach_an_eventstream_with_the_fields_in_the_body(hub, tmp_path):
    replay(messages(tmp_path), eventstream(hub))
    bodies = {event.json()["_stream"]: event.json() for event in hub.events}
    assert bodies["alerts"]["_payload"] == XML.decode("latin-1")
    assert bodies["units"]["unit"] == 1.1
    assert not any(event.properties for event in hub.events)


def test_it_recovers_from_each_fault_of_a_link(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "SEND_SECONDS", 0.5)
    faults = ["drop", "detach", "move", "expire_token", "store_no_ack"]
    with HubReceiver() as receiver:
        for fault in faults:
            receiver.server.faults.next(fault)
        report = replay(scenario(tmp_path, streams="a"), receiver.target())
        assert list(receiver.server.faults.fired) == faults
        assert report.retries >= 5
        assert_whole_and_in_order(receiver.arrivals(), 40, by="_stream")


def test_a_throttled_send_is_repeated_only_after_the_wait_that_was_asked(hub, tmp_path):
    hub.retry_after = 1
    hub.faults.next("throttle")
    report = replay(scenario(tmp_path, 1, streams="a"), eventhub(hub))
    assert (report.retries, hub.connections) == (1, 1)
    assert report.seconds >= 1


def test_a_token_that_runs_out_during_a_silence_is_renewed(hub, identity, tmp_path):
    identity.lifetime = 3
    with playing(scenario(tmp_path, 2, streams="a"), eventhub(hub), paused=True) as playback:
        wait_until(lambda: time.time() > claims(hub.tokens[-1])["exp"])
        identity.lifetime = 3600
        playback.obey(Resume()).result()
        assert playback.wait(30)
    assert hub.count == 2
    assert len(set(hub.tokens)) > 1


@pytest.mark.parametrize(
    ("target", "refusal", "options", "advice"),
    [
        (eventhub, "role", {}, r"(?s)'Send' claim.*client id 0000.*az role assignment create"),
        (eventhub, "token", {}, r"(?s)InvalidIssuer.*namespace's tenant"),
        (eventstream, "role", {}, "Contributor of the Fabric workspace"),
        (eventhub, None, {"hub": "other"}, r"(?s)no such hub.*Check --namespace and --hub"),
        (eventhub, None, {"ca_file": ""}, r"(?s)certificate is not trusted.*--ca-file"),
    ],
)
def test_a_final_error_is_not_retried(hub, tmp_path, notices, target, refusal, options, advice):
    hub.refuse = refusal
    with pytest.raises(DeliveryFailed, match=advice):
        replay(scenario(tmp_path), target(hub, **options))
    assert "Trying again" not in notices.text
    assert not hub.events


def test_a_role_that_is_taken_away_ends_the_replay(hub, tmp_path):
    failure = pytest.raises(DeliveryFailed, match="Azure Event Hubs Data Sender")
    with failure, playing(scenario(tmp_path), eventhub(hub), paused=True) as playback:
        hub.refuse = "role"
        playback.obey(Resume()).result()
        assert playback.wait(30)


def test_no_identity_is_final_and_says_how_to_sign_in(hub, identity, tmp_path):
    identity.refuse = True
    with pytest.raises(DeliveryFailed, match=r"(?s)No Entra token.*az login.*--client-id"):
        replay(scenario(tmp_path), eventhub(hub))
    assert hub.connections == 0


def test_a_port_that_never_answers_does_not_hang_it(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "CONNECT_SECONDS", 1.0)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        target = eventhub(hub, custom_endpoint=f"sb://localhost:{mute.getsockname()[1]}")
        with pytest.raises(DeliveryFailed, match="no answer in 1 s"):
            replay(scenario(tmp_path), target, budget=0.1)


def test_the_command_delivers_a_bundled_scenario_as_a_named_identity(hub, identity, playhead):
    scenario = "--scenario", "03-loitering-critical-infra"
    expected = [
        json.loads(it)["_event_id"] for it in playhead("replay", *scenario).stdout.splitlines()
    ]
    done = playhead("replay", *scenario, "--target=eventhub", *hub.options, "--client-id=mine")
    assert done.returncode == 0, done.stderr
    assert sorted(event.json()["_event_id"] for event in hub.events) == sorted(expected)
    assert {request.client_id for request in identity.requests} == {"mine"}
