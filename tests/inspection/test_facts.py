"""What `inspect` finds, beside what a plain reckoning and a real replay give."""

import json
import tempfile
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.api import FileTarget, ReplayOptions, load, merge, pace, send, window
from playhead.inspection.facts import facts_of
from playhead.inspection.views import facts_page
from playhead.order import span_index

START_MS = 1_735_689_600_000  # 2025-01-01
PUBLIC_LOG = Path(__file__).parents[3] / "shared/data/topic-logs/VBS3.json"


def planned(scenario, **options):
    options = ReplayOptions(scenario=scenario, **options)
    loaded = load(options)
    return loaded, pace(window(merge(loaded), options), options)


def inspected(scenario, *, packed=False, **options):
    return facts_of(*planned(scenario, **options), packed=packed)


def write(folder, padding=0, **streams):
    """Each stream is given as its events' ms after the start."""
    for name, times in streams.items():
        records = ({"ts_epoch_ms": START_MS + it, "x": "x" * (padding or it % 7)} for it in times)
        Path(folder, f"{name}.ndjson").write_text("\n".join(map(json.dumps, records)), "utf-8")
    return folder


def test_sizes_are_those_of_the_lines_that_a_replay_writes(tmp_path):
    loaded, schedule = planned("03-loitering-critical-infra", end="+20m", key="mmsi")
    send(schedule, FileTarget(output=str(tmp_path / "out")))
    lines = (tmp_path / "out").read_bytes().splitlines()
    facts = facts_of(loaded, schedule)
    assert (facts.events, facts.bytes) == (len(lines), sum(map(len, lines)))
    assert facts_of(loaded, schedule, packed=True).bytes == (tmp_path / "out").stat().st_size
    for stream in facts.streams:
        sizes = [len(line) for line in lines if json.loads(line)["_stream"] == stream.name]
        assert (stream.events, stream.bytes) == (len(sizes), sum(sizes))
        assert stream.largest_event_bytes == max(sizes, default=0)
    assert [it.name for it in facts.streams if it.first is None] == ["plane_radar"]


def test_a_stream_is_described(tmp_path):
    facts = inspected(write(tmp_path, a=[0, 30_000, 1_000, 2_006, 40_000], b=[20_000]))
    a, b = facts.streams
    assert (a.first, a.last) == ("2025-01-01T00:00:00Z", "2025-01-01T00:00:40Z")
    assert (a.time_fields, a.out_of_order, b.out_of_order) == (["ts_epoch_ms"], 2, 0)
    assert vars(a.longest_silence) == {
        "seconds": 27.994,
        "start": "2025-01-01T00:00:02.006Z",
        "end": "2025-01-01T00:00:30Z",
    }
    assert (b.longest_silence, facts.longest_silence.seconds) == (None, 17.994)
    assert [second for second, count in enumerate(a.histogram) if count] == [0, 1, 2, 30, 39]
    assert facts.largest_event_place == "a.ndjson:3"


def test_messages_are_timed_by_offsets():
    streams = {it.name: it for it in inspected("04-harbour-exercise").streams}
    dispatch, positions = streams["dispatch"], streams["unit_positions"]
    assert (dispatch.first, dispatch.last, positions.last) == ("+7s", "+38s", "+59.5s")
    assert (dispatch.time_fields, positions.time_fields) == (["(file name)"], ["key.dateTimeSent"])
    assert streams["alerts"].out_of_order == 0


TIMES = st.lists(st.integers(0, 300).map(lambda it: it * 10), min_size=1, max_size=25)


@settings(max_examples=25)
@given(TIMES, TIMES, st.sampled_from([None, 5, 20]), st.integers(1, 3))
def test_figures_hold_across_spans(a, b, rate, passes):
    with tempfile.TemporaryDirectory() as folder, patch.object(span_index, "SPAN_EVENTS", 4):
        options = {"pace": "realtime", "max_rate": rate, "passes": passes}
        loaded, schedule = planned(write(folder, a=a, b=b), **options)
        facts, period = facts_of(loaded, schedule), round(schedule.period * 1000)
    for found, times in zip([*facts.streams, facts], [a, b, a + b], strict=True):
        gap = max((later - it for it, later in pairwise(sorted(times))), default=0)
        assert (found.longest_silence.seconds if found.longest_silence else 0) == gap / 1000
        assert (found.events, found.seconds) == (len(times), (max(times) - min(times)) / 1000)
    leaving = []
    for due in sorted(it - min(a + b) + n * period for it in a + b for n in range(passes)):
        leaving.append(max(due, leaving[-1] + 1000 // rate) if rate and leaving else due)
    assert facts.replay.seconds == pytest.approx(leaving[-1] / 1000)
    ticks = [it // 10 for it in leaving]
    peak = max(sum(first <= it < first + 100 for it in ticks) for first in ticks)
    assert facts.replay.peak_events_per_second == peak


@pytest.mark.parametrize(
    ("options", "seconds", "peak", "units"),
    [
        ({}, None, None, None),
        ({"pace": "realtime"}, 2.999, 1000, 1),
        ({"speed": 2.5}, 1.1996, 2500, 3),
        ({"speed": 2.5, "packed": True}, 1.1996, 2500, 1),
        ({"speed": 2.5, "max_rate": 100}, 29.99, 100, 1),
        ({"max_rate": 1500}, 2999 / 1500, 1500, 2),
        ({"speed": 10, "start": "+2s"}, 0.0999, 1000, 1),
        ({"speed": 10, "loop": True}, None, 10_000, 10),
        ({"speed": 1000, "duration": "1m"}, 60, 1_000_000, 1000),
        ({"pace": "realtime", "duration": "0.5s"}, 0.5, 500, 1),
        ({"pace": "realtime", "max_gap": "0.5ms"}, 1.4995, 2000, 2),
    ],
)
def test_the_demand_of_an_event_each_ms_for_three_seconds(tmp_path, options, seconds, peak, units):
    demand = inspected(write(tmp_path, a=range(3000)), **options).replay
    assert demand.seconds == pytest.approx(seconds)
    assert (demand.peak_events_per_second, demand.throughput_units) == (peak, units)
    assert demand.endless == ("loop" in options)


def test_a_burst_across_a_whole_second_is_one_peak_and_bytes_may_decide(tmp_path):
    facts = inspected(write(tmp_path, 900_000, a=[0, 1_900, 1_950, 2_050, 5_000]), pace="realtime")
    assert facts.replay.peak_events_per_second == 3
    assert facts.replay.peak_bytes_per_second == 3 * facts.largest_event_bytes
    assert facts.replay.throughput_units == 3


def test_an_empty_window_has_no_times():
    facts = inspected("05-synthetic-race", start="+9h", pace="realtime")
    assert (facts.events, facts.first, facts.replay.seconds) == (0, None, 0)
    assert "0 in 1 stream" in str(facts_page(facts, shortens_silences=False))


@pytest.mark.skipif(not PUBLIC_LOG.exists(), reason="the public recordings are absent")
def test_the_four_day_silence_of_a_public_log_is_shown():
    facts = inspected(PUBLIC_LOG)
    assert (facts.events, facts.first) == (488, "2019-08-19T13:04:25.235Z")
    assert 4 * 86_400 < facts.longest_silence.seconds < 5 * 86_400
    page = str(facts_page(facts, shortens_silences=False))
    assert "Longest silence  4 d 1 h" in page
    assert "--max-gap" in page


@pytest.fixture
def meters(tmp_path):
    files = {
        "meters-2025-03-18.csv": "timestamp;kwh;zip;id\n18.03.2025 05:30;1,5;33100;7\n",
        "meters-2025-03-19.csv": "timestamp;kwh;zip;id\n19.03.2025 05:30;2,5;00100;8\n",
        "scenario.yaml": "types: {id: text}\nignore: '*.tmp'",
        "README.md": "x",
        "a.tmp": "x",
    }
    (tmp_path / "meters").mkdir()
    for name, text in files.items():
        (tmp_path / "meters" / name).write_text(text, "utf-8")
    return tmp_path / "meters"


def test_each_column_has_its_type_and_the_cell_that_decided_it(meters):
    lines = str(facts_page(inspected(meters), shortens_silences=False)).splitlines()
    assert {" ".join(line.split()) for line in lines} >= {
        "meters kwh number '1,5' at meters-2025-03-18.csv:2",
        "meters zip text '00100' at meters-2025-03-19.csv:2",
        "meters id text scenario.yaml",
        "The numbers of meters have a decimal comma.",
        "The dates of meters have the day first.",
        "a document README.md",
        "ignored a.tmp",
    }


def test_the_shaped_replay_is_described_and_no_masked_cell_shown(meters, monkeypatch):
    monkeypatch.setenv("PLAYHEAD_MASK_KEY", "a key of some length for this test")
    shape = {"where": ["kwh>2"], "copies": 3, "key": "id", "rename_stream": ["meters=test"]}
    facts = inspected(meters, mask=["zip"], **shape)
    assert [(it.name, it.events, it.time_fields) for it in facts.streams] == [
        ("test", 3, ["timestamp"])
    ]
    assert "00100" not in repr(facts)


def test_scenario_yaml_shapes_a_replay_unless_an_option_does(meters):
    (meters / "scenario.yaml").write_text("ignore: '*.tmp'\ncopies: 4\nkey: id", "utf-8")
    assert [inspected(meters, **it).events for it in ({}, {"copies": 1})] == [8, 2]
