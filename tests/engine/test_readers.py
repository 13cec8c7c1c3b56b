"""One contract, for every format."""

import csv
import gzip
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.core.errors import BadInput
from playhead.core.text import iso_time
from tests.engine.support import at, ndjson, payload, replay, schedule_of, with_fixtures

PUBLIC = Path(__file__).parents[3] / "shared" / "data"


def delimited(records, separator):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), out := io.BytesIO(), row_group_size=2)
    return out.getvalue()


def topic_log(records):
    entries = [
        {"topic": "a", "offset": 0, "timestamp": it["timestamp"] or "?", "value": it}
        for it in records
    ]
    return json.dumps(entries, indent=1)


WRITERS = {
    "a.ndjson": ndjson,
    "a.JSONL": ndjson,
    "array/a.jsonl": json.dumps,
    "lines/a.json": ndjson,
    "array/a.json": lambda records: json.dumps(records, indent=2, ensure_ascii=False),
    "a.geojson": lambda records: json.dumps({"features": records, "type": "FeatureCollection"}),
    "log/a.json": topic_log,
    "a.csv": lambda records: delimited(records, ","),
    "a.tsv": lambda records: delimited(records, "\t"),
    "a.parquet": parquet,
    "a.ndjson.gz": lambda records: gzip.compress(ndjson(records).encode()),
    "a.csv.zst": lambda records: pa.compress(
        delimited(records, ";").encode(), "zstd", asbytes=True
    ),
}
RECORDS = [
    {
        "timestamp": at(2),
        "id": 228930314431312345,
        "code": "007",
        "speed": 1.5,
        "name": 'Å "x",\n\u2028',
    },
    {"timestamp": at(0), "id": None, "code": "12", "speed": None, "name": None},
    {"timestamp": at(1), "id": -1, "code": "007", "speed": 2.0, "name": "back\\slash\t<b>"},
]


@pytest.fixture(params=WRITERS)
def saved(request, scenario):
    name = request.param.rpartition("/")[2]
    return lambda records: scenario({name: WRITERS[request.param](records)})


def test_values_come_out_as_they_went_in_and_in_time_order(saved):
    events = replay(saved(RECORDS))
    expected = [RECORDS[1], RECORDS[2], RECORDS[0]]
    assert json.dumps([payload(event) for event in events]) == json.dumps(expected)
    assert {(event["_stream"], event["_scenario"]) for event in events} == {("a", "demo")}


def test_a_cached_run_gives_the_same_events(saved):
    folder = saved(RECORDS + RECORDS)
    first, second = ([event["_event_id"] for event in replay(folder)] for _ in range(2))
    assert first == second
    assert len(set(first)) == 6


def test_keys_are_text_and_null_where_absent(saved):
    batch = schedule_of(saved(RECORDS), key="id").read(0)
    assert batch.keys.to_pylist() == [None, b"-1", b"228930314431312345"]


def test_a_key_that_no_record_has_is_refused(saved):
    with pytest.raises(BadInput, match="--key: no record has"):
        replay(saved(RECORDS), key="idd")


def test_rows_can_be_filtered(saved):
    folder = saved(RECORDS)
    (folder / "scenario.yaml").write_text("streams: {a: {where: {code: 007, speed: [2, 3]}}}")
    assert [event["id"] for event in replay(folder)] == [-1]


def test_nan_and_infinity_become_null(saved):
    speeds = [float("nan"), float("-inf"), 0.5]
    events = replay(
        saved([{"timestamp": at(n), "speed": it, "note": "NaN x"} for n, it in enumerate(speeds)])
    )
    assert [(it["speed"], it["note"]) for it in events] == [
        (it, "NaN x") for it in (None, None, 0.5)
    ]


def test_a_record_without_time_stops_the_replay_or_is_kept_aside(saved, tmp_path):
    folder = saved([RECORDS[1], {**RECORDS[2], "timestamp": None}, RECORDS[0]])
    with pytest.raises(BadInput, match=r"^a\.[\w.]+:[23]: "):
        replay(folder)
    for _ in ("read", "cached"):
        assert len(replay(folder, on_bad_record="skip")) == 2
        rejects = tmp_path / "demo.rejects.ndjson"
        assert json.loads(json.loads(rejects.read_text())["record"])["id"] == -1
        rejects.unlink()


def test_control_fields_in_the_source_are_replaced(saved):
    (event,) = replay(saved([{"_stream": "old", "timestamp": at(0), "_event_id": "x"}]))
    assert (event["_stream"], len(event["_event_id"])) == ("a", 32)


@settings(with_fixtures, max_examples=15)
@given(st.lists(st.text(max_size=12).map("x{}".format), min_size=1, max_size=5))
def test_any_text_stays_the_same(saved, texts):
    records = [{"timestamp": at(n), "text": text} for n, text in enumerate(texts)]
    assert [payload(event) for event in replay(saved(records))] == records


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public recordings are not here")
@pytest.mark.parametrize(
    ("name", "field", "count", "first", "last"),
    [
        (
            "ais_noaa_20230101.csv",
            "BaseDateTime",
            1000,
            "2023-01-11T00:00:00",
            "2023-01-11T23:59:01",
        ),
        ("bus_liverpool_route14.csv", "", 1533, "2026-01-26T15:55:12", "2026-01-26T18:19:36"),
        (
            "adsb_jet1090.jsonl.gz",
            "",
            71939,
            "2024-06-06T08:58:39.147975",
            "2024-06-06T11:17:05.249868",
        ),
        (
            "usgs_earthquakes.geojson",
            "properties.time",
            1707,
            "2018-01-31T01:49:59.650",
            "2018-02-07T01:26:13.840",
        ),
        (
            "topic-logs/simulation_entity_item.json",
            "",
            65,
            "2018-09-17T12:28:56.016",
            "2018-09-17T12:28:56.235",
        ),
        (
            "topic-logs/VBS3.json",
            "key.dateTimeSent",
            488,
            "2019-08-19T13:04:25.235",
            "2019-08-23T17:46:50.743",
        ),
    ],
)
def test_public_recordings(name, field, count, first, last):
    timeline = schedule_of(PUBLIC / name, time_field=field).timeline
    assert (iso_time(timeline.first), iso_time(timeline.last)) == (f"{first}Z", f"{last}Z")
    assert len(replay(PUBLIC / name, time_field=field)) == count
