"""Merge and window, against a few lines of reference code."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead.core.errors import BadInput
from playhead.order import span_index
from tests.engine.support import (
    START_NS,
    at,
    ndjson,
    replay,
    schedule_of,
    timed,
    with_fixtures,
)

FILES = st.dictionaries(
    st.sampled_from(["a/1", "a/2", "a/10", "B/1", "b/1"]),
    st.lists(st.integers(0, 25), max_size=40),
    min_size=1,
)


def as_scenario(files):
    return {f"{name}.ndjson": timed(*times, file=name) for name, times in files.items()}


def reference_order(files):
    return sorted(
        (time, *name.split("/"), n) for name, times in files.items() for n, time in enumerate(times)
    )


def places(events):
    return [(*event["file"].split("/"), event["n"]) for event in events]


@with_fixtures
@given(FILES)
def test_order_is_time_stream_file_position(scenario, tiny_memory, files):
    events = replay(scenario(as_scenario(files)))
    assert places(events) == [row[1:] for row in reference_order(files)]


@with_fixtures
@given(FILES, st.integers(-2, 27), st.integers(0, 15))
def test_window_is_half_open(scenario, tiny_memory, files, start, length):
    events = replay(scenario(as_scenario(files)), start=at(start), end=at(start + length))
    expected = [row[1:] for row in reference_order(files) if start <= row[0] < start + length]
    assert places(events) == expected


@with_fixtures
@given(FILES, st.integers(-2, 27))
def test_any_position_can_be_read_and_found(scenario, tiny_memory, files, time):
    timeline = schedule_of(scenario(as_scenario(files))).timeline
    order = reference_order(files)
    assert timeline.position_at(START_NS + time * 10**9) == sum(row[0] < time for row in order)
    for position in range(len(order) - 1, -1, -7):
        _, stream, file, n = order[position]
        assert timeline.place(position) == f"{stream}/{file}.ndjson:{n + 1}"


@pytest.mark.parametrize("times", [(0, 10, 1, 11, 2, 12), tuple(range(500, 0, -1))])
def test_rows_are_sorted_however_far_displaced(scenario, times):
    events = replay(scenario({"a.ndjson": timed(*times)}))
    assert [event["timestamp"] for event in events] == [at(time) for time in sorted(times)]


def test_files_interleave(scenario):
    events = replay(scenario({"a.ndjson": timed(1, 3, 5), "b.ndjson": timed(2, 4, 6)}))
    assert [event["timestamp"] for event in events] == [at(time) for time in range(1, 7)]


def test_ties_keep_file_order_on_every_run(scenario, tiny_memory):
    folder = scenario({"a.ndjson": timed(*[0] * 138)})
    for _ in range(2):
        assert [event["n"] for event in replay(folder)] == list(range(138))


def test_times_are_ordered_as_instants(scenario):
    times = ["05:30:00.5Z", "07:30:00.25+02:00", "05:30:00Z"]
    folder = scenario({"a.ndjson": ndjson({"timestamp": f"2025-03-18T{time}"} for time in times)})
    assert [event["timestamp"][11:] for event in replay(folder)] == times[::-1]


def test_offsets_count_from_the_first_event(scenario):
    folder = scenario({"a.ndjson": timed(100, 189, 190, 219, 220)})
    assert [event["n"] for event in replay(folder, start="+90s", end="+2m")] == [2, 3]


def test_a_start_without_zone_is_in_the_stated_zone(scenario):
    folder = scenario({"a.ndjson": timed(-1, 0)})
    assert len(replay(folder, start="2025-03-18 07:30", timezone="Europe/Helsinki")) == 1


def test_an_end_before_the_start_is_refused(scenario):
    with pytest.raises(BadInput, match="is before --start"):
        replay(scenario({"a.ndjson": timed(0)}), start=at(5), end=at(4))


@with_fixtures
@given(st.lists(st.integers(0, 20), min_size=1, max_size=30, unique=True), st.integers(0, 20))
def test_a_range_digest_changes_only_with_its_events(scenario, tiny_memory, times, late):
    def digests(times):
        records = ndjson({"timestamp": at(time)} for time in times)
        timeline = schedule_of(scenario({"a.ndjson": records})).timeline
        edges = [START_NS + seconds * 10**9 for seconds in (0, 7, 14)]
        return [timeline.between(edge, edge + 7 * 10**9).digests() for edge in edges]

    before, after = digests(times), digests([late, *reversed(times)])
    assert [old != new for old, new in zip(before, after, strict=True)] == [
        late // 7 == number for number in range(3)
    ]


@with_fixtures
@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), max_size=60),
        min_size=1,
        max_size=3,
    )
)
def test_a_crowded_instant_keeps_its_order_and_ids_in_small_spans(scenario, monkeypatch, files):
    def outcome(span_events):
        monkeypatch.setattr(span_index, "SPAN_EVENTS", span_events)
        timeline = schedule_of(folder).timeline
        assert max(map(len, timeline.spans()), default=0) <= 2 * span_events
        backwards = [timeline.read(at, at + 1).event_ids()[0] for at in range(len(timeline))[::-9]]
        found = [timeline.position_at(START_NS + half * 5 * 10**8) for half in range(6)]
        return (
            [it | {"_emit_ts": ""} for it in replay(folder)],
            timeline.fingerprint,
            backwards,
            found,
        )

    monkeypatch.setattr(span_index, "_EVENTS_PER_RUN", 0)
    records = ([{"timestamp": at(time), "v": value} for time, value in file] for file in files)
    folder = scenario({f"a/{n}.ndjson": ndjson(it) for n, it in enumerate(records)})
    small = outcome(7)
    assert small == outcome(1000)
    assert len({event["_event_id"] for event in small[0]}) == sum(map(len, files))
