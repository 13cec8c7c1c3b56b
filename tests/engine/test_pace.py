"""Timing on an injected timer, so nothing here sleeps."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead.core.errors import BadInput
from playhead.core.options import PaceOptions, validated
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import CheckpointFile
from tests.engine.support import arrivals_of, schedule_of, timed, with_fixtures

TIMES = st.lists(st.integers(0, 100), min_size=1, max_size=30).map(sorted)


def reference_offsets(times, max_gap):
    gaps = (min(after - before, max_gap or 1e9) for before, after in itertools.pairwise(times))
    return [0, *itertools.accumulate(gaps)]


@with_fixtures
@given(TIMES, st.sampled_from([0.5, 1, 7, 2000]), st.sampled_from([None, 3]))
def test_each_event_leaves_when_it_is_due(scenario, tiny_memory, times, speed, max_gap):
    arrivals, _ = arrivals_of(scenario({"a.ndjson": timed(*times)}), speed=speed, max_gap=max_gap)
    late = arrivals - np.array(reference_offsets(times, max_gap)) / speed
    assert late.min() > -1e-9
    assert late.max() < 1e-5


@with_fixtures
@given(TIMES, st.sampled_from([None, 3]), st.integers(0, 300))
def test_offsets_and_positions_agree_across_passes(scenario, tiny_memory, times, max_gap, offset):
    folder = scenario({"a.ndjson": timed(*times)})
    schedule = schedule_of(folder, pace="realtime", max_gap=max_gap, passes=1000)
    first = reference_offsets(times, max_gap)
    assert schedule.period > first[-1]
    offsets = [it + number * schedule.period for number in range(1000) for it in first]
    assert schedule.position_at(offset + 0.123) == sum(it < offset + 0.123 for it in offsets)
    batch = schedule.read(offset, schedule.end)
    assert batch.events["offset"].tolist() == pytest.approx(offsets[offset : offset + len(batch)])


def test_a_slow_sink_and_a_late_timer_cause_no_drift(scenario):
    folder = scenario({"a.ndjson": timed(*np.arange(1000) / 100)})
    arrivals, report = arrivals_of(folder, pace="realtime", cost=0.002, oversleep=0.001)
    assert arrivals[-1] == pytest.approx(9.99, abs=0.0011)
    # The player wakes 0.3 ms early to make an event ready, which hides that much.
    assert report.lateness.worst == pytest.approx(0.0007, rel=0.01)


def test_events_a_millisecond_apart_are_paced(scenario):
    arrivals, _ = arrivals_of(
        scenario({"a.ndjson": timed(*np.arange(200) / 1000)}), pace="realtime"
    )
    assert np.diff(arrivals) == pytest.approx([0.001] * 199, abs=1e-5)


@pytest.mark.parametrize(("speed", "sizes"), [(1, [256] * 3), (1600, [400] * 2), (None, [800])])
def test_a_paced_play_reads_only_what_is_soon_due(scenario, monkeypatch, speed, sizes):
    def noting(schedule, position, stop):
        batch = read(schedule, position, stop if position else 1000)
        seen.append(len(batch))
        return batch

    read, seen = Schedule.read, []
    monkeypatch.setattr(Schedule, "read", noting)
    count = 1000 + sum(sizes)
    arrivals, _ = arrivals_of(scenario({"a.ndjson": timed(*range(count))}), speed=speed)
    assert (seen[-len(sizes) - 1 :], len(arrivals)) == ([1000, *sizes], count)


def test_the_rate_cap_holds_across_passes(scenario):
    folder = scenario({"a.ndjson": timed(0, 1, 2, 3)})
    arrivals, _ = arrivals_of(folder, passes=100, max_rate=100, oversleep=0.0002)
    assert len(arrivals) == 400
    assert arrivals[-1] == pytest.approx(3.99, abs=0.02)
    assert (arrivals[100:] - arrivals[:-100]).min() >= 1 - 1e-9


def test_the_rate_cap_holds_for_catch_up(scenario):
    folder = scenario({"a.ndjson": timed(0, *[50] * 30)})
    arrivals, _ = arrivals_of(folder, pace="realtime", max_rate=10)
    assert arrivals[-1] == pytest.approx(52.9, abs=0.02)


def test_a_cap_below_one_a_second_holds(scenario):
    arrivals, _ = arrivals_of(scenario({"a.ndjson": timed(0, 0, 0)}), max_rate=0.25)
    assert arrivals.tolist() == pytest.approx([0, 4, 8], abs=0.01)


@pytest.mark.parametrize("times", [(0,), (5, 5, 5)])
def test_passes_of_one_instant_are_a_gap_apart(scenario, times):
    arrivals, _ = arrivals_of(scenario({"a.ndjson": timed(*times)}), pace="realtime", passes=3)
    assert arrivals[:: len(times)].tolist() == pytest.approx([0, 1, 2])


def test_a_duration_repeats_until_it_is_over(scenario):
    folder = scenario({"a.ndjson": timed(0, 1, 2)})
    arrivals, report = arrivals_of(folder, pace="realtime", duration="7.5s")
    assert arrivals.tolist() == pytest.approx(list(range(8)))
    assert (report.outcome, report.seconds) == ("finished", pytest.approx(7.5))


def test_max_gap_shortens_a_silence_of_four_days(scenario):
    folder = scenario({"a.ndjson": timed(0, 1, 4 * 86400, 4 * 86400 + 1)})
    arrivals, _ = arrivals_of(folder, pace="accelerated 2", max_gap="10s")
    assert arrivals.tolist() == pytest.approx([0, 0.5, 5.5, 6])


def test_a_resumed_play_sends_no_burst(scenario, tmp_path):
    folder, store = scenario({"a.ndjson": timed(0, 10, 20, 30)}), CheckpointFile(tmp_path / "c")
    first, _ = arrivals_of(folder, pace="realtime", passes=2, duration="55s", store=store)
    second, report = arrivals_of(folder, pace="realtime", passes=2, store=store)
    assert (len(first), report.resumed_at) == (6, 6)
    assert second.tolist() == pytest.approx([0, 10])


def test_message_folders_are_anchored_at_offset_zero(scenario):
    folder = scenario({"topic/5000_x.json": "{}", "topic/6000_y.json": "{}"})
    assert arrivals_of(folder, pace="realtime")[0].tolist() == pytest.approx([5, 6])


@pytest.mark.parametrize("speed", ["0", "-1", "nan", "inf", "fast"])
def test_a_speed_must_be_a_positive_number(speed):
    with pytest.raises(BadInput, match="--speed: must be"):
        validated(PaceOptions, {"pace": f"accelerated {speed}"})


def test_options_that_would_do_nothing_are_refused(scenario):
    with pytest.raises(BadInput, match="go together"):
        validated(PaceOptions, {"pace": "realtime", "speed": 2})
    with pytest.raises(BadInput, match="no silences to shorten"):
        schedule_of(scenario({"a.ndjson": timed(0)}), max_gap="1s")
