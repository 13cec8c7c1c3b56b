from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.core.columns import TEXT
from playhead.core.errors import BadInput
from playhead.core.times.column import parse_times
from playhead.core.times.durations import parse_duration
from playhead.core.times.time_format import TimeFormat, nanoseconds_of
from tests.engine.support import START_NS, ndjson, replay, times_of

MOMENTS = st.datetimes(datetime(1981, 1, 1), datetime(2098, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
PATTERNS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S.%f",
    "%Y-%m-%dT%H:%M:%S,%f+00:00",
    "%Y/%m/%d %H:%M:%S UTC",
    "%Y%m%dT%H%M%SZ",
    "%d.%m.%Y %H:%M:%S",
    "%d/%m/%Y %I:%M:%S %p",
    "%a, %d %b %Y %H:%M:%S +0000",
    "%d-%b-%Y %H:%M:%S",
]


def stamps(*values, field="timestamp"):
    return {"a.ndjson": ndjson({field: value} for value in values)}


@pytest.mark.parametrize(
    "value",
    [
        "2025-03-18T05:30:00Z",
        "2025-03-18t05:30:00z",
        "2025-03-18 05:30",
        " 2025-03-18T05:30:00.000000000000Z ",
        "2025-03-18T07:30:00+0200",
        "2025-03-18 00:00:00 -05:30",
        "2025-3-18 5:30:00",
        "March 18, 2025 5:30 AM",
        "3/18/2025 5:30:00 am",
        1742275800,
        1742275800.0,
        "1742275800",
        1742275800000,
        1742275800000000,
        1742275800000000000,
    ],
)
def test_everyday_spellings_mean_the_same_instant(scenario, value):
    assert times_of(scenario(stamps(value))) == [START_NS]


def test_fractional_epochs_lose_no_digit(scenario):
    folder = scenario(
        {
            "a.ndjson": '{"timestamp":1742275800.123456789}',
            "b.ndjson": '{"timestamp":1.7422758005e12}',
        }
    )
    assert times_of(folder) == [START_NS + 123_456_789, START_NS + 500_000_000]


def test_the_first_present_field_decides_record_by_record(scenario):
    records = [
        {"timestamp": 1742275803, "processingTimestamp": 1742275809},
        {"timestamp": None, "processingTimestamp": 1742275802, "ts_epoch_ms": 1742275809000},
        {"timestamp": "", "ts_epoch_ms": 1742275801000},
    ]
    times = times_of(scenario({"a.ndjson": ndjson(records)}))
    assert times == [START_NS + seconds * 10**9 for seconds in (1, 2, 3)]


def test_one_date_tells_the_day_order_of_the_whole_stream(scenario):
    files = {"a/1.csv": "timestamp\n12.01.2017\n01.02.2017\n", "a/2.csv": "timestamp\n15.04.2017\n"}
    days = [
        datetime.fromtimestamp(time / 1e9, UTC).strftime("%m-%d")
        for time in times_of(scenario(files))
    ]
    assert days == ["01-12", "02-01", "04-15"]


@pytest.mark.parametrize(
    "dates", [("12.01.2017", "01.02.2017"), ("13/01/2017", "01/13/2017"), ("11/01/23 10:00",)]
)
def test_a_day_order_in_doubt_is_refused(scenario, dates):
    with pytest.raises(BadInput, match=r"a\.ndjson:1.*--time-format"):
        replay(scenario(stamps(*dates)))


def test_a_stated_format_settles_it(scenario):
    folder = scenario(stamps("03/18/25 05:30"))
    assert times_of(folder, time_format="%m/%d/%y %H:%M") == [START_NS]


@pytest.mark.parametrize("value", [0, 63, -5, 20250318, 202503180530, 20250318053000, 45734.23])
def test_a_number_that_is_no_plausible_time_is_refused(scenario, value):
    with pytest.raises(
        BadInput, match=r"a\.ndjson:1: timestamp: .*no plausible time.*--time-format"
    ):
        replay(scenario(stamps(value)))


@pytest.mark.parametrize(
    "value", ["2025-02-30T00:00:00Z", "2025-03-18T25:00Z", "0001-01-01", True, [1]]
)
def test_what_is_no_time_is_refused(scenario, value):
    with pytest.raises(BadInput, match=r"a\.ndjson:2: timestamp: "):
        replay(scenario(stamps("2025-03-18T05:30:00Z", value)))


def test_numbers_can_count_from_an_origin(scenario):
    folder = scenario(stamps(1500, 0, field="t"))
    times = times_of(
        folder, time_field="t", time_format="epoch_ms", time_origin="2025-03-18T05:30Z"
    )
    assert times == [START_NS, START_NS + 1_500_000_000]


def test_a_record_with_no_time_names_its_line_and_a_likely_field(scenario):
    record = {"MMSI": 367752440, "meta": {"BaseDateTime": "2023-01-11T00:00:00"}}
    with pytest.raises(BadInput, match=r"a\.ndjson:2: no event time") as error:
        replay(scenario({"a.ndjson": ndjson([{"timestamp": 1742275800}, record])}))
    assert "(2023-01-11T00:00:00): try --time-field 'timestamp|meta.BaseDateTime'" in str(
        error.value
    )
    assert "MMSI" not in str(error.value)


@pytest.mark.parametrize("separator", ["-", "/"])
def test_repeated_and_skipped_hours_take_the_earlier_offset(scenario, separator):
    local = ["2025-03-30 03:30:00", "2025-10-26 03:30:00"]
    folder = scenario(stamps(*(text.replace("-", separator) for text in local)))
    instants = [datetime(2025, 3, 30, 1, 30, tzinfo=UTC), datetime(2025, 10, 26, 0, 30, tzinfo=UTC)]
    assert times_of(folder, timezone="Europe/Helsinki") == list(map(nanoseconds_of, instants))


def test_the_machines_zone_is_never_used(playhead, scenario):
    folder = scenario(stamps("2025-03-18 05:30:00"))
    done = playhead("replay", "--scenario", str(folder), env={"TZ": "Asia/Tokyo"})
    assert "2025-03-18T05:30:00Z" in done.stderr


@given(MOMENTS, st.sampled_from(PATTERNS), st.integers(-(10**8), 10**8))
def test_a_moved_time_keeps_its_spelling(moment, pattern, seconds):
    moved = TimeFormat(day_first=True).moved(moment.strftime(pattern), seconds * 10**9)
    assert moved == (moment + timedelta(seconds=seconds)).strftime(pattern)


def test_a_fraction_of_a_nanosecond_rounds_down_on_both_sides_of_1970():
    spelling = TimeFormat("epoch_ns")
    assert spelling.parse(spelling.moved("-2.5", 10, exact=True)) == spelling.parse("-2.5") + 10


NEAR_TIMES = st.one_of(
    st.builds(datetime.strftime, MOMENTS, st.sampled_from(PATTERNS)),
    st.from_regex(
        r"20[0-9]{2}-[01][0-9]-[0-3][0-9]"
        r"([T ][0-2][0-9](:[0-6][0-9]){0,2}(\.[0-9]{0,11})?(Z|[+-][0-2][0-9](:?[0-6]0)?)?)?",
        fullmatch=True,
    ),
    st.from_regex(r"-?[0-9]{1,20}(\.[0-9]{0,12})?", fullmatch=True),
    st.text(max_size=12),
)
SPELLINGS = st.builds(
    TimeFormat,
    st.sampled_from(["", "", "epoch_s", "epoch_us"]),
    st.sampled_from(["UTC", "America/St_Johns"]),
    st.sampled_from([None, None, START_NS]),
    st.booleans(),
)


@settings(max_examples=400)
@given(st.lists(NEAR_TIMES, min_size=1, max_size=2), SPELLINGS)
def test_a_column_reads_as_its_values_do_one_by_one(texts, spelling):
    times, reasons = parse_times(pa.array(texts, TEXT), spelling)
    for row, text in enumerate(texts):
        if row in reasons:
            with pytest.raises(ValueError, match=r"\w"):
                spelling.parse(text)
        else:
            assert times[row] == spelling.parse(text)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("1h30m", 5400),
        ("250ms", 0.25),
        (".5 s", 0.5),
        ("2 days", 172800),
        ("PT1M30S", 90),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds * 10**9


@pytest.mark.parametrize(
    "text", ["", "P", "-1s", "5 parsecs", "1h30", "P1M", "999999999999d", "nan"]
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"no duration|limit"):
        parse_duration(text)


@given(
    st.lists(MOMENTS, min_size=1, max_size=3),
    st.sampled_from(["%m/%d/%Y %I:%M:%S.%f %p", "%d/%b/%Y:%H:%M:%S +0230", "%H:%M:%S,%f %Y-%j"]),
)
def test_a_column_reads_by_its_pattern(moments, pattern):
    texts = pa.array([moment.strftime(pattern) for moment in moments], TEXT)
    times, reasons = parse_times(texts, TimeFormat(pattern))
    exact = [it if "%f" in pattern else it.replace(microsecond=0) for it in moments]
    assert (times.tolist(), reasons) == (list(map(nanoseconds_of, exact)), {})
