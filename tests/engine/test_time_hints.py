"""Times as exports write them. Every hint is tested by following it."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.core.text import iso_time
from playhead.core.times.time_format import TimeFormat, nanoseconds_of
from playhead.read.formats import csv_rows
from playhead.read.time_hints import likely_times
from tests.engine.hints import followed, refusal
from tests.engine.support import (
    START_NS,
    at,
    ndjson,
    replay,
    schedule_of,
    timed,
    times_of,
    with_fixtures,
)

HELSINKI = "Europe/Helsinki"


def stamps(*values):
    return {"a.ndjson": ndjson({"timestamp": it, "n": n} for n, it in enumerate(values))}


def instants(folder, **options):
    return [iso_time(time) for time in times_of(folder, **options)]


@pytest.mark.parametrize(
    ("files", "field"),
    [
        (
            {
                "a.csv": "Date;Time;kw\n17/03/2025;23:59:00;1.5\n"
                "18/03/2025;00:01:00;1.7\n18/03/2025;00:00:00;1.6\n"
            },
            "Date+Time",
        ),
        (
            {
                "a.ndjson": ndjson(
                    {"kw": kw, "clock": clock, "day": day}
                    for day, clock, kw in [
                        ("2025-03-18", "12:01 AM", 1.7),
                        ("2025-03-17", "11:59 PM", 1.5),
                        ("2025-03-18", "12:00 AM", 1.6),
                    ]
                )
            },
            "day+clock",
        ),
    ],
)
def test_a_date_and_a_time_of_day_are_joined(scenario, files, field):
    folder = scenario(files)
    options, events = followed(folder)
    assert (options, [it["kw"] for it in events]) == ({"time_field": field}, [1.5, 1.6, 1.7])
    assert instants(folder, **options)[0] == "2025-03-17T23:59:00Z"
    assert followed(folder, time_field=field.partition("+")[2])[0] == options


@pytest.mark.parametrize("name", ["a+b", "a|b"])
def test_a_field_that_is_named_like_the_option_comes_first(scenario, name):
    folder = scenario({"a.ndjson": ndjson([{"a": "2020-01-01", "b": "01:00", name: at(0)}])})
    assert times_of(folder, time_field=name) == [START_NS]


@pytest.mark.parametrize(
    ("text", "pattern", "origin"),
    [
        ("05:30:00", "%H:%M:%S", "2025-03-18"),
        ("Mar 18 05:30:00", "%b %d %H:%M:%S", "2025-01-01"),
        ("05:30:00", "", "2025-03-18"),
        ("2 days 05:30:00", "", "2025-03-16"),
        ("1.05:30:00.000", "", "2025-03-17"),
    ],
)
def test_a_time_with_no_whole_date_needs_an_origin(scenario, text, pattern, origin):
    folder = scenario(stamps(text))
    assert "--time-origin" in str(refusal(folder, time_format=pattern))
    assert times_of(folder, time_format=pattern, time_origin=origin) == [START_NS]


@pytest.mark.parametrize(
    ("values", "name", "first"),
    [
        ((2025031805, 2025031806), "%Y%m%d%H", "2025-03-18T05:00:00Z"),
        ((2503180530, 2503180531), "%y%m%d%H%M", "2025-03-18T05:30:00Z"),
        ((638778726000000000, 638778726600000000), "dotnet_ticks", "2025-03-18T05:30:00Z"),
        (("630822816000000001",), "dotnet_ticks", "2000-01-01T00:00:00.000000100Z"),
    ],
)
def test_numbers_that_read_two_ways_are_refused(scenario, values, name, first):
    folder = scenario(stamps(*values))
    assert followed(folder)[0] == {"time_format": name}
    assert instants(folder, time_format=name)[0] == first
    assert str(times_of(folder, **followed(folder, -1)[0])[0]).startswith(str(values[0]))


def test_one_number_that_is_no_date_shows_that_all_are_epoch_numbers(scenario):
    files = {"a/1.ndjson": '{"timestamp":2025031805}', "a/2.ndjson": '{"timestamp":2025031899}'}
    assert times_of(scenario(files)) == [2025031805 * 10**9, 2025031899 * 10**9]


@pytest.mark.parametrize(
    ("value", "choice"),
    [
        ("18/03/25 05:30", 0),
        ("03/18/25 5:30:00 AM", 0),
        ("25.03.18 05:30:00,000", -1),
        ("18-Mar-25 05.30.00", 0),
        ("18/Mar/2025:07:30:00 +0200", 0),
        ("Tue Mar 18 05:30:00 +0000 2025", 0),
        ("Tue Mar 18 05:30:00 UTC 2025", 0),
        ("2025_03_18 05:30", 0),
        (202503180530, 0),
        (20250318053000000, 0),
    ],
)
def test_the_suggested_pattern_fits_the_value(scenario, value, choice):
    folder = scenario(stamps(value))
    assert times_of(folder, **followed(folder, choice)[0]) == [START_NS]


def test_no_pattern_is_suggested_that_would_drop_a_zone(scenario):
    error = refusal(scenario(stamps("Tue Mar 18 05:30:00 EET 2025")))
    assert "time_format" not in [hint.name for hint in error.hints]


@pytest.mark.parametrize("space", [" ", "\u202f", "\u00a0"])
def test_month_first_reads_every_spelling(scenario, space):
    folder = scenario(
        stamps(
            "2025-03-04T05:30:02.1234567Z", "03/04/2025 05:30:01", f"3/4/2025, 5:30:00.5{space}AM"
        )
    )
    options, events = followed(folder, 1)
    assert (options, [it["n"] for it in events]) == ({"time_format": "month_first"}, [2, 1, 0])
    assert instants(folder, **options)[0] == "2025-03-04T05:30:00.500Z"
    assert instants(folder, **followed(folder, 0)[0])[1] == "2025-04-03T05:30:00.500Z"


@pytest.mark.parametrize("wrong", ["day_first", "%d/%m/%Y %H:%M:%S"])
def test_a_stated_format_that_does_not_fit_gets_the_one_that_does(scenario, wrong):
    options, _ = followed(scenario(stamps("3/18/2025 5:30:00 AM")), time_format=wrong)
    assert options == {"time_format": "month_first"}


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.ndjson": ndjson(
                [{"timeStamp": at(1)}, {"time": "3/18/2025 5:30:00 AM", "timeStamp": at(9)}]
            )
        },
        {"a.csv": f"Export\nTIME,timeStamp\n,{at(1)}\n{at(0)},{at(9)}\n"},
    ],
)
def test_the_first_of_several_fields_that_is_present_gives_the_time(scenario, files):
    assert times_of(scenario(files), time_field="time|timeStamp") == [START_NS, START_NS + 10**9]


@pytest.mark.parametrize(
    ("value", "field"),
    [
        ({"$date": at(0)}, "timestamp.$date"),
        ({"$date": {"$numberLong": "1742275800000"}}, "timestamp.$date.$numberLong"),
    ],
)
def test_a_time_inside_an_object_is_named(scenario, value, field):
    folder = scenario(stamps(value))
    assert followed(folder)[0] == {"time_field": field}
    assert times_of(folder, time_field=field) == [START_NS]
    assert "--time-format" not in str(refusal(folder))


@pytest.mark.parametrize(
    ("names", "field"),
    [(("time", "timeStamp"), "time|timeStamp"), (("timestamp", "seen", "at"), "timestamp|seen|at")],
)
def test_the_hint_keeps_the_field_that_other_records_have(scenario, names, field):
    folder = scenario({"a.ndjson": ndjson({name: at(n)} for n, name in enumerate(names))})
    options, events = followed(folder)
    assert (options, len(events)) == ({"time_field": field}, len(names))


def test_streams_with_different_time_fields_get_a_hint_for_both(scenario):
    folder = scenario({"ais.csv": f"timestamp\n{at(0)}\n", "radar.csv": f"seen\n{at(1)}\n"})
    options, events = followed(folder, 0, 1)
    assert (options, len(events)) == ({"time_field": "seen|timestamp"}, 2)


@pytest.mark.parametrize("above", ["#group,false,false\n#datatype,long,double\n", "# a,b,c\n"])
def test_comments_above_a_header_do_not_hide_its_time_field(scenario, above):
    folder = scenario({"a.csv": f"{above}table,_time,v\n0,{at(0)},1.5\n"})
    assert followed(folder) == ({"time_field": "_time"}, [{"table": 0, "_time": at(0), "v": 1.5}])


@pytest.mark.parametrize(
    "document",
    [
        {"timestamp": {"0": 1742275801000, "1": 1742275800000}, "v": {"0": 1, "1": 2}},
        {"seen": [at(0), at(1)], "v": [1, 2]},
        {"columns": ["seen"], "index": [0], "data": [[at(0)]]},
    ],
)
def test_column_oriented_json_is_named_as_such(scenario, document):
    error = refusal(scenario({"a.json": json.dumps(document)}))
    assert "column-oriented" in str(error)
    assert "time_field" not in [hint.name for hint in error.hints]


@pytest.mark.parametrize("text", ["/Date(1742275800000)/", "/Date(1742275800000+0200)/"])
def test_dotnet_dates_are_read(scenario, text):
    assert times_of(scenario(stamps(text))) == [START_NS]


def test_an_elapsed_time_points_to_a_field_with_a_date(scenario):
    text = "Time,LapTime,Began\n0 days 01:13:00.002000,0 days 00:01:59,2025-03-18 05:30:00\n"
    assert followed(scenario({"a.csv": text}), time_field="Time")[0] == {"time_field": "Began"}


def test_a_whole_time_is_likelier_than_a_date():
    record = {"born": "1990-01-01", "id": "1742275800", "meta": {"seen": at(0)}}
    assert [name for name, _ in likely_times(record)] == ["meta.seen", "born"]


@pytest.mark.parametrize(
    ("spelling", "before", "after"),
    [
        (TimeFormat("dotnet_ticks"), ["638778726000000000"], ["638779626000000000"]),
        (TimeFormat(), ["/Date(1742275800000+0200)/"], ["/Date(1742365800000+0200)/"]),
        (TimeFormat(origin=0), ["0 days 01:13:00.002"], ["1 days 02:13:00.002"]),
        (TimeFormat(), ["18 Mar 2025", "11:30\u202fPM"], ["20 Mar 2025", "12:30\u202fAM"]),
    ],
)
def test_these_spellings_move_too(spelling, before, after):
    assert spelling.moved_parts(before, 25 * 3600 * 10**9) == after


def night(*clocks, date="2025-10-26"):
    return {"a.csv": "timestamp,n\n" + "".join(f"{date} {it},{n}\n" for n, it in enumerate(clocks))}


@pytest.mark.parametrize(
    ("clocks", "utc"),
    [
        ("02:45 03:00 03:30 03:00 03:30 04:00", "23:45 00:00 00:30 01:00 01:30 02:00"),
        ("02:00 03:00 03:00 04:00", "23:00 00:00 01:00 02:00"),
        ("04:00 03:30 03:00 03:30 03:00 02:45", "02:00 01:30 01:00 00:30 00:00 23:45"),
        ("02:59 03:40 03:10 04:00 02:58 03:50 03:20", "23:59 00:40 01:10 02:00 23:58 00:50 01:20"),
        ("02:59 03:02 03:01 03:59 03:00", "23:59 00:02 00:01 00:59 01:00"),
        # The order does not tell: a record is a little late, two sensors have one hour, a shuffle.
        ("02:59 03:02 03:01 04:00", "23:59 00:02 00:01 02:00"),
        ("02:00 02:00 03:00 03:00 04:00 04:00", "23:00 23:00 00:00 00:00 02:00 02:00"),
        ("05:00 03:50 03:10 04:00", "03:00 00:50 00:10 02:00"),
    ],
)
@pytest.mark.parametrize("date", ["2025-10-26", "26.10.2025"])
def test_the_order_of_a_file_tells_the_repeated_hour(scenario, clocks, utc, date):
    folder = scenario(night(*clocks.split(), date=date))
    for _ in ("read", "cached"):
        rows = [event["n"] for event in replay(folder, timezone=HELSINKI)]
        found = dict(zip(rows, instants(folder, timezone=HELSINKI), strict=True))
        assert [found[row][11:16] for row in sorted(found)] == utc.split()


@settings(with_fixtures, max_examples=12, derandomize=True, deadline=None)
@given(
    st.sampled_from([(HELSINKI, 10, 26, 1), ("America/New_York", 11, 2, 6)]),
    st.integers(1, 30),
    st.integers(1, 3),
    st.integers(60, 900),
)
def test_the_repeated_hour_is_told_across_pieces(
    scenario, monkeypatch, change, minutes, sensors, size
):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", size)
    zone, *when = change
    start = datetime(2025, *when, tzinfo=UTC) - timedelta(minutes=95)
    moments = [
        start + timedelta(minutes=it) for it in range(0, 190, minutes) for _ in range(sensors)
    ]
    rows = "".join(f"{it.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S}\n" for it in moments)
    folder = scenario({"a.csv": f"timestamp\n{rows}"})
    assert times_of(folder, timezone=zone) == list(map(nanoseconds_of, moments))


def test_a_time_of_the_second_hour_moves_from_there():
    spelling, hour = TimeFormat(zone=HELSINKI), 3600 * 10**9
    second = spelling.parse("2025-10-26 03:30") + hour
    assert spelling.moved("2025-10-26 03:30", hour, at=second) == "2025-10-26 04:30"


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"start": "05:39"}, [1, 2]),
        ({"start": "5:39:01", "end": "23:00"}, []),
        ({"end": "07:39", "timezone": HELSINKI}, [0]),
        ({"end": "05:39Z", "timezone": HELSINKI}, [0]),
        ({"start": "22:39", "timezone": "America/Los_Angeles"}, [1, 2]),
    ],
)
def test_a_bare_time_in_a_window_is_on_the_first_day(scenario, options, rows):
    folder = scenario({"a.ndjson": timed(0, 540, 86_400)})
    assert [event["n"] for event in replay(folder, **options)] == rows


@pytest.mark.parametrize(
    ("first", "second", "key"),
    [("230000001", "230000001.0", b"230000001"), ("23000000000", "2.3e+10", b"23000000000")],
)
def test_a_whole_number_is_one_key_however_it_is_spelled(scenario, first, second, key):
    files = {
        "a/1.csv": f"timestamp,id\n{at(0)}, {first} \n",
        "a/2.ndjson": f'{{"timestamp":"{at(1)}","id":{second}}}\n'
        + timed(2, id="4e0123")
        + timed(3, id=1.05),
    }
    batch = schedule_of(scenario(files), key="id").read(0)
    assert batch.keys.to_pylist() == [key, key, b"4e0123", b"1.05"]


@pytest.mark.parametrize("pattern", ["%m/%d/%y %H:%M %p", "%Y-%M-%d"])
def test_a_pattern_that_strptime_would_misread_is_refused(scenario, pattern):
    with pytest.raises(ValueError, match=r"%I|%m"):
        replay(scenario(stamps(at(0))), time_format=pattern)


def test_a_time_that_says_utc_is_in_utc_whatever_the_pattern(scenario):
    folder = scenario(stamps("18/03/25 05:30 UTC"))
    assert times_of(folder, time_format="%d/%m/%y %H:%M %Z", timezone=HELSINKI) == [START_NS]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("45734.2291666667;1\n", "a spreadsheet's count of days"),
        ("45734,25;1\n", "a spreadsheet's count of days"),
        (f";kWh\n{at(0)};1\n", "Its timestamp is empty"),
    ],
)
def test_what_a_spreadsheet_leaves_in_place_of_a_time_is_named(scenario, rows, words):
    assert words in str(refusal(scenario({"a.csv": f"timestamp;v\n{rows}"})))
