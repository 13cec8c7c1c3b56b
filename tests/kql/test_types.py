"""Column types hold every value of the whole stream."""

import json
from functools import reduce
from operator import or_

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead.api import BadInput, ReplayOptions, load, merge
from playhead.kql.kinds import kinds_in
from playhead.kql.names import column_names
from playhead.kql.tables import _type_for, tables_of

CONTROL = "_stream string, _scenario string, _event_id string, _emit_ts datetime"
RADAR = (
    "timestamp datetime, ts_epoch_ms long, track_id string, sensor_id string, lat real, lon real"
)
ECHO = "rcs_m2 real, classification string, confidence real, mmsi_hint long"
PROMISED = {
    "ais": "timestamp datetime, ts_epoch_ms long, mmsi long, imo long, name string, "
    "callsign string, ship_type int, loa_m real, beam_m real, lat real, lon real, sog_kn real, "
    "cog_deg real, heading_deg real, nav_status int, destination string, msg_class string, "
    "source_receiver string",
    "mac": "sessionStart datetime, messageCount long, onlineDurationSeconds long, "
    "sessionEnd datetime, processingTimestamp datetime, deviceId string, version string, "
    "macAddress string, averageSignalStrength real, deviceManufacturer string, "
    "ingestion_ts long, status string",
    "plane_radar": f"{RADAR}, sog_kn real, cog_deg real, {ECHO}, platform string",
    "drone_radar": f"{RADAR}, alt_m real, speed_mps real, heading_deg real, {ECHO}, "
    "platform string",
    "coastal_radar": f"{RADAR}, sog_kn real, cog_deg real, {ECHO}, range_nm real",
}


def types_of(scenario, **options):
    tables = tables_of(merge(load(ReplayOptions(scenario=scenario, **options))))
    return {table.stream: {it.name: it.type for it in table.columns} for table in tables}


@pytest.fixture
def stream(tmp_path):
    """The types of a stream whose records have these members, beside a time."""

    def types(members, name="events", **options):
        path = tmp_path / f"{name}.ndjson"
        lines = (f'{{"timestamp":"2025-01-01T00:00:00Z",{it}}}\n' for it in members)
        path.write_text("".join(lines), encoding="utf-8")
        return types_of(path, **options)[name]

    return types


@pytest.mark.parametrize(
    "scenario",
    ["01-ais-dark-near-cable", "02-ship-to-ship-rendezvous", "03-loitering-critical-infra"],
)
def test_the_bundled_streams_have_their_fixed_columns(scenario):
    for name, types in types_of(scenario).items():
        assert ", ".join(map(" ".join, types.items())) == f"{PROMISED[name]}, {CONTROL}"


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("1", "null", "long"),
        ("1", "1.5", "real"),
        ("1", "228930314431312345", "long"),
        ("1.5", "228930314431312345", "string"),
        ("1", str(2**64 + 1), "string"),
        ("1.5", "1e999", "string"),
        ("1", '"n/a"', "dynamic"),
        ("true", "false", "bool"),
        ("true", "0", "dynamic"),
        ("null", "null", "dynamic"),
        ("null", '"007"', "string"),
        ('""', '""', "string"),
        ('"a"', '{"b":[1]}', "dynamic"),
        ('"2025-03-18T05:30:00Z"', '"2025-03-18 07:30:00.25+02:00"', "datetime"),
        ('"2025-03-18"', '"2025-03-18T05:30:00"', "datetime"),
        ('""', '"2025-03-18T05:30:00Z"', "datetime"),
        ('"2025-03-18T05:30:00Z"', '"2025-02-30T05:30:00Z"', "string"),
        ('"2025-03-18T05:30:00Z"', '"unknown"', "string"),
    ],
)
def test_the_last_record_has_its_say(stream, usual, last, expected):
    assert stream([f'"x":{usual}'] * 20 + [f'"x":{last}'])["x"] == expected


def test_a_field_first_seen_in_a_late_batch_gets_its_column(stream):
    types = stream([f'"n":{n},"text":"{"x" * 100}"' for n in range(40_000)] + ['"n":0.5,"late":1'])
    assert (types["n"], types["late"]) == ("real", "long")


def test_times_without_a_zone_stay_text_unless_they_are_utc(stream):
    record = ['"local":"2025-03-18T05:30:00"']
    assert stream(record)["local"] == "datetime"
    types = stream(record, timezone="Europe/Helsinki")
    assert (types["local"], types["timestamp"]) == ("string", "datetime")


@pytest.mark.parametrize(
    ("value", "zone", "expected"),
    [
        ('{"at":"2025-03-18T05:30:00"}', "Europe/Helsinki", "string"),
        ('["2025-03-18 05:30"]', "Europe/Helsinki", "string"),
        ('{"at":"2025-03-18T05:30:00"}', "UTC", "dynamic"),
        ('{"at":"2025-03-18T05:30:00+02:00"}', "Europe/Helsinki", "dynamic"),
        ('{"zip":"00100"}', "UTC", "string"),
        ('"1.10"', "UTC", "string"),
        (f'{{"id":{2**64 + 1}}}', "UTC", "string"),
        (f'{{"007":"7","ns":{2**62}}}', "UTC", "dynamic"),
    ],
)
def test_what_dynamic_would_change_is_kept_as_text(stream, value, zone, expected):
    types = stream(['"x":[1],"y":[1]'] * 20 + [f'"x":{value},"y":{{}}'], timezone=zone)
    assert (types["x"], types["y"]) == (expected, "dynamic")


def test_a_stream_that_only_shares_a_name_loses_nothing(stream):
    types = stream(['"mmsi":"007","ship_type":3000000000,"nav_status":1,"draught":7.5'], "ais")
    assert list(types.items())[:-4] == [
        *(("timestamp", "datetime"), ("mmsi", "string"), ("ship_type", "long")),
        *(("nav_status", "int"), ("draught", "real")),
    ]


def test_a_replay_of_a_replay_has_each_control_column_once(stream):
    assert list(stream(['"_emit_ts":5,"_stream":"old"'])) == [
        *("timestamp", "_stream", "_scenario", "_event_id", "_emit_ts")
    ]


def test_messages_that_are_no_objects_go_to_the_payload_column(tmp_path):
    for name, content in {"a/1.xml": "<a/>", "b/1.json": "[1]", "b/2.json": "{}"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert [types["_payload"] for types in types_of(tmp_path).values()] == ["string", "dynamic"]


def test_more_fields_than_a_table_takes_are_refused():
    with pytest.raises(BadInput, match="wide: has more than 10,000 fields"):
        kinds_in((b'{"f%d":1}' % number for number in range(20_000)), "wide")


VALUES = st.one_of(
    st.sampled_from([None, True, 1, 2**31, 2**53 + 1, 2**63, 0.5, [], {}, "", "a", "\ud800"]),
    st.sampled_from(["2025-03-18", "2025-03-18T05:30:00", "2025-03-18T05:30:00Z"]),
)
FIELDS = st.sampled_from(["a", "b", 'c"', "ä"])


@given(st.lists(st.dictionaries(FIELDS, VALUES), max_size=8))
def test_the_quick_check_passes_over_nothing_that_changes_a_type(records):
    lines = [json.dumps(record).encode() for record in records]
    singly = [kinds_in([line], "s") for line in lines]
    expected = {
        field: _type_for(reduce(or_, (it[field] for it in singly if field in it)))
        for record in records
        for field in record
    }
    assert {field: _type_for(kind) for field, kind in kinds_in(lines, "s").items()} == expected


@given(st.sets(st.text("a_/ é;", max_size=4), max_size=30))
def test_columns_never_collide(fields):
    names = column_names(sorted(fields))
    assert len(set(names.values())) == len(fields)
    assert all(name and set(name).isdisjoint("/;") and name[:2] != "__" for name in names.values())
