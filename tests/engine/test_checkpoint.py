import json
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead import api
from playhead.core.errors import BadInput, DeliveryFailed, PassingError
from playhead.core.options import RetryOptions
from playhead.play.checkpoint import parse_checkpoint
from playhead.play.commands import Stop
from tests.engine.support import Gate, Memory, at, schedule_of, target_of, timed, with_fixtures
from tests.standins import wait_until

STORED = Path(__file__).parents[1] / "stored" / "checkpoint-v1.json"


class Failing(Memory):
    """Three lanes, one event a call, and an error once it holds `room`."""

    lanes = 3

    def __init__(self, room, error=None):
        super().__init__()
        self.room, self.error = room, error or DeliveryFailed("refused")

    def send(self, lane, batch):
        if len(self.lines) >= self.room:
            raise self.error
        self.lines.append(batch[:1].tagged(b"now")[0].as_py())
        return 1


@pytest.fixture
def store(tmp_path):
    return api.CheckpointFile(tmp_path / "checkpoint.json")


def send(folder, store, sink=None, name="memory", **options):
    return api.send(schedule_of(folder, **options), target_of(sink or Memory(), name), store=store)


def test_ctrl_c_as_play_begins_saves_the_checkpoint(scenario, store, monkeypatch):
    sink, start = Memory(), threading.Thread.start

    def start_and_be_interrupted(thread):
        start(thread)
        if thread.name == "playhead-player":
            wait_until(lambda: len(sink.lines) == 2)
            raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", start_and_be_interrupted)
    with pytest.raises(KeyboardInterrupt):
        send(scenario({"a.ndjson": timed(0, 0, 3600)}), store, sink, pace="realtime")
    assert json.loads(store.load())["position"] == 2


@with_fixtures
@given(st.lists(st.integers(0, 25), max_size=4), st.sampled_from(["off", "shift"]))
def test_failures_at_any_point_of_a_loop_lose_nothing(scenario, rooms, retime):
    folder = scenario({f"{name}.ndjson": timed(*range(4)) for name in "abcde"})
    store, arrived = api.CheckpointFile(folder.parent / "checkpoint"), []
    for room in [*rooms, 999]:
        sink = Failing(room)
        try:
            send(folder, store, sink, passes=3, retime=retime)
        except DeliveryFailed:
            assert len(sink.lines) >= room
        arrived += sink.lines
    first_arrivals = [json.loads(line) for line in dict.fromkeys(arrived)]
    assert len({event["_event_id"] for event in first_arrivals}) == len(first_arrivals) == 60
    for name in "abcde":
        assert [it["n"] for it in first_arrivals if it["_stream"] == name] == [0, 1, 2, 3] * 3


def test_a_finished_checkpoint_sends_nothing_until_more_passes_are_asked_for(scenario, store):
    folder = scenario({"a.ndjson": timed(0, 1)})
    send(folder, store)
    again = send(folder, store)
    assert (again.outcome, again.sent) == ("already finished", 0)
    assert "Nothing to send" in str(again)
    assert send(folder, store, passes=2).sent == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"name": "elsewhere"}, "the target memory, not elsewhere"),
        ({"start": at(1)}, "other data: 2 events then, 1 now"),
        ({"key": "n"}, "other data"),
        ({"retime": "wall"}, "--retime off, not wall"),
    ],
)
def test_a_checkpoint_of_another_replay_is_refused(scenario, store, change, reason):
    folder = scenario({"a.ndjson": timed(0, 1)})
    send(folder, store)
    with pytest.raises(BadInput, match=reason):
        send(folder, store, **change)


def test_a_file_may_grow_outside_the_window(scenario, store):
    with pytest.raises(DeliveryFailed):
        send(scenario({"a.ndjson": timed(0, 1, 2)}), store, Failing(1), end=at(5))
    assert send(scenario({"a.ndjson": timed(0, 1, 2, 9)}), store, end=at(5)).sent == 2


def test_a_stop_with_a_stalled_sink_saves_only_what_was_acknowledged(scenario, store):
    gate = Gate(room=2)

    def stop_when_stalled(playback):
        if playback.status().sent == 2:
            playback.obey(Stop())

    schedule = schedule_of(scenario({"a.ndjson": timed(*range(9))}))
    report = api.send(schedule, target_of(gate), store=store, watch=stop_when_stalled)
    gate.opened.set()
    assert (report.outcome, json.loads(store.load())["position"]) == ("stopped", 2)


def test_passing_errors_end_the_replay_once_the_budget_is_spent(scenario):
    schedule, sink = schedule_of(scenario({"a.ndjson": timed(0)})), Failing(0, PassingError("down"))
    with pytest.raises(DeliveryFailed, match=r"down\. Gave up after 200 ms"):
        api.send(schedule, target_of(sink), retry=RetryOptions(retry_budget="200ms"))


def test_throttling_does_not_spend_the_budget(scenario):
    class Throttled(Memory):
        refusals = 4

        def send(self, lane, batch):
            self.refusals -= 1
            if self.refusals >= 0:
                raise PassingError("busy", wait=0.02, throttled=True)
            return super().send(lane, batch)

    schedule = schedule_of(scenario({"a.ndjson": timed(0)}))
    report = api.send(schedule, target_of(Throttled()), retry=RetryOptions(retry_budget="1ms"))
    assert (report.sent, report.retries) == (1, 4)


def test_a_file_that_is_no_checkpoint_is_left_alone(scenario):
    folder = scenario({"a.ndjson": timed(0)})
    with pytest.raises(BadInput, match="is no checkpoint"):
        send(folder, api.CheckpointFile(folder / "a.ndjson"))
    assert (folder / "a.ndjson").read_text() == timed(0)


@given(st.integers(0, 250), st.integers(0, 9), st.text('-019e."{}[],:', max_size=22))
def test_a_damaged_checkpoint_is_refused_or_in_range(place, removed, added):
    text = STORED.read_text()
    try:
        checkpoint = parse_checkpoint(text[:place] + added + text[place + removed :], "c.json")
    except BadInput as error:
        assert str(error).startswith("c.json: ")
    else:
        assert 0 <= checkpoint.position <= 2**62


def test_a_checkpoint_of_version_1_resumes(scenario, store, tmp_path):
    shutil.copy(STORED, tmp_path / "checkpoint.json")
    sink = Memory()
    send(scenario({"a.ndjson": timed(0, 1, 2)}), store, sink, passes=2, retime="shift")
    assert [(it["n"], it["timestamp"], it["_event_id"]) for it in sink.events] == [
        (1, "2027-01-01T10:48:30Z", "72bf850213a0f97a50fa5b9ef0e420c0"),
        (2, "2027-01-01T10:48:31Z", "4833b1855c1240b632e6a51ef08eb427"),
    ]
