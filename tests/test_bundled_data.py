"""The bundled data, read with nothing but plain parsers: its shape, its physics and its stories."""

import json
import math
import subprocess
import sys
from collections import defaultdict
from datetime import datetime
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

ROOT = Path(__file__).parents[1]
BUNDLED = ROOT / "scenarios"
CABLE, RENDEZVOUS, LOITERING = MARITIME = (
    "01-ais-dark-near-cable",
    "02-ship-to-ship-rendezvous",
    "03-loitering-critical-infra",
)
STREAMS = [
    (scenario, path.stem)
    for scenario in MARITIME
    for path in sorted((BUNDLED / scenario).rglob("*.ndjson"))
]
TIME = "timestamp:datetime ts_epoch_ms:long"
RADAR = f"{TIME} track_id:string sensor_id:string lat:real lon:real"
ECHO = "rcs_m2:real classification:string confidence:real mmsi_hint:long"
COLUMNS = {
    "ais": f"""{TIME} mmsi:long imo:long name:string callsign:string ship_type:long loa_m:real
        beam_m:real lat:real lon:real sog_kn:real cog_deg:real heading_deg:real nav_status:long
        destination:string msg_class:string source_receiver:string""",
    "mac": """sessionStart:datetime messageCount:long onlineDurationSeconds:long sessionEnd:datetime
        processingTimestamp:datetime deviceId:string version:string macAddress:string
        averageSignalStrength:real deviceManufacturer:string ingestion_ts:long status:string""",
    "plane_radar": f"{RADAR} sog_kn:real cog_deg:real {ECHO} platform:string",
    "drone_radar": f"{RADAR} alt_m:real speed_mps:real heading_deg:real {ECHO} platform:string",
    "coastal_radar": f"{RADAR} sog_kn:real cog_deg:real {ECHO} range_nm:real",
}
TYPES = {"datetime": str, "string": str, "long": int, "real": float}


@cache
def lines(scenario, stream):
    path = BUNDLED / scenario / "data" / "realtime" / f"{stream}.ndjson"
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def events(scenario, stream, **where):
    return [e for e in lines(scenario, stream)[1:] if where.items() <= e.items()]


def grouped(records, field):
    groups = defaultdict(list)
    for record in records:
        groups[record[field]].append(record)
    return groups


def ships(scenario):
    return grouped([e for e in events(scenario, "ais") if e["msg_class"] != "AtoN"], "mmsi")


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def time_of(event):
    return seconds(event.get("timestamp") or event["processingTimestamp"])


def metres(a, b):
    east = (a["lon"] - b["lon"]) * math.cos(math.radians(a["lat"]))
    return math.hypot(a["lat"] - b["lat"], east) * 111_120


def position(track, event):
    times = [report["ts_epoch_ms"] for report in track]
    return {
        axis: np.interp(event["ts_epoch_ms"], times, [report[axis] for report in track])
        for axis in ("lat", "lon")
    }


def data_files(root):
    return {path.relative_to(root) for path in root.glob("[0-9]*/**/*") if path.is_file()}


def test_the_generator_reproduces_the_committed_data(tmp_path):
    command = [sys.executable, "-m", "tools.scenarios", "--output", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    assert data_files(tmp_path) == data_files(BUNDLED)
    for name in data_files(BUNDLED):
        read = pq.read_table if name.suffix == ".parquet" else Path.read_bytes
        same = read(tmp_path / name) == read(BUNDLED / name)
        assert same, f"{name} is out of date: run python -m tools.scenarios"


def test_the_scenarios_use_all_five_streams_and_give_each_a_key():
    assert {stream for _, stream in STREAMS} == set(COLUMNS)
    for scenario, stream in STREAMS:
        manifest = yaml.safe_load((BUNDLED / scenario / "scenario.yaml").read_bytes())
        assert all(event[manifest["streams"][stream]["key"]] for event in events(scenario, stream))


@pytest.mark.parametrize(("scenario", "stream"), STREAMS)
def test_a_stream_is_labelled_synthetic_and_has_its_columns(scenario, stream):
    meta, *records = lines(scenario, stream)
    assert next(iter(meta.items())) == ("__meta__", "synthetic")
    columns = dict(column.split(":") for column in COLUMNS[stream].split())
    assert {tuple(record) for record in records} == {tuple(columns)}
    for name, kind in columns.items():
        assert {type(r[name]) for r in records if r[name] is not None} == {TYPES[kind]}, name


@pytest.mark.parametrize(("scenario", "stream"), STREAMS)
def test_the_time_fields_of_an_event_agree(scenario, stream):
    for event in events(scenario, stream):
        if stream == "mac":
            start, end = seconds(event["sessionStart"]), seconds(event["sessionEnd"])
            assert end - start == event["onlineDurationSeconds"]
            assert end < time_of(event) < event["ingestion_ts"] / 1000 < time_of(event) + 1
        else:
            assert round(time_of(event) * 1000) == event["ts_epoch_ms"]


def test_the_first_scenario_opens_with_ais_at_half_past_five():
    firsts = [(min(map(time_of, events(*pair))), pair[1]) for pair in STREAMS if pair[0] == CABLE]
    assert min(firsts) == (seconds("2025-03-18T05:30:00Z"), "ais")


def test_no_identifier_can_be_a_real_one():
    reports = [track[0] for scenario in MARITIME for track in ships(scenario).values()]
    assert {report["mmsi"] // 10**6 for report in reports} == {299}
    for imo in (str(report["imo"]) for report in reports if report["imo"]):
        assert sum(int(imo[place]) * (7 - place) for place in range(6)) % 10 != int(imo[6])
    heard = events(CABLE, "mac") + events(LOITERING, "mac")
    assert {int(session["macAddress"][:2], 16) & 0b11 for session in heard} == {0b10}


@pytest.mark.parametrize("scenario", MARITIME)
def test_ships_move_as_they_report_and_turn_like_ships(scenario):
    for track in ships(scenario).values():
        for a, b in pairwise(track):
            elapsed = time_of(b) - time_of(a)
            if elapsed > 30:
                continue
            reported = (a["sog_kn"] + b["sog_kn"]) / 2 * 1852 / 3600 * elapsed
            assert metres(a, b) == pytest.approx(reported, abs=15)
            assert abs(b["sog_kn"] - a["sog_kn"]) / elapsed < 0.06
            turn = abs((b["heading_deg"] - a["heading_deg"] + 180) % 360 - 180)
            assert turn / elapsed < (0.7 if a["loa_m"] > 50 else 2)


@pytest.mark.parametrize(("scenario", "stream"), [s for s in STREAMS if "radar" in s[1]])
def test_a_radar_sees_a_ship_where_its_ais_puts_it(scenario, stream):
    tracks = ships(scenario)
    errors = [
        metres(echo, position(track, echo))
        for echo in events(scenario, stream)
        if (track := tracks.get(echo["mmsi_hint"]))
        and track[0]["ts_epoch_ms"] <= echo["ts_epoch_ms"] <= track[-1]["ts_epoch_ms"]
    ]
    assert max(errors) < (170 if stream == "drone_radar" else 80)


def test_one_ship_goes_dark_and_radar_sees_it_cross_the_cable_three_times():
    [(last, back)] = [
        (a, b)
        for track in ships(CABLE).values()
        for a, b in pairwise(track)
        if time_of(b) - time_of(a) > 60
    ]
    assert (last["mmsi"], time_of(back) - time_of(last)) == (299000101, 1800)
    dark = events(CABLE, "coastal_radar", mmsi_hint=None)
    assert {echo["track_id"] for echo in dark} == {"CR-101"}
    assert max(metres(dark[0], last), metres(dark[-1], back)) < 100
    marks = events(CABLE, "ais", msg_class="AtoN")
    cable = np.poly1d(np.polyfit([m["lat"] for m in marks], [m["lon"] for m in marks], 1))
    assert sum(a != b for a, b in pairwise(e["lon"] > cable(e["lat"]) for e in dark)) == 3
    strangers = events(CABLE, "mac", status="unknown")
    assert len(grouped(strangers, "macAddress")) == 3
    assert all(time_of(last) < time_of(session) < time_of(back) for session in strangers)


def test_two_ships_lie_alongside_and_no_others_come_close():
    tracks = ships(RENDEZVOUS)
    [(pair, close)] = [
        ((a, b), close)
        for a, b in combinations(tracks, 2)
        if (close := [e for e in tracks[a] if metres(e, position(tracks[b], e)) < 300])
    ]
    assert pair == (299000201, 299000202)
    other = tracks[pair[1]]
    gaps = [metres(report, position(other, report)) for report in close]
    alongside = [report for report, gap in zip(close, gaps, strict=True) if gap < 35]
    assert time_of(alongside[-1]) - time_of(alongside[0]) >= 540
    assert np.median([report["sog_kn"] for report in alongside]) < 1.5
    assert np.median(gaps) > (close[0]["beam_m"] + other[0]["beam_m"]) / 2
    assert min(metres(tracks[pair[0]][end], other[end]) for end in (0, -1)) > 2000


def test_drones_and_unknown_devices_appear_while_one_vessel_loiters():
    platform = events(LOITERING, "ais", msg_class="AtoN")[0]
    near = [e for track in ships(LOITERING).values() for e in track if metres(e, platform) < 950]
    assert {report["mmsi"] for report in near} == {299000301}
    arrives, leaves = time_of(near[0]), time_of(near[-1])
    assert leaves - arrives > 1800
    drones = grouped(events(LOITERING, "drone_radar"), "track_id")
    assert len(drones) == 2
    for flight in drones.values():
        assert flight[0]["mmsi_hint"] == flight[-1]["mmsi_hint"] == 299000301
        assert np.median([metres(echo, platform) for echo in flight]) < 400
    strangers = events(LOITERING, "mac", status="unknown")
    assert len(grouped(strangers, "macAddress")) == 4
    assert all(arrives < seconds(session["sessionStart"]) < leaves for session in strangers)


def test_the_exercise_has_timed_and_untimed_messages_of_each_kind_and_a_log():
    exercise = BUNDLED / "04-harbour-exercise"
    log_path = exercise / "unit_positions" / "topic_log.json"
    messages = set(exercise.glob("*/*")) - {log_path}
    for path in messages:
        parse = ElementTree.fromstring if path.suffix == ".xml" else json.loads
        assert len(parse(path.read_bytes()))
    assert {(path.suffix, path.name[0].isdigit()) for path in messages} == {
        (suffix, timed) for suffix in (".json", ".geojson", ".xml") for timed in (True, False)
    }
    log = json.loads(log_path.read_bytes())
    assert {tuple(entry) for entry in log} == {("topic", "key", "value", "partition", "offset")}
    assert log[-1]["key"]["dateTimeSent"] - log[0]["key"]["dateTimeSent"] == 59_500
    for route in grouped([entry["value"] for entry in log], "name").values():
        assert metres(route[0], route[-1]) > 100


def test_the_race_has_pit_stops_holes_and_laps_that_add_up():
    table = pq.read_table(BUNDLED / "05-synthetic-race" / "laps.parquet")
    for kind, names in {
        pa.duration("ns"): ["Time", "LapStartTime", "LapTime"],
        pa.timestamp("ns"): ["LapStartDate"],
        pa.float64(): ["LapNumber", "TyreLife", "Stint", "Position"],
        pa.string(): ["Driver", "DriverNumber", "Compound", "race_id"],
    }.items():
        assert {table[name].type for name in names} == {kind}
    assert table["LapStartDate"].null_count == 0
    races = grouped(table.to_pylist(), "race_id")
    assert {race: len(laps) for race, laps in races.items()} == {"2024_1": 72, "2024_2": 48}
    race = races["2024_1"]
    assert [lap["LapNumber"] for lap in race] == [*range(1, 13)] * 6
    for name in ("LapTime", "Compound", "TyreLife"):
        assert any(lap[name] is None for lap in race)
    assert all(lap["LapTime"] in (None, lap["Time"] - lap["LapStartTime"]) for lap in race)
    for laps in grouped(race, "Driver").values():
        assert all(a["Time"] == b["LapStartTime"] for a, b in pairwise(laps))
        assert [b["Stint"] for a, b in pairwise(laps) if a["PitInTime"] and b["PitOutTime"]] == [2]
