"""CSV files whose header, quotes or types are in doubt."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.read.files import DataFile
from playhead.read.formats import csv_rows
from tests.engine.hints import followed, refusal
from tests.engine.support import at, payload, replay, schedule_of, with_fixtures


def values(folder, name="v", **options):
    return [event[name] for event in replay(folder, **options)]


def column(*cells):
    return "timestamp;v\n" + "".join(f"{at(n)};{it}\n" for n, it in enumerate(cells))


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ("2025-03-18T05:30:0{0}.0000000Z,pump-{0},3.5", "timestamp,column2,column3"),
        ("7;174227580{0};3,5", "column1,timestamp,column3"),
        ("a\t18.03.2025\t05:30:0{0}", "column1,date,time"),
    ],
)
def test_a_file_with_no_header_loses_no_row(scenario, row, columns):
    folder = scenario({"a.csv": "\ufeff" + "".join(row.format(n) + "\n" for n in range(3))})
    assert "a.csv:1: has no header" in str(refusal(folder))
    options, events = followed(folder)
    assert (options["columns"], len(events)) == (columns, 3)
    assert "\ufeff" not in json.dumps(events, ensure_ascii=False)


@pytest.mark.parametrize("options", [{"time_field": at(0)}, {"columns": "timestamp,v"}])
def test_a_value_or_too_few_names_do_not_make_a_header(scenario, options):
    folder = scenario({"a.csv": f"{at(0)},a,1\n{at(1)},b,2\n"})
    assert "has no header" in str(refusal(folder, **options))


def test_names_are_only_for_the_files_that_have_no_header(scenario):
    files = {"a/1.csv": f"{at(0)},1\n", "a/2.csv": f"v,timestamp\n2,{at(1)}\n"}
    assert values(scenario(files), columns="timestamp, v") == [1, 2]


@pytest.mark.parametrize(("header", "field"), [(",v", "_column1"), ("Pumps,\nseen,v", "seen")])
def test_a_header_is_found_before_the_time_field_is_known(scenario, header, field):
    options, events = followed(scenario({"a.csv": f"{header}\n{at(1)},1\n{at(0)},2\n"}))
    assert (options, [it["v"] for it in events]) == ({"time_field": field}, [2, 1])


def test_the_separator_is_not_taken_from_decimal_commas(scenario):
    rows = [
        "Date;Time;a;b;c;;,,,",
        "18/03/2025;05.00.00;2,5;1,5;0,5;;",
        "18/03/2025;06.00.00;2;1,6;0,6;;,",
        ";;;;;;,,,",
    ]
    options, events = followed(scenario({"a.csv": "\n".join(rows)}))
    assert (options, [it["a"] for it in events]) == ({"time_field": "Date+Time"}, [2.5, 2])


def test_rows_above_the_header_are_not_taken_for_a_title(scenario):
    folder = scenario({"a.csv": f"{at(0)},1\n{at(1)},2\ntimestamp,v\n"})
    assert "a.csv:1: this row looks like an event" in str(refusal(folder))
    assert values(folder, columns="timestamp,v") == [1, 2]


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        (r'"valve \"A\" open"', "escape"),
        (r'"{\"bar\":3;\"ok\":true}"', "escape"),
        ('"12" pipe', '""'),
        ('"open', "does not close"),
    ],
)
def test_text_after_a_closing_quote_is_never_kept(scenario, tmp_path, cell, advice):
    folder = scenario({"a.csv": column('"two\nlines"', cell, '"x ""y"""', '5" nail')})
    assert str(error := refusal(folder)).startswith("a.csv:3: ")
    assert advice in str(error)
    assert values(folder, on_bad_record="skip") == ["two\nlines", 'x "y"', '5" nail']
    assert json.loads((tmp_path / "demo.rejects.ndjson").read_text())["record"].endswith(cell)


@settings(with_fixtures, max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.text('ab",;\r\n\\ é', max_size=9).map("x{}".format), min_size=1, max_size=9),
    st.integers(1, 99),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_rows_are_the_same_wherever_a_block_ends(scenario, monkeypatch, cells, size, ending):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", size)
    text = io.StringIO()
    rows = [("timestamp", "v"), *((at(n), cell) for n, cell in enumerate(cells)), ("late", "x")]
    csv.writer(text, lineterminator=ending, quoting=csv.QUOTE_ALL).writerows(rows)
    folder = scenario({"a.csv": text.getvalue()})
    assert refusal(folder).line == len(rows)
    assert values(folder, on_bad_record="skip") == cells


INFLUX = "#group,false,true\n#datatype,dateTime:RFC3339,double\n,_time,{}\n,{},{}\n\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (INFLUX.format("bar", at(0), 1.5) + INFLUX.format("ph", at(1), 7), 8),
        (f"_time,a,b\n{at(0)},1,2\n_time,b,a\n{at(1)},2,1\n", 3),
    ],
)
@pytest.mark.parametrize("mode", ["fail", "skip"])
def test_a_second_table_is_refused_at_its_header(scenario, text, line, mode):
    error = refusal(scenario({"a.csv": text}), time_field="_time", on_bad_record=mode)
    assert str(error).startswith(f"a.csv:{line}: a second table")


@pytest.mark.parametrize(
    "text",
    [
        INFLUX.format("v", at(0), 1.5) + INFLUX.format("v", at(1), 7),
        "_time;v\nUTC;kW2\n18.03.2025;1,5\n\ufeff_time; v\n19.03.2025;7\nTotal;8.5\n",
    ],
)
def test_skipped_rows_decide_no_type(scenario, text):
    assert values(scenario({"a.csv": text}), time_field="_time", on_bad_record="skip") == [1.5, 7]


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#VALUE!", "#NAME?", "#REF!"])
def test_a_spreadsheets_error_among_numbers_is_null(scenario, cell):
    assert values(scenario({"a.csv": column("1,5", cell, 2)})) == [1.5, None, 2]


@pytest.mark.parametrize(
    ("stated", "cells", "expected"),
    [
        (
            "number",
            ["007", "+5", "-.5", "1,234.5", "NA", "", "ERR1"],
            [7, 5, -0.5, 1234.5, None, None],
        ),
        ("number", ["1,5", "1.234", "true"], [1.5, 1234]),
        ("number", ["1,234,567", "1.234.567", "\u22121 200", "(3)"], [1234567, 1234567, -1200]),
        ("boolean", ["TRUE", "", "1"], [True, None]),
        ("json", ['"{""a"":\n[1, NaN]}"', "", "3", "{"], [{"a": [1, None]}, None, 3]),
    ],
)
def test_a_cell_that_is_not_of_the_stated_type_is_a_bad_record(scenario, stated, cells, expected):
    folder = scenario({"a.csv": column(*cells), "scenario.yaml": f"types: {{V: {stated}}}"})
    assert f"a.csv:{len(cells) + 1}: v: {cells[-1]!r} is no {stated}" in str(refusal(folder))
    assert values(folder, on_bad_record="skip") == expected


def test_a_stated_type_changes_no_id(scenario):
    plain = replay(scenario({"a.csv": column(1, 2)}))
    stated = replay(scenario({"a.csv": column(1, 2), "scenario.yaml": "types: {v: text}"}))
    assert [(it["v"], it["_event_id"]) for it in stated] == [
        (str(it["v"]), it["_event_id"]) for it in plain
    ]


def test_options_look_inside_a_json_column(scenario):
    files = {
        "a.csv": f'id,props\n1,"{{""seen"":""{at(0)}""}}"\n',
        "scenario.yaml": "types: {props: json}",
    }
    assert followed(scenario(files)) == (
        {"time_field": "props.seen"},
        [{"id": 1, "props": {"seen": at(0)}}],
    )


def test_a_padded_cell_loses_its_doubled_quotes(scenario):
    (event,) = replay(scenario({"a.csv": f'timestamp, v\n{at(0)}, "a ""b"""\n'}))
    assert payload(event)["v"] == 'a "b"'


def test_points_that_may_separate_thousands_are_asked_about(scenario):
    folder = scenario({"a.csv": column(3, "1.200")})
    assert [[it["v"] for it in followed(folder, n)[1]] for n in (0, 1)] == [
        [3, 1.2],
        ["3", "1.200"],
    ]
    (folder / "scenario.yaml").write_text("types: {v: number}")
    assert values(folder, decimal_mark="comma") == [3, 1200]
    assert values(scenario({"a.csv": column(3, "1.200").replace(";", ",")})) == [3, 1.2]
    assert values(scenario({"a.csv": column("3.000", "1.200")})) == [3, 1.2]


def test_a_short_table_above_a_long_one_is_not_taken_for_a_title(scenario):
    folder = scenario({"a.csv": f"timestamp;a;b\n{at(0)};1;2\n{column(1, 2, 3)}"})
    assert "a.csv:2: this row looks like an event" in str(refusal(folder))
    assert values(scenario({"a.csv": f"timestamp;{at(0)};\n{column(1, 2)}"})) == [1, 2]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("cell", "first"), [("2,5", 0), ("007", "0"), ("1;2", None)])
def test_no_row_of_a_later_block_is_overlooked(scenario, monkeypatch, ending, cell, first):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", 100)
    folder = scenario({"a.csv": column(*range(60), cell, 1).replace("\n", ending)})
    if first is None:
        assert str(refusal(folder)).startswith("a.csv:62: has 3 cells")
    else:
        assert values(folder)[0] == first


def test_a_packed_file_is_unpacked_once_for_all_its_surveys(scenario, monkeypatch):
    unpacked, unpack = [], DataFile._unpack

    def counted(file, packed, size):
        unpacked.append(len(block := unpack(file, packed, size)))
        return block

    monkeypatch.setattr(DataFile, "_unpack", counted)
    text = "timestamp,v\n" + f"26.10.2025 03:30,{'x' * 10_000}\n" * 3000
    folder = scenario({"a.csv.gz": gzip.compress(text.encode(), 1)})
    assert len(schedule_of(folder, timezone="Europe/Helsinki").timeline) == 3000
    assert len(text) <= sum(unpacked) < 1.5 * len(text)  # the rest is looks at its head


@pytest.mark.parametrize(
    ("cell", "first"), [('"2"', 0), ('"007"', "0"), ('"1,2"', "0"), ('"1""2"', "0"), ('"1\n"', "0")]
)
def test_a_quoted_cell_of_a_later_block_has_its_say(scenario, monkeypatch, cell, first):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", 100)
    rows = "".join(f'"{at(n)}",{it},"a,""b"\n' for n, it in enumerate([*range(60), cell, 1]))
    events = replay(scenario({"a.csv": f"timestamp,v,note\n{rows}"}))
    assert (events[0]["v"], {it["note"] for it in events}, len(events)) == (first, {'a,"b'}, 62)


@settings(max_examples=300, derandomize=True)
@given(st.text('a,"\n\r', max_size=9))
def test_rows_are_taken_for_lines_only_if_a_strict_reader_agrees(text):
    if csv_rows.rows_are_lines(text.encode(), ","):
        rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
        assert len(rows) == len(text.splitlines())
