"""What a night's backfill sends, as a recording grows and is tidied."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead import api
from playhead.core.errors import BadInput, manifest_line
from tests.engine.backfills import Nights
from tests.engine.support import Memory, at, ndjson, replay_lines, target_of, with_fixtures, write

DAY = 86_400
RELEASED = Path(__file__).parents[1] / "stored" / "daily-v1"


def of_days(*days, hours=(0, 1), **fields):
    """Day d has the events d0, d1 and so on. Day 0 is a Tuesday."""
    return ndjson(
        {"timestamp": at(day * DAY + hour * 3600), "n": day * 10 + n, **fields}
        for day in days
        for n, hour in enumerate(hours)
    )


def unstamped(lines):
    return sorted(re.sub(rb',"_emit_ts":"[^"]*"', b"", line) for line in lines)


@pytest.fixture
def night():
    return Nights()


cells = st.sampled_from(
    [
        ["00100", "33100", ""],
        ["1.9.2", "1.10"],
        ["FI", "NA"],
        ["2.500", "1.234,5", "7"],
        ["true", "1", "NA"],
        ["12.5", "3", "N/A"],
    ]
)


@st.composite
def recordings(draw):
    files, column = {}, draw(cells)
    for stream in draw(st.sets(st.sampled_from(["csv", "ndjson", "parquet"]), min_size=1)):
        for part in range(draw(st.integers(1, 3))):
            hours = draw(st.lists(st.integers(0, 24 * 16), min_size=1, max_size=5))
            rows = [
                {"timestamp": at(it * 3600), "v": draw(st.sampled_from(column))} for it in hours
            ]
            out = io.StringIO() if stream == "csv" else io.BytesIO()
            if stream == "csv":
                writer = csv.DictWriter(out, ["timestamp", "v"], delimiter=";")
                writer.writeheader()
                writer.writerows(rows)
            elif stream == "parquet":
                pq.write_table(pa.Table.from_pylist(rows), out)
            files[f"{stream}/part{part}.{stream}"] = out.getvalue() or ndjson(rows)
    return files


slicings = st.fixed_dictionaries(
    {
        "slice_length": st.sampled_from(["5h", "1d", "2d", "7d"]),
        "slice_timezone": st.sampled_from(["UTC", "Europe/Helsinki"]),
        "end": st.integers(0, 24 * 17).map(lambda hours: at(hours * 3600)),
    }
)


@settings(with_fixtures, max_examples=40)
@given(recordings(), st.lists(slicings, max_size=3))
def test_a_backfill_in_any_slices_delivers_the_bytes_and_ids_of_one_replay(scenario, files, nights):
    folder, night = scenario(files), Nights()
    sent = [line for options in [*nights, {}] for line in night.lines(folder, **options)]
    assert unstamped(sent) == unstamped(replay_lines(folder))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["00100", "1.9.2", "FI"], ["33100", "1.10", "NA"]),
        (["1.234,5", "x", "007"], ["2.500", "true", "8"]),
    ],
)
def test_a_later_day_is_spelled_as_the_whole_stream_is(scenario, night, first, second):
    def day(number, row):
        return {
            f"d-2025-03-{18 + number}.csv": f"timestamp;a;b;c\n{at(number * DAY)};{';'.join(row)}"
        }

    folder = scenario(day(0, first) | day(1, second))
    whole = replay_lines(folder)
    sent = night.lines(folder, end=at(DAY / 2))
    (folder / "d-2025-03-18.csv").unlink()  # the day with the cells that decided
    assert unstamped(sent + night.lines(folder)) == unstamped(whole)


@pytest.mark.parametrize(("held", "cell"), [("12.5", "ERR"), ("true", "maybe")])
def test_a_new_cell_that_would_respell_a_column_stops_the_backfill(scenario, night, held, cell):
    folder = scenario({"m/1.csv": f"timestamp,kwh\n{at(0)},{held}\n"})
    assert night(folder, "kwh") == [json.loads(held)]
    write(folder, {"m/2.csv": f"timestamp,kwh\n{at(DAY)},{held}\n{at(DAY + 1)},{cell}\n"})
    with pytest.raises(BadInput, match=f"m/2.csv:3: .*{cell}") as refusal:
        night(folder)
    write(folder, {"scenario.yaml": manifest_line(refusal.value.hints[0])})
    with pytest.raises(BadInput, match=r"m/2\.csv:3"):
        night(folder)
    assert night(folder, "kwh", on_bad_record="skip") == [json.loads(held)]


@pytest.mark.parametrize(
    ("name", "whole", "torn"),
    [
        ("a.ndjson", of_days(0), of_days(1)),
        ("a.csv", f"timestamp,n\n{at(0)},0\n{at(1)},1\n", f"{at(DAY)},10\n{at(DAY + 1)},11\n"),
    ],
)
def test_an_unfinished_last_line_is_left_for_the_next_night(scenario, night, name, whole, torn):
    folder = scenario({name: whole + torn[:14]})
    assert (night(folder), night.loaded.unfinished) == ([0, 1], [name])
    write(folder, {name: whole + torn})
    assert (night(folder), night.loaded.unfinished) == ([10, 11], [])


@pytest.mark.parametrize("slicing", [{"slice_length": "7d"}, {"slice_timezone": "Asia/Tokyo"}])
def test_deleting_old_files_sends_nothing(scenario, night, slicing):
    files = {f"a/{day}.ndjson": of_days(day, hours=(0, 16)) for day in range(6)}
    folder = scenario(files)
    assert len(night(folder, **slicing)) == 12
    for name in list(files)[:-1]:
        (folder / name).unlink()
        assert night(folder, **slicing) == []


def test_trimming_old_days_from_one_file_sends_nothing(scenario, night):
    folder = scenario({"a.ndjson": of_days(0, 1, 2)})
    night(folder, slice_length="7d")
    assert night(write(folder, {"a.ndjson": of_days(1, 2)}), slice_length="7d") == []


@pytest.mark.parametrize(
    "after",
    [
        {"renamed.ndjson": of_days(0, 1), "b.ndjson": of_days(0, x=1)},
        {"early.ndjson": of_days(0), "late.ndjson": of_days(1), "b.ndjson": of_days(0, x=1)},
        {"joined.ndjson": of_days(0, 1) + of_days(0, x=1)},
        {
            "even.ndjson": "".join(of_days(0, 1).splitlines(True)[::2]),
            "odd.ndjson": "".join(of_days(0, 1).splitlines(True)[1::2]),
            "c.ndjson": of_days(0, x=1),
        },
    ],
)
def test_the_same_events_under_other_stream_names_are_delivered_already(scenario, night, after):
    assert len(night(scenario({"a.ndjson": of_days(0, 1), "b.ndjson": of_days(0, x=1)}))) == 6
    assert night(scenario(after)) == []
    assert night(scenario(after | {"new.ndjson": of_days(1, y=1)}), "_stream") == ["new"] * 2


def test_a_copy_beside_its_original_is_a_new_stream(scenario, night):
    night(scenario({"a.ndjson": of_days(0)}))
    assert night(scenario({"a.ndjson": of_days(0), "b.ndjson": of_days(0)}), "_stream") == ["b"] * 2


def test_a_stream_that_was_recorded_twice_stands_for_one_copy_of_it(scenario, night):
    for force in (False, True):
        night(scenario({"a.ndjson": of_days(0)}), force=force)
    assert night(scenario({"b.ndjson": of_days(0), "c.ndjson": of_days(0)})) == [0, 1]


@pytest.mark.parametrize(
    "shape",
    [
        {"copies": 3, "vary": ["d"]},
        {"copies": 2, "late": "40%:30h", "duplicate": "30%"},
        {"mask": ["k"], "where": ["n>3"], "set": ["e=1"], "drop": ["d"], "rename_stream": ["a=z"]},
    ],
)
def test_a_shaped_backfill_delivers_the_bytes_and_ids_of_one_replay(
    scenario, night, shape, monkeypatch
):
    monkeypatch.setenv("PLAYHEAD_MASK_KEY", "k" * 32)
    rows = [{"timestamp": at(n // 2 * 9000), "n": n, "k": f"k{n % 5}", "d": n} for n in range(80)]
    folder = scenario({"a.ndjson": ndjson(rows[::2] + rows[:9]), "b.ndjson": ndjson(rows[1:40:2])})
    sent = night.lines(folder, key="k", end=at(1.5 * DAY), **shape)
    sent += night.lines(folder, key="k", slice_length="5h", **shape)
    assert unstamped(sent) == unstamped(replay_lines(folder, key="k", **shape))


@pytest.mark.parametrize("shape", [{"copies": 2}, {"rename_stream": ["x=y"]}])
def test_a_shape_that_no_slice_could_have_is_refused_by_the_plan(scenario, night, shape):
    with pytest.raises(BadInput) as refusal:
        night.plan(scenario({"a.ndjson": of_days(0)}), **shape)
    assert refusal.value.option in shape


def test_a_compacted_delta_table_sends_nothing(tmp_path, night):
    from deltalake import DeltaTable, write_deltalake

    folder = tmp_path / "lake"
    for n in range(6):
        rows = pa.table({"timestamp": [at(n * DAY / 3)], "n": [n]})
        write_deltalake(folder / "readings", rows, mode="append")
    assert night(folder) == list(range(6))
    DeltaTable(folder / "readings").optimize.compact()
    assert night(folder) == []


@pytest.mark.parametrize(
    "shape", [{"set": ["env=test"]}, {"rename_stream": ["a=b"]}, {"duplicate": "100%"}]
)
def test_a_change_of_shape_is_noticed(scenario, night, shape):
    folder = scenario({"a.ndjson": of_days(0)})
    night(folder)
    assert set(night(folder, **shape)) == {0, 1}
    assert night(folder, **shape) == []


def test_each_slice_is_delivered_changed_missing_or_empty(scenario, night):
    night(scenario({"a.ndjson": of_days(0, 1)}))
    later = scenario({"a.ndjson": of_days(0, 1, 3) + of_days(1, x=1)})
    standings = night.plan(later, end="2025-03-22").standings()
    assert [(it.state, it.events, it.acknowledged > 0) for it in standings] == [
        ("delivered", 2, True),
        ("changed", 4, True),
        ("empty", 0, False),
        ("missing", 2, False),
    ]
    states = [it.state for it in night.plan(later, end="2025-03-20", verify=True).standings()]
    assert states == ["unverified", "changed"]


def test_a_table_of_a_thousand_columns_fits_the_variables(scenario, night):
    names = ",".join(f'"column ""{n}"" é"' for n in range(1000))
    folder = scenario({"a.csv": f"timestamp,n,{names}\n{at(0)},0{',1.5' * 1000}\n"})
    assert (night(folder), night(folder)) == ([0], [])
    assert len(night.ledger.pinned(False)["a"].columns) > 1000


@pytest.mark.parametrize("length", ["1d", "7d"])
def test_a_record_of_version_1_has_nothing_sent_again(tmp_path, length):
    folder = shutil.copytree(RELEASED / "harbour", tmp_path / "harbour")
    night = Nights(json.loads((RELEASED / f"record-{length}.json").read_bytes()))
    before = dict(night.variables)
    assert night(folder, slice_length=length) == []
    for file in folder.glob("*-18.*"):
        file.unlink()
    write(folder, {"ais-2025-03-21.ndjson": of_days(3)})
    assert night(folder, slice_length=length) == [30, 31]
    assert night.variables.items() >= before.items()


def test_a_checkpoint_of_version_1_resumes_over_the_rule_for_daily_files(tmp_path):
    store = api.CheckpointFile(shutil.copy(RELEASED / "checkpoint.json", tmp_path))
    sink, options = Memory(), api.ReplayOptions(scenario=str(RELEASED / "harbour"), key="n")
    api.replay(options, target_of(sink), store=store)
    ids = (RELEASED / "event-ids.txt").read_text().split()
    assert [it["_event_id"] for it in sink.events] == ids[7:]
    assert api.replay(options, target_of(sink), store=store).outcome == "already finished"
