"""Which files make which stream. Each is played, plainly no data, ignored, or refused."""

import gzip
import json
import os
import re
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from playhead import api
from playhead.core.errors import BadInput, PlayheadError, manifest_line, worded
from playhead.read.names import FileName
from playhead.read.outputs import refuse_outputs_in_scenario
from tests.engine.support import at, ndjson, payload, replay, schedule_of, timed, times_of, write

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it has no named pipes")


def counts(folder, **options):
    return schedule_of(folder, **options).timeline.counts()


def loaded(folder, **options):
    return api.load(api.ReplayOptions(scenario=str(folder), **options))


def refusal(folder, match, **options):
    with pytest.raises(BadInput, match=match) as raised:
        replay(folder, **options)
    return raised.value


def following(hint, folder):
    """The options with which a hint is followed. One for scenario.yaml is written there."""
    if hint.in_manifest:
        write(folder, {"scenario.yaml": manifest_line(hint)})
        return {}
    return {hint.name: [hint.value] if hint.name == "stream" else hint.value}


def array(*seconds):
    return json.dumps([{"timestamp": at(it)} for it in seconds])


def parquet(*seconds):
    pq.write_table(pa.table({"timestamp": list(map(at, seconds))}), out := pa.BufferOutputStream())
    return bytes(out.getvalue())


@pytest.mark.parametrize(
    ("stream", "names"),
    [
        ("ais", "ais-2025-03-18.csv ais-part2.csv ais.ndjson.1 ais_20250318.csv ais20250318.csv"),
        (
            "ais",
            "2025-03-18_ais.csv ais-2025-03.csv ais.2025-03-18T05-30-00Z.csv ais_18.03.2025.csv",
        ),
        ("ais", "ais-2025-03-18-2.csv ais-00001-of-00010.csv ais.Part-3.csv ais_2025031805.csv"),
        ("ais", "ais.json.2.gz ais.json-20250318 ais.json.2025-03-18_05.gz ais.log.1 ais.1"),
        ("ais", "ais/x.csv ais-2025-03-18/part-0.csv 2025-03-18/ais.csv 2025/03/18/ais.csv"),
        ("ais-raw", "ais-2025-03-18-raw.csv ais-raw.csv"),
        (
            "id",
            "2025-03-18.parquet part1.csv part-00000-ab.c000.json day=1/x.csv 2025/03/18/05.csv",
        ),
        (
            "id",
            "2025/03/18/05/feed-1-2025-03-18-05-30-00-aaaa 2025/03/18/12_Trail_20250318T0530Z.gz",
        ),
        *(
            (it, f"{it}.csv")
            for it in ["radar1", "radar-2", "ship-201103111", "rampart2", "2024_1"]
        ),
    ],
)
def test_names_that_differ_only_in_a_date_a_part_or_a_rotation_are_one_stream(stream, names):
    assert {it: FileName.of(it).stream("id") for it in names.split()} == dict.fromkeys(
        names.split(), stream
    )


@seed(11)
@given(
    st.from_regex(r"[a-o]{1,6}(_[a-o]{1,4})?[0-9]?", fullmatch=True),
    st.datetimes(),
    st.sampled_from(["-%Y-%m-%d.csv", "_%Y%m%d_%H%M%S.csv", ".csv.%Y-%m-%d.gz", ".csv-%Y%m%d%H"]),
)
def test_no_date_changes_a_stream_s_name(stream, moment, pattern):
    name = FileName.of(stream + moment.replace(year=1972 + moment.year % 30 * 4).strftime(pattern))
    assert (name.stream("id"), name.extension) == (stream, ".csv")


def test_daily_files_are_one_stream(scenario):
    folder = scenario({f"daily/2026-12-0{day}.parquet": parquet(day) for day in (1, 2)})
    assert counts(folder) == counts(folder / "daily") == {"daily": 2}


def test_a_dated_file_keeps_the_ids_and_on_request_the_name_that_it_had(scenario):
    folder = scenario({"ais-2025-03-18.ndjson": timed(0), "ais-2025-03-19.ndjson": timed(1)})
    events = replay(folder)
    assert [it["_stream"] for it in events] == ["ais", "ais"]
    # As release 0.1 sent them.
    assert [it["_event_id"] for it in events] == [
        "b798da695033ebd6060153ca9eb32a30",
        "7b4544a670ad6a9157992c9e7a93b32a",
    ]
    assert counts(folder, stream=["ais-2025-03-19"]) == {"ais-2025-03-19": 1}
    write(folder, {"scenario.yaml": "streams: {ais-2025-03-18: {key: n}}"})
    assert counts(folder) == {"ais": 1, "ais-2025-03-18": 1}
    assert [it["_event_id"] for it in replay(folder)] == [it["_event_id"] for it in events]


def test_rotated_logs_are_played_with_the_live_one(scenario):
    older = ["eve.json.1", "eve.json-20250317", "eve.3.json"]
    files = {name: timed(n, n + 10) for n, name in enumerate(["eve.json", *older])}
    folder = scenario(files | {"eve.json.2.gz": gzip.compress(timed(20).encode())})
    assert counts(folder) == {"eve": 9}


def test_a_rotation_changes_no_id(scenario):
    live, rotated = ({name: timed(0, 1)} for name in ("eve.json", "eve.json.1"))
    assert [it["_event_id"] for it in replay(scenario(live))] == [
        it["_event_id"] for it in replay(scenario(rotated))
    ]


@pytest.mark.parametrize("name", ["conn.log", "feed", "conn.log.1", "dump.txt"])
def test_json_under_a_plain_name_is_played(scenario, name):
    assert len(replay(scenario({"a.ndjson": timed(0), name: timed(1, 2)}))) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("meter.txt", f"timestamp;kw\n{at(1)};1\n"),
        ("meter", f"timestamp,kw\n{at(1)},1\n"),
        ("a.ndjson.bak", timed(1)),
        ("it's [new].dat", parquet(1)),
        ("t/3000_C.kml", "<kml/>"),
    ],
)
def test_an_unknown_file_is_refused_and_both_ways_on_work(scenario, name, content):
    folder = scenario({"a.ndjson": timed(0), "t/1_A.json": "{}", name: content})
    error = refusal(folder, "there is no reader")
    play, ignore = error.hints
    assert (error.place, play.name, ignore.name) == (name, "format", "ignore")
    assert len(replay(folder, **following(play, folder))) == 3
    assert len(replay(folder, **following(ignore, folder))) == 2
    assert loaded(folder).passed_over == {name: "ignored"}


def test_an_unknown_file_of_a_stream_that_is_left_out_stops_nothing(scenario):
    folder = scenario({"a.ndjson": timed(0), "b.xlsx": "x", "c.json.gz": "cut"})
    assert counts(folder, stream=["a"]) == counts(folder, exclude_stream=["b", "c"]) == {"a": 1}


def test_a_format_is_only_for_names_that_do_not_tell(scenario):
    folder = scenario({"a.ndjson": timed(0), "b.dat": f"timestamp\n{at(1)}\n"})
    assert counts(folder, format="TSV") == {"a": 1, "b": 1}
    assert counts(folder / "b.dat", format="csv") == {"b": 1}
    assert refusal(folder, "'excel' is none of .*csv", format="excel").option == "format"


def test_what_is_passed_over_is_told_with_the_reason(scenario):
    strays = [".git/a.json", "README", "a.png", "run.sh", "_SUCCESS", "old/a.csv", "b/c.tmp"]
    files = {"a.ndjson": timed(0), "scenario.yaml": "ignore: [old, '*.tmp']", "lock": ""}
    assert loaded(scenario(files | dict.fromkeys(strays, "junk"))).passed_over == {
        ".git/": "hidden",
        "README": "a document",
        "_SUCCESS": "a marker",
        "a.png": "a picture",
        "b/c.tmp": "ignored",
        "lock": "empty",
        "old/a.csv": "ignored",
        "run.sh": "a script",
    }


def test_data_outside_data_realtime_is_not_left_out_in_silence(scenario):
    folder = scenario({"data/realtime/a.ndjson": timed(0), "data/static/ports.csv": "x"})
    [note] = loaded(folder).notes
    assert "data/static/ports.csv" in worded(note)
    following(note[1], folder)
    assert loaded(folder).notes == []


@pytest.mark.parametrize(
    ("name", "copy"),
    [
        ("ais.ndjson.gz", gzip.compress(timed(0, 1, 2).encode(), mtime=0)),
        ("ais.ndjson.gz", gzip.compress(timed(0, 1).encode(), mtime=0)),
        ("ais.parquet", parquet(0, 1, 2)),
        ("ais (1).ndjson", timed(0, 1, 2)),
        ("ais - Copy.ndjson", timed(0, 1)),
    ],
)
def test_a_file_beside_its_copy_is_refused(scenario, name, copy):
    folder = scenario({"ais.ndjson": timed(0, 1, 2), name: copy})
    [hint] = refusal(folder, re.escape(f"{name}: holds the same records as ais.ndjson")).hints
    assert counts(folder, **following(hint, folder)) == {"ais": 3}


@pytest.mark.parametrize(
    ("first", "name", "rows"), [("", "ais.csv.gz", 1), (f"{at(1)}\n", "ais (1).csv.gz", 2)]
)
def test_the_same_header_makes_no_copy(scenario, first, name, rows):
    other = gzip.compress(f"timestamp\n{at(0)}\n".encode())
    assert counts(scenario({"a/ais.csv": f"timestamp\n{first}", f"a/{name}": other})) == {"a": rows}


def test_a_packed_file_with_other_records_is_played(scenario):
    files = {"ais.ndjson": timed(2), "ais.ndjson.gz": gzip.compress(timed(0, 1).encode())}
    assert counts(scenario(files)) == {"ais": 3}


@pytest.mark.parametrize(
    "files",
    [
        {"2025-03-18.json": array(0, 1), "2025-03-19.json": array(2)},
        {"monday.json": array(0, 1), "tuesday.json": timed(2), "wednesday.json": "[]"},
        {"1.json": timed(0, 1), "2.json": array(2)},
        {f"174227580{n}.json": timed(n) for n in range(3)},
        {f"2025/03/18/05/{n:02}.json": timed(n) for n in range(3)},
        {"a.ndjson": timed(0, 1), "b.json": timed(2)},
    ],
)
def test_files_of_records_in_a_folder_are_no_messages(scenario, files):
    folder = scenario({f"readings/{name}": content for name, content in files.items()})
    played = [(it["_stream"], it["timestamp"]) for it in replay(folder)]
    assert played == [("readings", at(n)) for n in range(3)]
    assert times_of(folder)[0] > 10**18


def test_a_stated_time_field_makes_messages_a_stream(scenario):
    folder = scenario({f"t/{n}_x.json": json.dumps({"seen": at(-n), "n": n}) for n in (1, 2)})
    assert [it["n"] for it in replay(folder)] == [1, 2]
    assert [it["n"] for it in replay(folder, time_field="seen")] == [2, 1]


def test_a_time_field_for_another_stream_leaves_messages_alone(scenario):
    files = {"t/1000_a.json": "{}", "t/2000_b.xml": "<b/>", "ais.csv": f"seen\n{at(0)}\n"}
    folder = scenario(files | {"scenario.yaml": "time_field: seen"})
    assert times_of(folder) == [0, 10**9, 2 * 10**9]
    refusal(folder, "timed by their file names", stream=["t"], time_field="seen")


def test_a_folder_that_reads_in_two_ways_is_refused(scenario):
    folder = scenario({"t/0000_Start.json": timed(5), "t/1000_Tracks.json": array(0, 1)})
    as_messages, as_records = refusal(folder, "named like one message").hints
    assert times_of(folder, **following(as_messages, folder)) == [0, 10**9]
    played = replay(folder, **following(as_records, folder))
    assert [it["timestamp"] for it in played] == [at(0), at(1), at(5)]


def test_any_file_is_a_message_on_request(scenario):
    folder = scenario({"t/deep/20_a.bin": b"\xff\0", "t/2025-03-18.txt": "hello"})
    batch = schedule_of(folder, read_as="messages").read(0)
    assert batch.raw().to_pylist() == [b"hello", b"\xff\0"]
    assert batch.events["time"].tolist() == [0, 20_000_000]


def test_a_topic_log_is_records_on_request(scenario):
    entry = {"topic": "t", "offset": 0, "timestamp": at(0), "value": 1}
    [event] = replay(scenario({"log.json": json.dumps([entry])}), read_as="records")
    assert (event["_stream"], payload(event)) == ("log", entry)


@pytest.mark.parametrize("second", [{"1000_Alert.xml": "<a/>"}, {"1000_Next.json": timed(9)}])
def test_a_folder_of_numbered_messages_is_one_topic(scenario, second):
    folder = scenario({"0000_Start.json": "{}", "Briefing.json": "{}", **second})
    assert (counts(folder), times_of(folder)) == ({"demo": 3}, [0, 0, 10**9])


def test_numbered_files_of_timed_records_stay_streams(scenario):
    folder = scenario({"001_ais.json": array(0, 1), "002_radar.json": timed(2)})
    assert counts(folder) == {"001_ais": 2, "002_radar": 1}


@pytest.mark.parametrize(
    "untimed",
    [{"log.json": '[{"topic": "t", "offset": 0, "value": 1}]'}, {"t/1_a.json": "not JSON"}],
)
def test_a_stream_that_is_left_out_changes_nothing(scenario, untimed):
    alone, beside = (scenario({"ais.ndjson": timed(0, 5)} | it) for it in ({}, untimed))
    for choice in ({"stream": ["ais"]}, {"exclude_stream": ["t"]}):
        assert times_of(beside, **choice) == times_of(alone)
        assert [it["n"] for it in replay(beside, start=at(1), **choice)] == [1]


@pytest.mark.parametrize(
    ("file", "stream", "part"),
    [
        ("ais.ndjson", "ais: {", "ais.ndjson"),
        ("ais-2025-03-18.ndjson", "ais: {", "ais-2025-03-18.ndjson"),
        ("data/realtime/ais.ndjson", "ais: {", "data/realtime/ais.ndjson"),
        ("raw/x.ndjson", "ferry: {files: raw/*, ", "raw/x.ndjson"),
        ("ais/monday.ndjson", "ais: {", "ais"),
    ],
)
def test_a_part_of_a_scenario_is_read_as_its_scenario_yaml_says(scenario, file, stream, part):
    records = ndjson({"seen": at(n), "n": n} for n in range(3))
    manifest = f"time_field: seen\nstreams: {{other: {{key: x}}, {stream}where: {{n: 1}}}}}}"
    folder = scenario({file: records, "scenario.yaml": manifest})
    assert [it["n"] for it in replay(folder / part)] == [1]


def test_new_names_of_scenario_yaml_and_of_the_options_add_up(scenario):
    files = {"a-2025-03-18.ndjson": timed(0), "b.ndjson": timed(1), "c.ndjson": timed(2)}
    folder = scenario(files | {"scenario.yaml": "rename_stream: {a: a-test, b: b-test}"})
    assert set(counts(folder, rename_stream=["b=x", "c=y"])) == {"a-test", "x", "y"}
    assert counts(folder, stream=["a"]) == counts(folder / "a-2025-03-18.ndjson") == {"a-test": 1}
    write(folder, {"scenario.yaml": "rename_stream: {aa: a-test}"})
    assert refusal(folder, "aa").option == "rename_stream"


@pytest.mark.parametrize("option", ["output", "checkpoint", "report"])
def test_no_output_may_lie_inside_the_scenario(scenario, option):
    folder = scenario({"a.ndjson": timed(0), "scenario.yaml": "ignore: out"})
    options = api.ReplayOptions(scenario=str(folder))
    with pytest.raises(BadInput, match="inside the scenario") as raised:
        refuse_outputs_in_scenario(options, {option: str(folder / "sub/../new.json")})
    [hint] = raised.value.hints
    assert hint.name == option
    for path in (hint.value, folder / "out/new.json", folder / "a.checkpoint.json"):
        refuse_outputs_in_scenario(options, {option: str(path)})


@pytest.mark.parametrize("name", ["out.ndjson", "out", "t/out.json"])
def test_stdout_may_not_go_into_the_scenario(scenario, name):
    folder = scenario({"a.ndjson": timed(0), name: "", "../beside.ndjson": ""})
    options = api.ReplayOptions(scenario=str(folder))
    with (folder / name).open("wb") as out, pytest.raises(BadInput, match=f"^{name}: the output"):
        refuse_outputs_in_scenario(options, {}, out.fileno())
    with (folder.parent / "beside.ndjson").open("wb") as out:
        refuse_outputs_in_scenario(options, {}, out.fileno())


@posix_only
@pytest.mark.parametrize("name", ["b.ndjson", "pipe", "t/2_b.json", "2000_b.json"])
def test_a_pipe_is_named_and_never_opened(scenario, name):
    folder = scenario({"t/1_a.json": "{}"})
    os.mkfifo(folder / name)
    assert refusal(folder, "a pipe").place == name
    assert refusal(folder / name, "is a pipe.*save them to a file").option == "scenario"


def test_a_data_file_in_the_scenarios_folder_is_a_scenario(tmp_path):
    write(tmp_path / "scenarios", {"ships.csv": f"timestamp\n{at(0)}\n"})
    assert counts("ships") == counts("ships.csv") == {"ships": 1}


def test_a_misspelt_name_gets_the_nearest_one(scenario):
    folder = scenario({"coastal_radar.ndjson": timed(0), "ais.ndjson": timed(0, 1)})
    [hint] = refusal(folder, "no stream", stream=["radr"]).hints
    assert counts(folder, **following(hint, folder)) == {"coastal_radar": 1}
    [hint] = refusal("dmeo", "there is no", scenarios_dir=str(folder.parent)).hints
    assert hint.value == "demo"
    [hint] = refusal(folder / "ais.json", "no folder or file").hints
    assert counts(hint.value) == {"ais": 2}
    assert refusal(folder, "no stream", stream=["weather"]).hints == []


def test_a_type_for_a_column_that_is_not_there_is_refused(scenario):
    files = {"a.csv": f"timestamp,kwh\n{at(0)},1\n", "scenario.yaml": "types: {kwhs: text}"}
    refusal(scenario(files), r"types: there is no CSV column 'kwhs'(?s:.*)Did you mean kwh\?")


@posix_only
def test_a_limit_on_open_files_is_not_blamed_on_a_file(scenario):
    folder = scenario({f"s{n}.csv": f"timestamp\n{at(n)}\n" for n in range(60)})
    limited = 'ulimit -n 40 && exec "$0" -m playhead replay --scenario "$1"'
    done = subprocess.run(["sh", "-c", limited, sys.executable, folder], capture_output=True)
    # With fewer files open at once it may even succeed, and then it has every event.
    assert (b"ulimit -n" in done.stderr) == (len(done.stdout.splitlines()) != 60)


def test_an_unusable_home_is_not_blamed_on_the_input(scenario, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYHEAD_CACHE_DIR", str(write(tmp_path, {"home": ""}) / "home/.cache"))
    with pytest.raises(PlayheadError, match=r"home.*PLAYHEAD_CACHE_DIR"):
        replay(scenario({"a.json": array(0), "t/1_a.json": "{}"}))


@posix_only
def test_a_link_to_a_file_that_is_played_is_refused(scenario):
    folder = scenario({"ais-2025-03-18.ndjson": timed(0)})
    (folder / "latest").symlink_to("ais-2025-03-18.ndjson")
    [hint] = refusal(folder, "latest: holds the same records").hints
    assert counts(folder, stream=["latest"]) == {"latest": 1}
    assert counts(folder, **following(hint, folder)) == {"ais": 1}


def test_one_hint_leaves_out_all_files_of_an_unknown_kind(scenario):
    folder = scenario({"a.ndjson": timed(0), "b.xlsx": "x", "old/c.xlsx": "x"})
    [hint] = refusal(folder, "no reader").hints
    assert counts(folder, **following(hint, folder)) == {"a": 1}


@posix_only
def test_a_loop_of_links_plays_each_file_once(scenario):
    folder = scenario({"a/b/c.ndjson": timed(0)})
    (folder / "a/b/up").symlink_to("..")
    (folder / "a/out").symlink_to(folder.parent)
    assert counts(folder) == {"a": 1}
