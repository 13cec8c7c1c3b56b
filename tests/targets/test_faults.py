"""The short version of `python -m benchmarks.faults`."""

import pytest

from benchmarks.faults import fault_run, judged


@pytest.mark.slow
@pytest.mark.parametrize("receiver", ["eventhub", "eventstream-http", "kafka"], indirect=True)
def test_kills_and_faults_lose_and_reorder_nothing(receiver, tmp_path):
    outcome = fault_run(receiver, tmp_path, kills=2, seed=1, rate=100)
    assert outcome.is_sound, outcome
    assert outcome.kills == 2
    assert all(count for fault, count in outcome.faults.items() if fault != "fall_silent")


@pytest.mark.slow
@pytest.mark.parametrize("receiver", ["file"], indirect=True)
def test_a_file_holds_each_line_exactly_once_after_kills(receiver, tmp_path):
    outcome = fault_run(receiver, tmp_path, kills=2, seed=1)
    assert outcome.kills == 2
    assert [event["seq"] for event in receiver.events()] == list(range(outcome.events))


def test_the_judge_sees_each_kind_of_harm():
    arrivals = [(1, "b"), (0, "a"), (1, "b"), (0, "other")]
    events = [{"seq": seq, "mmsi": 7, "_event_id": event_id} for seq, event_id in arrivals]
    assert judged(events, 3) == (1, 2, 1, 1)
