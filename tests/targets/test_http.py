"""Eventstream over HTTP."""

import time
from email.utils import formatdate

import pytest

from playhead.core import network
from playhead.core.errors import DeliveryFailed
from playhead.play.commands import Resume, Step
from playhead.targets.eventstream.target import EventstreamTarget
from tests.standins import wait_until
from tests.standins.http import HttpServer
from tests.targets.support import (
    XML,
    assert_whole_and_in_order,
    messages,
    playing,
    replay,
    scenario,
)


def endpoint(server, query="", **options):
    return EventstreamTarget(endpoint_url=server.url + query, **options)


def test_each_event_is_one_post_on_a_kept_connection_with_no_token(http_server, identity, tmp_path):
    replay(scenario(tmp_path, 20, streams="a"), endpoint(http_server, "?sig=a%2Fb%3D&v=1"))
    assert [request.json()["n"] for request in http_server.requests] == list(range(20))
    for request in http_server.requests:
        assert (request.method, request.path) == ("POST", "/ingest?sig=a%2Fb%3D&v=1")
        assert request.headers["Content-Type"] == "application/json"
        assert "Authorization" not in request.headers
    assert http_server.connections == 1
    assert not identity.requests


def test_thirty_keys_are_all_in_flight_at_once(http_server, tmp_path):
    http_server.faults.during("stall")
    with playing(scenario(tmp_path, 60, keys=30), endpoint(http_server), key="k") as playback:
        wait_until(lambda: len(http_server.requests) == 30)
        assert len({request.json()["k"] for request in http_server.requests}) == 30
        http_server.faults.clear()
        assert playback.wait(30)


def test_more_keys_than_lanes_keep_their_order(http_server, tmp_path):
    replay(scenario(tmp_path, 300, keys=100), endpoint(http_server), key="k")
    assert_whole_and_in_order([("", request.json()) for request in http_server.events], 300)
    assert http_server.connections <= 64


def test_a_message_that_is_no_object_is_carried_as_payload(http_server, tmp_path):
    replay(messages(tmp_path), endpoint(http_server), stream=["alerts"])
    assert http_server.events[0].json()["_payload"] == XML.decode("latin-1")


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_every_key(http_server, tmp_path, as_date):
    with playing(scenario(tmp_path, 4), endpoint(http_server), paused=True, key="k") as playback:
        until = int(time.time()) + 2 if as_date else time.time() + 1
        http_server.retry_after = formatdate(until, usegmt=True) if as_date else 1
        http_server.faults.next("throttle")
        playback.obey(Step()).result()
        wait_until(lambda: playback.status().retries)
        playback.obey(Resume()).result()
        assert playback.wait(30)
    assert len(http_server.events) == 4
    assert min(request.arrived for request in http_server.events) >= until - 0.01


def test_passing_answers_and_silence_are_retried(http_server, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "SEND_SECONDS", 0.5)
    http_server.retry_after = "soon"
    for fault in ("throttle", 408, 500, 503, "drop", "store_no_ack"):
        http_server.faults.next(fault, after=1)
    report = replay(scenario(tmp_path, 10, streams="a"), endpoint(http_server))
    assert report.sent == 10
    assert report.retries >= 6


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("redirect", r"307 .*\nRedirects are not followed"),
        (400, r"400 Bad Request to event [0-9a-f]{32} \(\d+ bytes\)"),
        (401, r"401 .*\nCheck the URL's query"),
        (404, r"404 .*\nCheck --endpoint-url"),
        (413, r"413 .*\n.*how large"),
    ],
)
def test_a_final_answer_ends_it_after_one_request(http_server, tmp_path, fault, advice):
    http_server.faults.during(fault)
    with pytest.raises(DeliveryFailed, match=advice):
        replay(scenario(tmp_path, streams="a"), endpoint(http_server))
    assert [request.path for request in http_server.requests] == ["/ingest"]


def test_a_token_is_sent_when_asked_for_and_a_refusal_is_tried_once_more(
    http_server, identity, tmp_path
):
    http_server.faults.during(401)
    target = endpoint(http_server, token_scope="api://standin/.default")
    with pytest.raises(DeliveryFailed, match="401"):
        replay(scenario(tmp_path, streams="a"), target)
    sent = [request.headers["Authorization"] for request in http_server.requests]
    assert sent == [f"Bearer {identity.tokens[0]}", f"Bearer {identity.tokens[-1]}"]
    assert identity.requests[0].resource == "api://standin"


def test_https_is_verified(tmp_path):
    with HttpServer(tls=True) as server, HttpServer(tls=True) as other:
        for ca_file in ("", other.ca_file):
            with pytest.raises(DeliveryFailed, match="certificate is not trusted"):
                replay(scenario(tmp_path), endpoint(server, ca_file=ca_file))
        assert not server.requests
        assert replay(scenario(tmp_path), endpoint(server, ca_file=server.ca_file)).sent == 40


def test_a_local_url_goes_through_no_proxy(http_server, tmp_path, monkeypatch):
    with HttpServer() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/ingest"))
        replay(scenario(tmp_path, 2), endpoint(http_server))
        assert (len(http_server.events), proxy.connections) == (2, 0)
