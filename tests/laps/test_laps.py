"""A race's laps: their order, times, payloads and refusals."""

import json
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from playhead.api import BadInput, merge, pace, window
from playhead.core.options import validated
from playhead.laps import LapsOptions, load_laps
from playhead.laps.load import BUNDLED_RACES

SECOND = 10**9


def played(**options):
    """Each lap's payload, with the wall seconds after which it is due."""
    options = validated(LapsOptions, options)
    schedule = pace(window(merge(load_laps(options))))
    batch = schedule.read(0)
    assert len(batch) == schedule.end
    laps = map(json.loads, batch.tagged(b"").to_pylist())
    dues = batch.events["offset"] / schedule.speed
    return [lap | {"due": due} for lap, due in zip(laps, dues, strict=True)]


@pytest.fixture
def race(tmp_path):
    """Writes three laps, in which driver 44 is slower than a whole lap of driver 1."""

    def write(**changes):
        table = {
            "race_id": ["2023_5"] * 3,
            "DriverNumber": ["44", "1", "1"],
            "LapNumber": [1.0, 1.0, 2.0],
            "Time": pa.array([300 * SECOND, 100 * SECOND, 190 * SECOND], pa.duration("ns")),
            "LapTime": pa.array([298_342_400_000, None, 90 * SECOND], pa.duration("ns")),
            "Compound": ["SOFT", None, "HARD"],
            "TyreLife": [4.0, float("nan"), None],
        } | changes
        path = tmp_path / "laps.parquet"
        pq.write_table(pa.table({k: v for k, v in table.items() if v is not None}), path)
        return str(path)

    return write


def test_the_bundled_race_plays_by_lap_number_and_then_by_time():
    rows = [row for row in pq.read_table(BUNDLED_RACES).to_pylist() if row["race_id"] == "2024_1"]
    rows.sort(key=lambda row: (row["LapNumber"], row["Time"]))
    laps = played(race_id="2024_1", speed=900)
    assert [(lap["lap_number"], lap["driver_id"]) for lap in laps] == [
        (row["LapNumber"], row["DriverNumber"]) for row in rows
    ]
    assert [lap["due"] for lap in laps] == pytest.approx(
        [(row["LapNumber"] - 1) / 10 for row in rows]
    )
    assert [lap["lap_time"] for lap in laps] == [
        row["LapTime"] and row["LapTime"].total_seconds() for row in rows
    ]


def test_missing_values_are_null_and_times_have_three_decimals(race):
    laps = played(parquet_path=race())
    assert [(it["lap_time"], it["compound"], it["tyre_life"], it["due"]) for it in laps] == [
        (None, None, None, 0),
        (298.342, "SOFT", 4, 0),
        (90.0, "HARD", None, 9),
    ]


def test_recorded_timing_plays_each_lap_when_it_ended(race):
    laps = played(parquet_path=race(), timing="recorded", speed=1)
    assert [(lap["driver_id"], lap["due"]) for lap in laps] == [("1", 0), ("1", 90), ("44", 200)]


@pytest.mark.parametrize(
    "changes",
    [
        {"LapTime": [298_342_400_000, None, 90 * SECOND], "Time": [3, 1, 2]},
        {"LapTime": [298_342_400_000, -(2**63), 90 * SECOND]},
        {"LapTime": [298_342_400_000.0, float("nan"), 90e9]},
        {"LapTime": [timedelta(seconds=298.3424), None, timedelta(seconds=90)]},
        {"DriverNumber": [44, 1, 1], "LapNumber": [1, 1, 2]},
        {"DriverNumber": [44.0, 1.0, 1.0]},
        {"Compound": pa.array(["SOFT", None, "HARD"]).dictionary_encode()},
        {"race_id": pa.array(["2023_5"] * 3).dictionary_encode()},
    ],
)
def test_other_column_types_give_the_same_laps(race, changes):
    expected = [lap | {"_event_id": ""} for lap in played(parquet_path=race())]
    assert [lap | {"_event_id": ""} for lap in played(parquet_path=race(**changes))] == expected


def test_narrowing_keeps_ids_and_plays_the_first_chosen_lap_at_once():
    whole = {lap["_event_id"]: lap for lap in played(race_id="2024_1", timing="recorded")}
    some = played(race_id="2024_1", driver=["dax", "15"], lap=["3-4", "6"])
    assert len(whole) == 72
    assert {(lap["driver_id"], lap["lap_number"], lap["due"]) for lap in some} == {
        (driver, *lap) for driver in ("52", "15") for lap in ((3, 0), (4, 9), (6, 27))
    }
    assert all(whole[lap["_event_id"]] | {"due": lap["due"]} == lap for lap in some)


@pytest.mark.parametrize("timing", ["even", "recorded"])
def test_rows_with_equal_payloads_have_ids_of_their_own(race, timing):
    same = {"DriverNumber": "1", "LapNumber": 1, "LapTime": 5, "Compound": "SOFT", "TyreLife": 1}
    path = race(**{name: [value] * 3 for name, value in same.items()}, Time=[1, 2, 2])
    assert len({lap["_event_id"] for lap in played(parquet_path=path, timing=timing)}) == 3


def test_a_lap_without_an_end_is_last_of_its_number(race):
    laps = played(parquet_path=race(Time=[5, None, 9]))
    assert [lap["driver_id"] for lap in laps] == ["44", "1", "1"]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"LapTime": None, "race_id": None}, {}, "lacks the columns race_id, LapTime"),
        ({"race_id": ["2023_10", "2023_2", "2024_1"]}, {}, "holds: 2023_2, 2023_10, 2024_1"),
        ({}, {"race_id": "2023_6"}, "no race '2023_6' in laps.parquet. It holds: 2023_5"),
        ({}, {"driver": ["7"]}, "no driver '7' in this race. It has: 44, 1"),
        ({}, {"lap": ["3"]}, "no lap 3. The laps are 1 to 2"),
        ({}, {"lap": ["4-2"]}, "--lap: '4-2' is neither a lap"),
        ({}, {"speed": 0}, "--speed"),
        ({}, {"speed": "nan"}, "--speed"),
        ({}, {"parquet_path": "nowhere.parquet"}, "no file at nowhere.parquet"),
        ({}, {"parquet_path": __file__}, "is not readable Parquet"),
        ({"LapNumber": [1.0, None, 2.0]}, {}, "laps.parquet:2: this lap has no LapNumber"),
        ({"LapNumber": [1, 1, 10**15]}, {}, "laps.parquet:3: this lap is due more than a year"),
        ({"LapTime": [98.342, 1.0, 2.0]}, {}, "LapTime must hold durations or nanoseconds"),
        ({"Time": [1, 2, None]}, {"timing": "recorded"}, "laps.parquet:3: this lap has no Time"),
    ],
)
def test_bad_input_is_refused_with_its_cause(race, changes, options, message):
    with pytest.raises(BadInput, match=message):
        played(**{"parquet_path": race(**changes)} | options)


def test_a_dry_run_prints_each_lap_and_never_signs_in(playhead, race, identity, hub):
    path = race(Compound=["SOFT", None, "\x1b[2J\nHARD"])
    result = playhead(
        *("laps", "--parquet_path", path, "--race_id", "2023_5", "--speed", 900, "--dry_run"),
        *("--target", "eventhub", *hub.options),
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "Simulating 2023_5 at 900.0x [DRY RUN]   3 laps",
        "  Lap   1 | Driver 1 | time missing | compound missing | tyre life missing",
        "  Lap   1 | Driver 44 | 298.342s | SOFT | tyre life 4",
        "  Lap   2 | Driver 1 | 90.000s | \\x1b[2J\\nHARD | tyre life missing",
        "Complete   3 laps emitted",
    ]
    assert not identity.requests
    assert not hub.connections


def test_no_target_is_a_dry_run_of_the_bundled_race(playhead):
    result = playhead("laps", "--race-id", "2024_2", "--lap", "1-2", "--speed", 900)
    lines = result.stdout.splitlines()
    assert (lines[0], len(lines)) == ("Simulating 2024_2 at 900.0x [DRY RUN]   12 laps", 14)


def test_a_flag_of_a_target_that_is_not_named_is_refused(playhead):
    result = playhead("laps", "--race-id", "2024_1", "--output", "laps.ndjson")
    assert result.returncode == 2
    assert "--output: goes with --target file" in result.stderr


def test_laps_reach_a_hub_in_order_and_a_checkpoint_keeps_them_from_repeating(playhead, hub):
    command = ["laps", "--race_id", "2024_1", "--speed", 9000, "--checkpoint", "position.json"]
    results = [playhead(*command, "--target", "eventhub", *hub.options) for _ in range(2)]
    assert [(result.returncode, result.stdout) for result in results] == [(0, "")] * 2
    assert "Complete   72 laps emitted" in results[0].stderr
    assert "Nothing to send" in results[1].stderr
    arrived, expected = [event.json() for event in hub.events], played(race_id="2024_1")
    assert list(arrived[0]) == [
        *("driver_id", "race_id", "lap_number", "lap_time", "compound", "tyre_life"),
        *("ingested_at", "_stream", "_scenario", "_event_id", "_emit_ts"),
    ]
    assert all("2025" < lap["ingested_at"] <= lap["_emit_ts"] for lap in arrived)
    unstamped = {"ingested_at": None, "_emit_ts": "", "due": 0}
    assert [lap | unstamped for lap in arrived] == [lap | unstamped for lap in expected]
