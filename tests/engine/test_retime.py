import itertools
import re
import time
from datetime import datetime

import pytest

from playhead.core.errors import BadInput
from tests.engine.support import START_NS, at, ndjson, payload, replay, replay_lines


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


def test_messages_are_never_rewritten(scenario):
    with pytest.raises(BadInput, match="byte for byte"):
        replay(scenario({"topic/1_a.json": "{}"}), retime="shift")
