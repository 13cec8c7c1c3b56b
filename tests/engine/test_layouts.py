import gzip
import json
from pathlib import Path

import pytest

from playhead import api
from playhead.core.errors import BadInput
from playhead.read.formats.messages import offset_and_label
from tests.engine.support import at, payload, replay, schedule_of, timed, times_of

STORED = Path(__file__).parents[1] / "stored"


def streams(folder, **options):
    return [event["_stream"] for event in replay(folder, **options)]


def test_data_realtime_is_the_whole_scenario_where_it_exists(scenario):
    files = {"data/realtime/ais.ndjson": timed(0), "data/static/ports.geojson": "{}", "x.csv": "a"}
    assert streams(scenario(files)) == ["ais"]


def test_stray_files_are_passed_over(scenario):
    strays = [
        ".DS_Store",
        "README.md",
        "_SUCCESS",
        "LICENSE.txt",
        "plot.png",
        "fetch.py",
        "._a.ndjson",
        "__MACOSX/a.json",
        "~$a.csv",
    ]
    assert streams(scenario({"a.ndjson": timed(0), **dict.fromkeys(strays, "\0junk")})) == ["a"]


@pytest.mark.parametrize("name", ["b.xlsx", "b.ndjson.bz2", "b.gz", "b/part.orc"])
def test_data_without_a_reader_is_never_passed_over(scenario, name):
    with pytest.raises(BadInput, match=f"{name}: there is no reader"):
        replay(scenario({"a.ndjson": timed(0), name: gzip.compress(b"x")}))


def test_a_broken_link_is_never_passed_over(scenario):
    folder = scenario({"a.ndjson": timed(0)})
    (folder / "b.ndjson").symlink_to(folder / "gone")
    with pytest.raises(BadInput, match=r"b\.ndjson: is a broken link"):
        replay(folder)


def test_streams_are_chosen_by_name_and_others_are_not_read(scenario):
    folder = scenario({"a.ndjson": timed(0), "b.ndjson": timed(0), "c.ndjson": "broken"})
    assert streams(folder, stream=["b", "a"]) == ["a", "b"]
    assert streams(folder, exclude_stream=["c", "a"]) == ["b"]
    with pytest.raises(BadInput, match=r"no stream 'd'\. The streams are: a, b, c"):
        replay(folder, stream=["d"])


def test_a_stated_folder_never_falls_back(scenario, tmp_path):
    folder = scenario({"a.ndjson": timed(0)})
    assert streams("demo", scenarios_dir=str(folder.parent)) == ["a"]
    with pytest.raises(BadInput, match="which holds: demo"):
        replay("01-ais-dark-near-cable", scenarios_dir=str(folder.parent))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("t/0001_Init_msg.json", (1, "Init msg")),
        ("t/hello.xml", (None, "hello")),
        ("t/250.json", (250, "")),
    ],
)
def test_a_file_name_gives_offset_and_label(name, expected):
    assert offset_and_label(name) == expected


def test_messages_play_by_offset_and_keep_their_bytes(scenario):
    files = {
        "t/b.json": "\ufeff{\r\n}",
        "t/a.json": "[1, NaN]",
        "t/20_x.xml": '<?xml version="1.0" encoding="ISO-8859-1"?><a>ä</a>'.encode("latin-1"),
        "t/100_x.geojson": '{"type": "FeatureCollection",\n "features": [], "_stream": "old"}',
    }
    folder = scenario(files)
    assert times_of(folder) == [0, 0, 20_000_000, 100_000_000]
    assert [payload(event) for event in replay(folder)] == [
        {"_payload": [1, None]},
        {},
        {"_payload": files["t/20_x.xml"].decode("latin-1")},
        {"type": "FeatureCollection", "features": []},
    ]
    order = ["t/a.json", "t/b.json", "t/20_x.xml", "t/100_x.geojson"]
    assert schedule_of(folder).read(0).raw().to_pylist() == [
        (folder / it).read_bytes() for it in order
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("2_b.json", '{"a":', "cut short"),
        ("2_b.xml", "<a><b></a>", "not well-formed"),
        ("2_b.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]><a>&e;</a>', "never resolved"),
        ("99999999999_b.json", "{}", "limit of a year"),
    ],
)
def test_a_bad_message_is_named_or_skipped(scenario, name, content, cause):
    folder = scenario({"t/1_a.json": "{}", f"t/{name}": content})
    with pytest.raises(BadInput, match=f"t/{name}: .*{cause}"):
        replay(folder)
    assert len(replay(folder, on_bad_record="skip")) == 1


def test_a_log_brings_its_topics_keys_and_times_into_a_session(scenario):
    log = [
        {"topic": "b", "partition": 0, "key": {"dateTimeSent": 1537187338000}, "value": {"v": 1.5}},
        {"topic": "a", "partition": 0, "key": "k", "timestamp": 1537187336000, "value": "text"},
        {"topic": "b", "partition": 0, "key": None, "value": None},
    ]
    folder = scenario({"any/where/log.json": json.dumps(log), "t/1000_x.json": "{}"})
    assert streams(folder) == ["a", "b", "t", "b"]
    assert times_of(folder) == [0, 0, 10**9, 2 * 10**9]
    batch = schedule_of(folder, exclude_stream=["t"]).read(0)
    assert batch.keys.to_pylist() == [b"k", None, b'{"dateTimeSent": 1537187338000}']
    assert batch.raw().to_pylist() == [b"text", b"", b'{"v": 1.5}']


def test_scenario_yaml_sets_each_stream_and_flags_override_it(scenario):
    manifest = """
        title: Ferries
        timezone: Europe/Helsinki
        streams:
          ferry: {files: "raw/**/f*.json", time_field: seen, where: {race: 2024_1}}
    """
    rows = '[{"seen": "2025-03-18 07:30:01", "race": "2024_1"}, {"race": "20241"}]'
    folder = scenario({"scenario.yaml": manifest, "raw/f1.json": rows, "a.ndjson": timed(2)})
    assert streams(folder) == ["ferry", "a"]
    assert streams(folder, timezone="UTC") == ["a", "ferry"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (
            "streams: {a: {time_feild: t}}",
            r"streams\.a\.time_feild: unknown key\. Did you mean time_field",
        ),
        ("timezone: Mars/Olympus", "timezone: 'Mars/Olympus' is no zone"),
        ("streams: {a: {key: [x]}}", r"streams\.a\.key: must be a valid string"),
        ("streams: {b: {key: x}}", "there is no stream 'b'"),
        ("streams: {a: {files: x*.csv}}", r"streams\.a\.files: no data file"),
        ("streams: {a: {key: x}}", r"streams\.a\.key: no record has"),
        ("version: 2", "version: this Playhead reads version 1"),
        ("key: a\nkey: b", ":2: key is given twice"),
        ("title: [", ":1: is not valid YAML"),
        ("- a", "must be a"),
        ("a: &a [*a]", "limit"),
    ],
)
def test_errors_in_scenario_yaml_name_the_key(scenario, manifest, message):
    with pytest.raises(BadInput, match=message):
        replay(scenario({"a.ndjson": timed(0), "scenario.yaml": manifest}))


def test_a_scenario_yaml_of_version_1_opens_whole():
    folder = STORED / "scenario-v1"
    loaded = api.load(api.ReplayOptions(scenario=str(folder)))
    assert loaded.title == "Every key of version 1"
    assert [(it.name, it.key, it.retime_fields) for it in loaded.streams] == [
        ("buoy", "id", ("seen",))
    ]
    assert [(it["id"], it["level"]) for it in replay(folder, start=at(1), end=at(2))] == [
        ("b1", 1.234)
    ]
