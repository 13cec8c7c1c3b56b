"""`--target http`, and what sets an eventstream's URL apart from it."""

import json
from urllib.parse import unquote

import pytest

from playhead import api
from playhead.core.credentials import HUB_SCOPE
from playhead.core.errors import BadInput, Refused
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.http.target import HttpTarget
from tests.engine.support import ndjson, schedule_of, write
from tests.standins.http import HttpServer
from tests.standins.hub_log import partition_for
from tests.targets.support import SPACED_JSON, XML, messages, records, replay, scenario

SECRET = "hunter2planted"


def test_headers_are_sent_and_neither_they_nor_the_path_are_shown(http_server, playhead, tmp_path):
    http_server.echo_url = True
    for fault in (500, 403):
        http_server.faults.next(fault, after=1)
    target = "--target", "http", "--endpoint-url", f"{http_server.url}/{SECRET}"
    target += "--header", f"Authorization: Splunk {SECRET}, a=b", "--header", "x-team:blue"
    done = playhead(
        *("replay", "--scenario", scenario(tmp_path, streams="a"), *target),
        *("--checkpoint", "position"),
        env={"PLAYHEAD_CACHE_DIR": tmp_path / "cache"},
    )
    assert (done.returncode, "answered 403" in done.stderr) == (1, True), done.stderr
    for number, request in enumerate(http_server.events):
        assert request.headers["Authorization"] == f"Splunk {SECRET}, a=b"
        assert (request.headers["X-Team"], request.json()["n"]) == ("blue", number)
        assert "BrokerProperties" not in request.headers
    assert len(http_server.events) == 2
    doctor = playhead("doctor", *target)
    assert doctor.returncode == 0
    assert SECRET not in done.stdout + done.stderr + doctor.stdout + doctor.stderr
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert tmp_path / "position" in written
    assert not [path for path in written if SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "slip",
    [["--headers"], ["--header", "Authorization:", "Bearer"], ["--target", "kafka", "--header"]],
)
def test_a_slip_on_the_command_line_shows_no_header(slip, http_server, playhead):
    value = SECRET if "Bearer" in slip else f"X-Key: {SECRET}"
    target = [] if "--target" in slip else ["--target=http", "--endpoint-url", http_server.url]
    done = playhead("doctor", *target, *slip, value)
    assert done.returncode == 2
    assert SECRET not in done.stdout + done.stderr


def test_raw_posts_are_the_recorded_bytes_with_the_control_fields_in_headers(http_server, tmp_path):
    target = HttpTarget(endpoint_url=http_server.url, raw=True)
    replay(messages(tmp_path), target)
    replay(write(tmp_path / "trial", {"höhe 1.ndjson": ndjson(records(1))}), target)
    posts = {unquote(it.headers["Playhead-Stream"]): it for it in http_server.events}
    assert {name: (it.body, it.headers["Content-Type"]) for name, it in posts.items()} == {
        "alerts": (XML, "application/octet-stream"),
        "units": (SPACED_JSON, "application/json"),
        "höhe 1": (posts["höhe 1"].body, "application/json"),
    }
    assert posts["höhe 1"].json() == records(1)[0]
    headers = posts["alerts"].headers
    assert (headers["Playhead-Scenario"], len(headers["Playhead-Event-Id"])) == ("drill", 32)
    assert headers["Playhead-Emit-Ts"][13] == ":"


def test_a_header_replaces_the_content_type(http_server, tmp_path):
    target = HttpTarget(endpoint_url=http_server.url, raw=True, header=["content-type: text/xml"])
    replay(messages(tmp_path), target, stream=["alerts"])
    assert http_server.events[0].headers.get_all("Content-Type") == ["text/xml"]


@pytest.mark.parametrize("kind", [EventstreamTarget, HttpTarget])
def test_urls_that_differ_in_the_query_are_two_targets(kind, http_server, tmp_path):
    schedule, store = (
        schedule_of(scenario(tmp_path)),
        api.CheckpointFile(str(tmp_path / "position")),
    )
    one, other = (kind(endpoint_url=f"{http_server.url}?sig={SECRET}{n}") for n in (1, 2))
    assert api.send(schedule, one, store=store).sent == 40
    assert api.send(schedule, one, store=store).outcome == "already finished"
    with pytest.raises(BadInput, match="target") as refusal:
        api.send(schedule, other, store=store)
    assert SECRET not in str(refusal.value) + (tmp_path / "position").read_text()


def test_a_checkpoint_of_version_1_is_known_by_the_url_without_its_query(http_server, tmp_path):
    # As version 0.1.0 wrote it, but for the port.
    stored = {
        "version": 1,
        "scenario": "01-ais-dark-near-cable",
        "events": 41,
        "fingerprint": "4c9cff2bd9d839eaf4c5883158ca3012",
        "target": f"eventstream {http_server.url}",
        "retiming": {"mode": "off", "shift_ns": 0, "salt": 0},
        "position": 41,
        "skipped": 0,
    }
    (tmp_path / "position").write_text(json.dumps(stored))
    report = api.send(
        schedule_of(stored["scenario"], stream=["ais"], end="+1m"),
        EventstreamTarget(endpoint_url=f"{http_server.url}?sig={SECRET}"),
        store=api.CheckpointFile(str(tmp_path / "position")),
    )
    assert (report.outcome, http_server.requests) == ("already finished", [])


def test_a_header_makes_another_target_unless_it_is_a_token():
    def identity(*header):
        return HttpTarget(endpoint_url="https://standin.test/in", header=header).identity

    assert identity("X-Tenant: a") != identity("X-Tenant: b") != identity()
    assert identity("Authorization: Bearer a") == identity("authorization: Bearer b")


class RestRoute(HttpServer):
    """As Event Hubs' REST route: it needs a token, and deals out the events that name no key."""

    def answer(self, handler):
        if "Authorization" not in handler.headers:
            self.faults.next(401)
        super().answer(handler)

    def arrivals(self):
        for number, request in enumerate(self.events):
            key = json.loads(request.headers.get("BrokerProperties", "{}")).get("PartitionKey")
            yield key, number % 4 if key is None else partition_for(key, 4), request.json()


@pytest.mark.parametrize(("options", "field"), [({"key": "k"}, "k"), ({}, "_stream")])
def test_the_rest_route_of_an_eventstream_is_told_each_events_key(tmp_path, options, field):
    with RestRoute() as route, pytest.raises(Refused, match="--token-scope"):
        replay(scenario(tmp_path, 1, streams="a"), EventstreamTarget(endpoint_url=route.url))
    with RestRoute() as route:
        target = EventstreamTarget(endpoint_url=route.url, token_scope=HUB_SCOPE)
        replay(scenario(tmp_path, 20), target, **options)
    arrivals = list(route.arrivals())
    assert [key for key, _, _ in arrivals] == [event[field] for _, _, event in arrivals] != []
    assert len({(key, partition) for key, partition, _ in arrivals}) == (4 if options else 2)


@pytest.mark.parametrize(
    ("host", "scope"),
    [
        ("a.servicebus.windows.net", HUB_SCOPE),
        ("a.servicebus.windows.net.test", ""),
        ("a.test", ""),
    ],
)
def test_only_a_hubs_own_host_gets_a_token_unasked(host, scope):
    url = f"https://{host}/es_1/messages"
    assert (EventstreamTarget(endpoint_url=url).scope, HttpTarget(endpoint_url=url).scope) == (
        scope,
        "",
    )
