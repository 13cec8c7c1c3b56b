"""A session's settings, and the shape of its plays."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from playhead.console.settings import SettingsStore
from playhead.read.storage import LocalFolder
from tests.standins import wait_until

HOUR = 3600
SECRET = "ann@example.org"
STORED = Path(__file__).with_name("settings-v1.json")


def test_settings_send_nothing_and_two_presses_start_one_play(console, sent):
    session = console.record("set", a=[0, HOUR, 2 * HOUR])
    console.set(session, offset=1800, speed=None)
    first, second = (console.post(f"/settings/{session}/play") for _ in range(2))
    assert (first["id"], first["state"], first["offset"]) == (second["id"], "paused", 1800)
    console.steer(first, "resume")
    console.wait_for(first, state="ended")
    assert sent("at") == [HOUR, 2 * HOUR]


@pytest.mark.parametrize("steps", [1, 2, 3, 4])
def test_a_stopped_play_is_continued_with_no_gap_and_no_repeat(console, sent, steps):
    session = console.record(f"continued-{steps}", a=[0, 5, 5, 9], b=[9])
    play = console.post(f"/settings/{session}/play")
    for _ in range(steps):
        console.steer(play, "step")
    console.http.delete(f"/plays/{play['id']}")
    console.set(session, speed=None)
    console.steer(play := console.post(f"/settings/{session}/play"), "resume")
    console.wait_for(play, state="ended")
    assert (sent("at"), len(set(sent("_event_id")))) == ([0, 5, 5, 9, 9], 5)


@pytest.mark.parametrize("offset", [0, 30, 40])
def test_a_playhead_outside_the_window_begins_at_its_start(console, sent, offset):
    session = console.record(f"outside-{offset}", a=[0, 10, 20, 30, 40])
    console.set(session, offset=offset, start=10, end=30, speed=None)
    console.steer(play := console.post(f"/settings/{session}/play"), "resume")
    console.wait_for(play, state="ended")
    assert sent("at") == [10, 20]


def test_a_target_that_cannot_be_opened_costs_no_position(serve, tmp_path):
    console = serve("--target", "file", "--output", "gone/out.ndjson")
    session = console.record("unopened", a=[0, HOUR, 2 * HOUR])
    shutil.rmtree(tmp_path / "gone")
    assert console.http.post(f"/sessions/{session}").status_code == 502
    console.set(session, offset=HOUR)
    console.http.post(f"/settings/{session}/play")
    settings = wait_until(
        lambda: (it := console.get("/settings")[session])["last"]["id"] > 1 and it
    )
    assert (settings["offset"], settings["last"]["state"]) == (HOUR, "failed")


def test_stored_settings_open_and_a_damaged_file_is_passed_over(tmp_path, monkeypatch):
    def store():
        return SettingsStore(LocalFolder(tmp_path), ["stdout", "file"])

    monkeypatch.setenv("PLAYHEAD_CACHE_DIR", str(tmp_path))
    store().change("drill", loop=True)
    (path,) = (tmp_path / "console").iterdir()
    path.write_bytes(STORED.read_bytes())
    kept = store().of("drill")
    assert (kept.offset, kept.exclude_stream, kept.target) == (90, ["mac"], "stdout")
    path.write_bytes(STORED.with_name("settings-v2.json").read_bytes())
    last = store().of("drill").last
    assert (last.state, last.sent, last.retries, last.error) == (
        "failed",
        152,
        2,
        "The disk is full.",
    )
    assert SettingsStore(LocalFolder(tmp_path), ["kafka"]).of("drill").last is None
    path.write_text("{")
    assert store().all == {}


def test_a_renamed_topic_is_switched_off_by_its_own_name(console, sent):
    console.write("renamed/scenario.yaml", "rename_stream: {a: z}")
    session = console.record("renamed", a=[0, 2], b=[1])
    console.wait_for(
        console.post(f"/sessions/{session}", pace="asfast", exclude_stream=["a"]), state="ended"
    )
    console.post(f"/messages/{console.get(f'/sessions/{session}')[0]['id']}")
    assert sent("_stream") == ["b", "z"]
    for names in ([], ["b=orders"]):
        refused = console.http.post(f"/sessions/{session}", json={"rename_stream": names})
        assert (refused.status_code, "cannot choose where" in refused.text) == (422, True)


def test_a_play_takes_the_options_that_shape_it(console, sent):
    session = console.record("shaped", a=range(5))
    shape = {"where": ["at>2"], "set": ["env=test"], "copies": 2, "vary": ["at"]}
    play = console.post(f"/sessions/{session}", pace="asfast", **shape)
    console.wait_for(play, state="ended", sent=4)
    assert sent("env") == ["test"] * 4


@pytest.mark.parametrize(("where", "words"), [("ta>2", "no record has"), ("at", "no condition")])
def test_a_bad_filter_is_refused_and_not_kept(console, where, words):
    session = console.record("misspelt", a=[0])
    refused = console.http.patch(f"/settings/{session}", json={"where": [where]})
    assert (refused.status_code, words in refused.text) == (422, True), refused.text
    assert "--" not in refused.text
    assert session not in console.get("/settings")


def test_no_view_and_no_command_holds_a_masked_value_or_a_secret(serve, http_server):
    console = serve(
        *("--target", "eventstream", "--endpoint-url", f"{http_server.url}?sig=hush"),
        *("--mask", "user.name", "--key", "user.name", "--client-id", "replayer"),
        env={"PLAYHEAD_MASK_KEY": "hush-hush-hush-hush"},
    )
    record = {"user": {"name": SECRET}, "lat": 57, "lon": 19}
    console.write("people/a.ndjson", json.dumps(record | {"timestamp": 1742275800}))
    console.write("people/untimed.ndjson", json.dumps(record | {"seen": "2025-03-18T05:30:00Z"}))
    console.settle("people")
    assert len(console.get("/sessions/people")) == 1
    views = [
        *("/sessions/people", "/summaries", "/summaries/people", "/summaries/people/tracks"),
        *("/summaries/people/series?topic=a&field=lat&by=user", "/settings/people/replay"),
    ]
    shown = json.dumps([console.get(view) for view in views])
    assert SECRET not in shown
    assert "hush" not in shown
    assert console.get("/sessions/people", q=SECRET) == []
    for field in ("user.name", "user"):
        guess = console.http.get("/sessions/people", params={"where": f"{field}={SECRET}"})
        assert (guess.status_code, "is masked" in guess.text) == (422, True)
    unoffered = console.http.patch("/settings/people", json={"reading": {"key": "user"}})
    assert unoffered.status_code == 422

    console.post("/sessions/people", mask=[])
    assert SECRET.encode() not in wait_until(lambda: http_server.requests)[0].body
    replay = console.get("/settings/people/replay")
    assert replay["secrets"] == ["PLAYHEAD_ENDPOINT_URL", "PLAYHEAD_MASK_KEY"]
    assert "user.name" in shlex.split(replay["command"])
    assert replay["command"].endswith(" --client-id replayer")


def test_a_fault_in_a_file_is_worded_as_keys_of_scenario_yaml(console):
    console.record("mixed", good=[0])
    console.write("mixed/ais.csv", "BaseDateTime,sog\n2025-03-18T05:30:00,3\n")
    outline = console.settle("mixed")
    assert "`time_field: BaseDateTime` in scenario.yaml" in outline["problems"][0]
    console.write("mixed/scenario.yaml", outline["advice"]["choices"][0]["lines"])
    outline = console.settle("mixed")
    assert (outline["events"], outline["problems"]) == (2, [])


def test_dropped_files_with_one_stem_are_two_sessions(console, sent):
    console.write("twin.csv", "timestamp,at\n1742275800,1\n")
    console.write("twin.ndjson", '{"timestamp":1742275800,"at":2}')
    for session in ("twin.csv", "twin.ndjson"):
        console.post(f"/messages/{console.get(f'/sessions/{session}')[0]['id']}")
    assert sent("at") == [1, 2]


@pytest.fixture
def masking(serve):
    return serve("--mask", "email", env={"PLAYHEAD_MASK_KEY": "hush-hush-hush-hush"})


def filtering(console, session, where):
    """How many messages pass, or why the filter is refused."""
    answer = console.http.get(f"/sessions/{session}", params={"where": where})
    return len(answer.json()) if answer.is_success else answer.json()["detail"]


def test_no_filter_reaches_a_masked_value_by_another_name(masking):
    person, time = {"email": SECRET, "n": 1}, {"timestamp": 1742275800}
    envelope = time | {"key": SECRET, "headers": {"from": SECRET}}
    entry = envelope | {"topic": "people", "offset": 0, "value": person}
    masking.write("logged/log.json", json.dumps([entry]))
    masking.write("wrapped/a.ndjson", json.dumps(envelope | {"data": person}))
    masking.write("wrapped/scenario.yaml", "payload: data")
    masking.write("table/a.csv", f"timestamp,email,Straße,n\n1742275800,a,{SECRET},1\n")
    masking.write("table/scenario.yaml", "mask: [Straße]")
    other_names = {
        "logged": ["value.email", "value", "key", "headers.from"],
        "wrapped": ["data.email", "data", "key", "headers.from"],
        "table": ["STRASSE"],
    }
    for session in other_names:
        assert masking.settle(session)["problems"] == []
        assert filtering(masking, session, "n=1") == 1
    answers = {
        (session, field): filtering(masking, session, f"{field}={SECRET}")
        for session, fields in other_names.items()
        for field in fields
    }
    assert {asked: it for asked, it in answers.items() if "masked" not in str(it)} == {}


def test_a_dropped_field_can_be_filtered_on_unless_it_is_masked_too(masking):
    masking.write("less/a.csv", f"timestamp,email,tenant\n1742275800,{SECRET},north\n")
    masking.write("less/scenario.yaml", "drop: [email, tenant]")
    masking.settle("less")
    assert [filtering(masking, "less", f"tenant={it}") for it in ("north", "south")] == [1, 0]
    assert "is masked" in filtering(masking, "less", f"email={SECRET}")
