import pytest

from playhead.console.sending import MOST_PLAYS
from tests.standins import wait_until

HOUR = 3600


@pytest.fixture
def hours(console):
    """Events hours apart: in real time, only a control can make another one leave."""
    return console.record("hours", a=[0, 2 * HOUR, 4 * HOUR], b=[HOUR, 3 * HOUR])


def test_play_is_in_real_time_unless_a_pace_is_named(console, sent, hours):
    play = console.post(f"/sessions/{hours}")
    assert console.wait_for(play, sent=1, state="playing")["speed"] == 1
    console.wait_for(console.post(f"/sessions/{hours}", pace="asfast"), state="ended", sent=5)
    assert sent("at") == [0, 0, HOUR, 2 * HOUR, 3 * HOUR, 4 * HOUR]


def test_a_start_answers_once_the_play_is_no_longer_connecting(console, hours):
    states = {console.post(f"/sessions/{hours}")["state"] for _ in range(MOST_PLAYS)}
    assert states == {"playing"}


def test_a_step_sends_one_and_resuming_sends_no_burst(console, sent, hours):
    play = console.post(f"/sessions/{hours}", paused=True)
    console.steer(play, "step")
    stepped = console.steer(play, "step")
    assert (stepped["state"], stepped["offset"]) == ("paused", HOUR)
    console.steer(play, "resume")
    wait_until(lambda: console.get(f"/plays/{play['id']}")["offset"] > HOUR + 0.1)
    paused = console.steer(play, "pause")
    assert console.wait_for(play, sent=2)["offset"] == paused["offset"]
    assert sent("at") == [0, HOUR]


def test_a_change_of_speed_acts_during_a_silence(console, sent, hours):
    play = console.post(f"/sessions/{hours}")
    console.steer(play, "speed", speed=100_000)
    console.wait_for(play, state="ended", sent=5, offset=4 * HOUR, next=None)


def test_a_seek_sends_nothing_in_between_and_may_stand_in_a_silence(console, sent, hours):
    play = console.post(f"/sessions/{hours}", paused=True)
    sought = console.steer(play, "seek", offset=2.5 * HOUR)
    assert (sought["offset"], sought["position"], sought["next"]["topic"]) == (2.5 * HOUR, 3, "b")
    console.steer(play, "step")
    console.steer(play, "seek", message=console.get(f"/sessions/{hours}")[1]["id"])
    console.steer(play, "step")
    console.wait_for(play, sent=2)
    assert sent("at") == [3 * HOUR, HOUR]


def test_a_finished_play_can_be_taken_back_and_then_waits(console, sent, hours):
    play = console.post(f"/sessions/{hours}", pace="asfast")
    console.wait_for(play, state="ended")
    assert console.steer(play, "seek", offset=3 * HOUR)["state"] == "paused"
    console.steer(play, "resume")
    console.wait_for(play, state="ended", sent=7)
    assert sent("at")[5:] == [3 * HOUR, 4 * HOUR]


def test_topics_are_switched_off_and_on_during_a_play(console, sent, hours):
    play = console.post(f"/sessions/{hours}", paused=True, exclude_stream=["a"])
    console.steer(play, "step")
    console.steer(play, "topics", exclude_stream=["a", "b"])
    assert console.http.post(f"/plays/{play['id']}/step").status_code == 409
    console.steer(play, "topics", exclude_stream=["b"])
    console.steer(play, "speed", speed=None)
    console.steer(play, "resume")
    console.wait_for(play, state="ended")
    assert sent("at") == [HOUR, 2 * HOUR, 4 * HOUR]


def test_a_play_of_one_topic_begins_at_its_first_event(console, sent, hours):
    console.wait_for(console.post(f"/sessions/{hours}/b"), sent=1)
    console.wait_for(console.post(f"/sessions/{hours}", exclude_stream=["a"]), sent=1)
    assert sent("at") == [HOUR, HOUR]


@pytest.mark.parametrize("options", [{"start": "+30m"}, {"max_gap": "60s"}, {"stream": ["b"]}])
def test_offsets_are_the_scenarios_whatever_the_play_leaves_out(console, sent, hours, options):
    play = console.post(f"/sessions/{hours}", paused=True, **options)
    assert console.steer(play, "seek", offset=3 * HOUR - 10)["offset"] == 3 * HOUR - 10
    assert console.steer(play, "step")["offset"] == 3 * HOUR
    assert wait_until(lambda: sent("at")) == [3 * HOUR]


def test_a_loop_is_switched_on_and_off(console, sent, hours):
    play = console.post(f"/sessions/{hours}", paused=True)
    console.steer(play, "loop", loop=True)
    for _ in range(7):
        state = console.steer(play, "step")
    assert (state["passes"], state["offset"]) == (1, HOUR)
    assert console.steer(play, "seek", offset=0)["position"] == 5
    assert console.steer(play, "loop", loop=False)["state"] == "paused"
    console.steer(play, "speed", speed=None)
    console.steer(play, "resume")
    console.wait_for(play, state="ended", sent=12, passes=1)
    assert len(set(sent("_event_id"))) == 10


def test_a_duration_ends_a_play(console, hours):
    play = console.post(f"/sessions/{hours}", duration="50ms")
    wait_until(lambda: console.http.post(f"/plays/{play['id']}/pause").status_code == 409)
    console.wait_for(play, state="ended")


def test_several_scenarios_share_the_file_line_by_line(console, sent):
    sizes = {"01-ais-dark-near-cable": 3501, "03-loitering-critical-infra": 3240}
    plays = [console.post(f"/sessions/{session}", speed=10_000) for session in sizes]
    for play in plays:
        console.wait_for(play, state="ended")
    scenarios = sent("_scenario")
    assert {session: scenarios.count(session) for session in sizes} == sizes


def test_stop_and_reset_end_plays(console, sent, hours):
    first, _ = (console.post(f"/sessions/{hours}", speed=1e6, loop=True) for _ in range(2))
    assert console.http.delete(f"/plays/{first['id']}").json()["state"] == "stopped"
    assert len(console.get("/plays")) == 1
    console.http.delete("/reset")
    count = len(sent())
    assert console.get("/plays") == []
    console.wait_for(console.post(f"/sessions/{hours}", speed=1e5), state="ended")
    assert len(sent()) == count + 5


def test_past_the_limit_only_a_finished_play_makes_room(console, hours):
    plays = [console.post(f"/sessions/{hours}", paused=True) for _ in range(MOST_PLAYS)]
    assert console.http.post(f"/sessions/{hours}").status_code == 409
    console.steer(plays[3], "seek", offset=5 * HOUR)
    console.post(f"/sessions/{hours}")
    assert console.http.get(f"/plays/{plays[3]['id']}").status_code == 404


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"speed": 0}, 422, "speed"),
        ({"pace": "realtime", "speed": 2}, 422, "go together"),
        ({"start": "+2h", "end": "+1h"}, 422, "is before start"),
        ({"start": "+9h"}, 422, "Nothing to play"),
        ({"exclude_stream": ["c"]}, 404, "a, b"),
        ({"follow_clock": True, "speed": 2}, 422, "the clock sets the pace"),
    ],
)
def test_a_bad_play_is_refused_with_the_reason(console, hours, body, status, words):
    response = console.http.post(f"/sessions/{hours}", json=body)
    assert (response.status_code, console.get("/plays")) == (status, [])
    assert words in response.json()["detail"]


def test_retries_and_a_failure_are_shown_and_another_target_still_works(serve, http_server):
    console = serve(
        *("--target", "eventstream", "--endpoint-url", f"{http_server.url}?sig=hush"),
        *("--target", "file", "--output", "out.ndjson", "--retry-budget", "1s"),
    )
    session = console.record("one", a=[0])
    message = console.get(f"/sessions/{session}")[0]["id"]
    http_server.faults.during(503)
    failed = console.wait_for(console.post(f"/sessions/{session}"), state="failed", sent=0)
    assert (failed["retries"] > 0, "503" in failed["error"]) == (True, True)
    response = console.http.post(f"/messages/{message}")
    assert response.status_code == 502
    assert console.post(f"/messages/{message}", target="file") == {"sent": 1}
    assert "hush" not in f"{failed}{response.text}{console.get('/summaries')}"
