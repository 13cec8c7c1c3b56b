import itertools
import json
import random
import re
import time
from datetime import datetime

import numpy as np
import pytest

from playhead.core import columns
from playhead.core.errors import BadInput, worded
from playhead.shape.retime import begin_retiming
from playhead.shape.rewriter import Rewriter
from tests.engine.support import (
    START_NS,
    at,
    ndjson,
    payload,
    replay,
    replay_lines,
    schedule_of,
    timed,
)
from tests.shape.support import awkward_object, kcat, sent


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def vessel(*offsets):
    start_ms = START_NS // 10**6
    return ndjson({"timestamp": at(it), "ts_epoch_ms": start_ms + int(it * 1000)} for it in offsets)


@pytest.mark.parametrize("offsets", [(0, 7, 20), (0, 0.25, 0.75), (0,)])
def test_shift_starts_now_rises_across_passes_and_moves_fields_equally(scenario, offsets):
    before = time.time()
    events = replay(scenario({"a.ndjson": vessel(*offsets)}), retime="shift", passes=3)
    times = [seconds(event["timestamp"]) for event in events]
    assert before - 0.5 <= times[0] <= time.time() + 0.5
    assert [it - times[0] for it in times[: len(offsets)]] == pytest.approx(offsets)
    assert all(earlier < later for earlier, later in itertools.pairwise(times))
    assert [event["ts_epoch_ms"] for event in events] == [round(it * 1000) for it in times]


def test_wall_gives_each_event_its_due_time(scenario):
    events = replay(scenario({"a.ndjson": vessel(0.001, 10, 30)}), retime="wall", speed=100)
    times = [seconds(event["timestamp"]) for event in events]
    assert [it - times[0] for it in times] == pytest.approx([0, 0.1, 0.3], abs=0.002)
    assert all(0 <= seconds(it["_emit_ts"]) - seconds(it["timestamp"]) < 5 for it in events)
    assert [event["ts_epoch_ms"] for event in events] == [round(it * 1000) for it in times]


def test_listed_and_nested_fields_move_and_nothing_else_changes(scenario):
    record = (
        '{"p": {"time": 1742275800.50, "big": 18446744073709551617}, "ended": null,'
        ' "seen": "18 Mar 2025 05:29:00", "note": "\\"time\\": 1742275800",'
        ' "inner": {"seen": 1742275800}}'
    )
    manifest = "time_field: p.time\nretime_fields: [seen, ended]"
    (line,) = replay_lines(
        scenario({"a.ndjson": record, "scenario.yaml": manifest}), retime="shift"
    )
    moved = re.search(rb'"time": (\d+)\.50, "big": 18446744073709551617}.*?"seen": "([^"]+)"', line)
    seen = datetime.strptime(moved[2].decode() + "Z", "%d %b %Y %H:%M:%S%z")
    assert int(moved[1]) == pytest.approx(time.time(), abs=30)
    assert seen.timestamp() == int(moved[1]) - 60
    assert b'"\\"time\\": 1742275800"' in line
    assert b'{"seen": 1742275800}' in line


def test_a_csv_header_in_another_case_is_retimed(scenario):
    (event,) = replay(scenario({"a.csv": f"TIMESTAMP,v\n{at(0)},1\n"}), retime="shift")
    assert payload(event).keys() == {"TIMESTAMP", "v"}
    assert seconds(event["TIMESTAMP"]) == pytest.approx(time.time(), abs=30)


def test_messages_without_a_time_field_cannot_be_retimed(scenario):
    with pytest.raises(BadInput, match="byte for byte"):
        replay(scenario({"topic/1_a.json": "{}"}), retime="shift")


@pytest.mark.parametrize("mode", ["shift", "wall"])
def test_the_json_of_a_message_is_retimed_and_other_messages_stay(scenario, mode):
    message = '{{\n  "timestamp" : "{}"\n}}'.format
    files = {"t/0_a.json": message(at(0)), "t/5_b.xml": f"<t>{at(0)}</t>", "u/9_c.xml": "<c/>"}
    schedule = schedule_of(scenario(files), retime=mode)
    first, second, third = stamped(schedule, size=1)
    assert first.decode() == message(now := json.loads(first)["timestamp"])
    assert seconds(now) == pytest.approx(time.time(), abs=30)
    assert (second, third) == (files["t/5_b.xml"].encode(), b"<c/>")
    assert "no time field was found in u," in worded(schedule.notes[0])


def test_the_fields_of_a_recorded_message_keep_their_distance_to_the_brokers_time(scenario):
    dump = kcat(
        ("k", {"timestamp": at(-3600)}, {}), ("k", None, {}), ("k", {"timestamp": at(2)}, {})
    )
    early, tombstone, recent = sent(scenario({"dump.json": dump}), retime="shift")
    assert seconds(recent.record["timestamp"]) == pytest.approx(time.time(), abs=30)
    assert seconds(recent.record["timestamp"]) - seconds(early.record["timestamp"]) == 3602
    assert tombstone.payload is None


@pytest.mark.parametrize("mode", ["shift", "wall"])
@pytest.mark.parametrize("size", [1, 50])
def test_a_date_and_a_time_of_day_move_together(scenario, mode, size):
    rows = "".join(f"18.03.2025,23:59:{50 + n},1\n" for n in range(10))
    folder = scenario({"a.csv": "DATE,Time,kw\n" + rows})
    for line in stamped(schedule_of(folder, time_field="Date+Time", retime=mode), size):
        moment = datetime.strptime(
            "{DATE} {Time}Z".format_map(json.loads(line)), "%d.%m.%Y %H:%M:%S%z"
        )
        assert moment.timestamp() == pytest.approx(time.time(), abs=30)


def stamped(schedule, size, rewriter=None):
    """The payloads, handed over `size` at a time, with each due at its offset."""
    rewriter = rewriter or Rewriter(schedule, begin_retiming(schedule))
    batch = rewriter.read(0)
    batch.events["due"] = batch.events["offset"]
    parts = (rewriter.stamped(batch[n : n + size], 0.0) for n in range(0, len(batch), size))
    return [payload for part in parts for payload in part.payloads.to_pylist()]


@pytest.mark.parametrize("seed", range(5))
def test_wall_gives_the_same_bytes_in_batches_of_any_size(scenario, monkeypatch, seed):
    chance, first = random.Random(seed), '"timestamp":"{}","p":{{"seen":{}}}'.format
    lines = [awkward_object(chance, first=[first(at(n / 4), 1742275800 + n)]) for n in range(40)]
    folder = scenario({"a.ndjson": "\n".join(lines), "scenario.yaml": "retime_fields: [p.seen]"})
    schedule = schedule_of(folder, retime="wall", pace="realtime")
    monkeypatch.setattr(time, "time_ns", lambda: START_NS + 1000 * 10**9)
    expected = [
        line.replace(first(at(n / 4), 1742275800 + n), first(at(1000 + n / 4), 1742276800 + n))
        for n, line in enumerate(lines)
    ]
    for size in (1, 3, 17, 40):
        assert [it.decode() for it in stamped(schedule, size)] == expected


@pytest.mark.parametrize("size", [1, 20])
def test_a_column_that_is_named_in_two_letter_cases_moves_once(scenario, monkeypatch, size):
    rows = "".join(f"{at(n / 8)},{n}\n" for n in range(20)).replace(".000", "")
    files = {"a.csv": f"timestamp,n\n{rows}", "scenario.yaml": "retime_fields: [TIMESTAMP]"}
    schedule = schedule_of(scenario(files), retime="wall", pace="realtime")
    monkeypatch.setattr(time, "time_ns", lambda: START_NS + 1000 * 10**9 + 10**6)
    events = list(map(json.loads, stamped(schedule, size)))
    times = [datetime.fromisoformat(it["timestamp"]) for it in events]
    assert times == [datetime.fromisoformat(at(1000.001 + n / 8)) for n in range(20)]


def test_wall_shows_when_a_late_event_was_due(scenario, monkeypatch):
    folder = scenario({"a.ndjson": timed(*range(30))})
    schedule = schedule_of(folder, retime="wall", pace="realtime", late="50%:1m", duplicate="30%")
    monkeypatch.setattr(time, "time_ns", lambda: START_NS + 1000 * 10**9 + 1000)
    events = list(map(json.loads, stamped(schedule, size=1)))
    assert [it["timestamp"] for it in events] == [at(1000 + it["n"]) for it in events]
    assert events != sorted(events, key=lambda it: it["n"])


def test_what_wall_sent_can_be_compared_without_its_times(scenario):
    schedule = schedule_of(
        scenario({"a.ndjson": vessel(0, 1).replace("}", ',"v":1}')}), retime="wall"
    )
    rewriter, streams = Rewriter(schedule, begin_retiming(schedule)), np.zeros(2, int)
    first, second = stamped(schedule, 2, rewriter)
    found = rewriter.unstamped(columns.from_bytes([first, second.replace(b":1}", b":2}")]), streams)
    expected = rewriter.unstamped(rewriter.read(0).payloads, streams)
    assert [one == other for one, other in zip(found, expected, strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"speed": 10}, "up to 54 min ahead"),
        ({}, "up to 1 h ahead"),
        ({"pace": "realtime", "max_gap": "1m"}, "up to 58 min ahead"),
        ({"speed": 2, "loop": True}, "ever further ahead"),
        ({"pace": "realtime", "loop": True}, None),
        ({"pace": "realtime", "passes": 9}, None),
        ({"speed": 0.5}, None),
        ({"speed": 10, "retime": "wall"}, None),
    ],
)
def test_a_shift_that_runs_ahead_of_the_clock_is_said_and_wall_is_named(scenario, options, words):
    folder = scenario({"a.ndjson": timed(0, 1800, 3600)})
    notes = [worded(it) for it in schedule_of(folder, **{"retime": "shift"} | options).notes]
    assert [words in it and "--retime wall" in it for it in notes] == [True] * bool(words)


def test_a_loop_that_shifts_past_what_a_time_can_hold_stops(scenario):
    schedule = schedule_of(scenario({"a.ndjson": timed(0, 86400)}), retime="shift", loop=True)
    with pytest.raises(BadInput, match="past the year 2261"):
        Rewriter(schedule, begin_retiming(schedule)).read(10**6)


def test_each_stream_moves_its_own_fields_in_its_own_format(scenario):
    manifest = """
        streams:
          a: {time_field: x}
          b: {time_field: y, time_format: epoch_ms, retime_fields: [Y]}
    """
    files = {
        "a.ndjson": ndjson([{"x": at(0), "y": 5000}]),
        "b.csv": f"x,Y\n{at(0)},{START_NS // 10**6}\n",
    }
    a, b = replay(scenario(files | {"scenario.yaml": manifest}), retime="shift")
    assert (a["y"], b["x"]) == (5000, at(0))
    assert b["Y"] == seconds(a["x"]) * 1000 == pytest.approx(time.time() * 1000, abs=30_000)
