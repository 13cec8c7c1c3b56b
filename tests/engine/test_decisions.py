"""What is decided from a whole stream holds for a part of it, and on later days."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead import api, stages
from playhead.core.errors import BadInput, manifest_line
from playhead.core.text import iso_time
from playhead.read.decisions import Cell, Decisions
from playhead.read.formats.column_kinds import KINDS
from tests.engine.support import Memory, at, target_of, with_fixtures, write


def day(number, *cells, time=None):
    rows = "".join(f"{time or at(number * 86_400 + n)};{it}\n" for n, it in enumerate(cells))
    return {f"a/{number}.csv": f"timestamp;v\n{rows}"}


def load(folder, pinned=None, **options):
    """`pinned` takes the way through JSON that a backfill gives it."""
    stored = pinned and {"a": Decisions.restored(json.loads(json.dumps(pinned.stored())))}
    return stages.load(api.ReplayOptions(scenario=str(folder), **options), decisions=stored)


def decided(folder, pinned=None, **options):
    return load(folder, pinned, **options).decisions["a"]


def sent(loaded):
    api.send(stages.prepare(loaded), target_of(sink := Memory()))
    return [line.partition(b',"_emit_ts"')[0] for line in sink.lines]


def test_each_column_has_its_type_and_the_cell_that_decided(scenario):
    files = {
        "a/1.csv": f"timestamp;kw;zip;ok;none\n{at(0)};1;33100;TRUE;\n{at(1)};2,5;NA;false;\n",
        "a/2.csv": f"timestamp;zip\n{at(2)};1\n{at(3)};00100\n",
    }
    found = decided(scenario(files))
    assert {name: (it.type, it.cell) for name, it in found.columns.items()} == {
        "timestamp": ("text", Cell(at(0), 2, "a/1.csv")),
        "kw": ("number", Cell("2,5", 3, "a/1.csv")),
        "zip": ("text", Cell("00100", 3, "a/2.csv")),
        "ok": ("boolean", Cell("TRUE", 2, "a/1.csv")),
        "none": ("text", None),
    }
    assert found.decimal_mark == "comma"


def test_what_is_stored_holds_no_data_and_stays_readable(scenario):
    found = decided(scenario(day(0, "1,5", "NA", time="18.03.2025")))
    assert found.stored() == {
        "version": 1,
        "columns": {"timestamp": ["text", "text"], "v": ["number", "comma", "missing"]},
        "decimal_mark": "comma",
        "day_order": "day_first",
        "has_epoch_numbers": False,
    }
    with pytest.raises(BadInput, match="newer"):
        Decisions.restored({"version": 2})


CELLS = st.sampled_from([*(sample for _, sample in KINDS.values()), "", "00100", "1.10", "FI"])


@settings(with_fixtures, max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=2), min_size=2, max_size=3))
def test_a_file_on_its_own_reads_as_it_does_in_the_whole(scenario, days):
    files = {name: text for n, it in enumerate(days) for name, text in day(n, *it).items()}
    folder = scenario(files)
    try:
        whole = load(folder)
    except BadInput as error:
        assert error.hints[0].name == "decimal_mark"
        return
    parts = [load(scenario({name: text}), whole.decisions["a"]) for name, text in files.items()]
    assert [line for part in parts for line in sent(part)] == sent(whole)
    assert {json.dumps(it.decisions["a"].stored()) for it in (whole, *parts)} == {
        json.dumps(whole.decisions["a"].stored())
    }


@pytest.mark.parametrize(
    ("telling", "other", "time"),
    [("3/18/2025", "4/5/2025", "2025-04-05"), ("2025031899", "2025031806", "2034-03-03")],
)
def test_times_are_read_as_before_when_the_day_that_told_is_gone(scenario, telling, other, time):
    folder = scenario(day(0, 1, time=telling) | day(1, 1, time=other))
    pinned = decided(folder)
    (folder / "a/0.csv").unlink()
    with pytest.raises(BadInput):
        load(folder)
    assert iso_time(stages.prepare(load(folder, pinned)).timeline.first).startswith(time)


def test_a_date_of_the_other_order_is_refused_later_too(scenario):
    pinned = decided(scenario(day(0, 1, time="3/18/2025")))
    with pytest.raises(BadInput, match=r"a/1\.csv:2: '19/3/2025' has the day first, but the deliv"):
        load(scenario(day(1, 1, time="19/3/2025")), pinned)


@pytest.mark.parametrize(
    ("before", "cell"),
    [(["12.5"], "ERR"), (["1,5"], "2.5"), (["true"], "2"), (["NA"], "1"), (["2.500"], "1.234,5")],
)
def test_a_cell_that_would_respell_delivered_events_is_named(scenario, before, cell):
    folder = scenario(day(0, *before))
    delivered, pinned = sent(load(folder)), decided(folder)
    with pytest.raises(BadInput, match=rf"a/1\.csv:3: '{cell}' would change") as error:
        load(write(folder, day(1, "", cell)), pinned)
    for _ in range(2):  # the decimal mark, and then the type
        with (folder / "scenario.yaml").open("a") as manifest:
            print(manifest_line(error.value.hints[0]), file=manifest)
        if error.value.hints[0].name == "types":
            break
        with pytest.raises(BadInput, match=rf"a/1\.csv:3: '{cell}' would change") as error:
            load(folder, pinned)
    assert sent(load(folder, pinned, on_bad_record="skip"))[: len(before)] == delivered


def test_stated_numbers_keep_their_decimal_mark(scenario):
    folder = scenario(day(0, "1,5", "1,250") | {"scenario.yaml": "types: {v: number}"})
    pinned = decided(folder)
    with pytest.raises(BadInput, match=r"a/1\.csv:2: '2\.5' would change.*--decimal-mark comma"):
        load(write(folder, day(1, 2.5)), pinned)


def test_as_a_number_that_cell_is_a_bad_record(scenario):
    folder = scenario(day(0, 12.5) | day(1, "ERR") | {"scenario.yaml": "types: {v: number}"})
    with pytest.raises(BadInput, match=r"a/1\.csv:2: v: 'ERR' is no number"):
        load(folder, decided(scenario(day(0, 12.5))))


@pytest.mark.parametrize(("before", "cell"), [("1", "1,5"), ("", "2"), ("x", "1"), ("1", "NA")])
def test_a_cell_that_changes_no_delivered_event_is_taken(scenario, before, cell):
    folder = scenario(day(0, before))
    delivered, pinned = sent(load(folder)), decided(folder)
    later = sent(load(write(folder, day(1, cell)), pinned))
    assert (later[:1], later) == (delivered, sent(load(folder)))


def test_no_cell_of_a_masked_column_is_kept(scenario, monkeypatch):
    monkeypatch.setenv("PLAYHEAD_MASK_KEY", "k" * 32)
    found = decided(scenario(day(0, "Ada")), mask=["V"])
    assert found.columns["v"].cell == Cell("a masked value", 2, "a/0.csv")


def test_a_record_that_the_filter_removes_does_not_tell_the_day_order(scenario):
    files = day(0, "1,5", time="3/18/2025") | day(1, "2,5", time="19/3/2025")
    assert decided(scenario(files), where=["v>2"]).day_order == "day_first"


@pytest.mark.parametrize(("beside", "cell"), [("1.9.2", "1.10"), ("1,500", "2,250")])
def test_text_in_the_column_that_told_the_decimal_mark_is_named(scenario, beside, cell):
    top = "timestamp;other;kwh\n"
    folder = scenario({"a/0.csv": f"{top}{at(0)};{beside};1.234,5\n{at(1)};{cell};2.500\n"})
    pinned = decided(folder)
    write(folder, {"a/1.csv": f"{top}{at(2)};{cell};ERR\n{at(3)};{cell};12,5\n"})
    with pytest.raises(BadInput, match=r"a/1\.csv:2: 'ERR' would change how column kwh") as error:
        load(folder, pinned)
    write(folder, {"scenario.yaml": manifest_line(error.value.hints[0])})
    assert len(sent(load(folder, pinned, on_bad_record="skip"))) == 3
