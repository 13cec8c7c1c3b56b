import io
import random
import uuid
from datetime import date, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from playhead.core.columns import sizes_of
from playhead.core.errors import BadInput
from playhead.read.formats import csv_rows
from playhead.read.formats.arrow_json import interleaved, json_parts, json_values
from playhead.read.formats.parquet import _plain_bytes, parquet_batches
from tests.engine.support import START, START_NS, at, payload, replay, replay_lines, times_of

CLEAN = f"timestamp,lat,name\n{at(0)},57.25,A\n{at(1)},-0.5,B\n"
EXPECTED = [
    {"timestamp": at(0), "lat": 57.25, "name": "A"},
    {"timestamp": at(1), "lat": -0.5, "name": "B"},
]


def payloads(folder, **options):
    return [payload(event) for event in replay(folder, **options)]


def column(*cells, separator=";"):
    return {
        "a.csv": f"timestamp{separator}v\n"
        + "".join(f"{at(n)}{separator}{it}\n" for n, it in enumerate(cells))
    }


def parquet(**columns):
    pq.write_table(pa.table(columns), out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", ").replace("A", '"A"'),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        "Harbour export, March\n\n" + CLEAN,
        "Harbour export,,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("A\n", "A\n\n,,\n  \ntimestamp,lat,name\n") + ",,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("timestamp,lat", '"timestamp", lat '),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(scenario, text):
    assert payloads(scenario({"a.csv": text})) == EXPECTED


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (
            ["1.10", "18446744073709551617", " 3 ", "", "NA"],
            ["1.10", "18446744073709551617", "3", "null", "null"],
        ),
        (["7", "007"], ['"7"', '"007"']),
        (["TRUE", "false", ""], ["true", "false", "null"]),
        (["1,5", "1,234", "2"], ["1.5", "1.234", "2"]),
        (["1,5", "2.5"], ['"1,5"', '"2.5"']),
        (["1,234.5", "1,234", "0.5"], ["1234.5", "1234", "0.5"]),
        (["1.234,5", "2 345,6", "1.234", "0,5"], ["1234.5", "2345.6", "1234", "0.5"]),
        (["NA", "N/A"], ['"NA"', '"N/A"']),
        (["1", "true"], ['"1"', '"true"']),
    ],
)
def test_cells_keep_their_digits(scenario, cells, values):
    lines = replay_lines(scenario(column(*cells)))
    assert [
        line.decode().partition('"v":')[2].partition(',"_stream')[0] for line in lines
    ] == values


def test_a_late_row_or_another_file_decides_the_type(scenario, monkeypatch):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", 256)
    numbers = column(*range(200))["a.csv"]
    assert payloads(scenario({"a.csv": f"{numbers}{at(999)};x\n"}))[0]["v"] == "0"
    files = {"a/1.csv": numbers, "a/2.csv": column("x")["a.csv"]}
    assert payloads(scenario(files))[0]["v"] == "0"


def test_beside_decimal_commas_a_point_is_no_decimal_mark(scenario):
    (row,) = payloads(scenario({"a.csv": f"timestamp;lat;count\n{at(0)};57,25;1.234\n"}))
    assert (row["lat"], row["count"]) == (57.25, "1.234")


def test_a_comma_that_may_separate_thousands_is_asked_about(scenario):
    folder = scenario(column("1,234"))
    with pytest.raises(BadInput, match=r"'1,234' in column v.*--decimal-mark"):
        replay(folder)
    assert payloads(folder, decimal_mark="comma")[0]["v"] == 1.234
    assert payloads(folder, decimal_mark="point")[0]["v"] == "1,234"


def test_a_row_that_is_cut_short_is_named_or_skipped(scenario):
    folder = scenario({"a.csv": f"Title\n{CLEAN}\n{at(2)},1\n{at(3)},1,C\n"})
    with pytest.raises(BadInput, match=r"a\.csv:6: has 2 cells, but the header has 3"):
        replay(folder)
    assert [it["name"] for it in payloads(folder, on_bad_record="skip")] == ["A", "B", "C"]


def test_another_encoding_is_refused_with_its_line(scenario):
    with pytest.raises(BadInput, match=r"a\.csv:3: is not UTF-8"):
        replay(scenario({"a.csv": CLEAN.replace("B", "Ä").encode("cp1252")}))


def test_an_unclosed_quote_does_not_swallow_rows(scenario):
    with pytest.raises(BadInput, match=r"a\.csv:2: a quote opens"):
        replay(scenario({"a.csv": CLEAN.replace(",A", ',"A')}))


def test_two_columns_of_one_name_are_refused(scenario):
    with pytest.raises(BadInput, match="two columns are named 'lat'"):
        replay(scenario({"a.csv": CLEAN.replace("name", "lat")}))


def test_parquet_values_stay_true(scenario):
    identifier = uuid.UUID(int=5)
    content = parquet(
        timestamp=pa.array([START_NS + 1] * 2, pa.timestamp("ns", "Europe/Helsinki")),
        big=pa.array([2**64 - 1, None], pa.uint64()),
        price=[Decimal("1.10"), None],
        single=pa.array([0.1, 1e30], pa.float32()),
        day=[date(2025, 3, 18), None],
        took=[timedelta(seconds=-1.5), None],
        blob=[b"\xff", None],
        kind=pa.array(["a", None]).dictionary_encode(),
        nested=[{"xs": [1.0, None, float("nan")], "s": {"t": 'q"'}}, None],
        pairs=pa.array([[(1, "x")], []], pa.map_(pa.int8(), pa.string())),
        id=pa.array([identifier.bytes, None], pa.uuid()),
        nothing=[None, None],
    )
    first, second = (
        line.decode().partition(',"_stream')[0]
        for line in replay_lines(scenario({"a.parquet": content}))
    )
    assert first == (
        '{"timestamp":"2025-03-18T05:30:00.000000001Z","big":18446744073709551615,"price":1.10,'
        '"single":0.1,"day":"2025-03-18","took":-1.500000,"blob":"/w==","kind":"a",'
        '"nested":{"xs":[1.0,null,null],"s":{"t":"q\\""}},"pairs":{"1":"x"},'
        f'"id":"{identifier}","nothing":null'
    )
    assert second.endswith(
        '"big":null,"price":null,"single":1e+30,"day":null,"took":null,"blob":null,"kind":null,'
        '"nested":null,"pairs":{},"id":null,"nothing":null'
    )


def test_parquet_times_without_zone_and_durations(scenario):
    content = parquet(local=[START.replace(tzinfo=None)], lap=[{"end": timedelta(seconds=90)}])
    folder = scenario({"a.parquet": content})
    assert times_of(folder, time_field="local", timezone="Europe/Helsinki") == [
        START_NS - 7200 * 10**9
    ]
    assert times_of(folder, time_field="lap.end", time_origin=at(0)) == [START_NS + 90 * 10**9]
    with pytest.raises(BadInput, match="--time-origin"):
        replay(folder, time_field="lap.end")


@pytest.mark.parametrize(("prefix", "stream"), [("", "demo"), ("ais/", "ais")])
def test_hive_folders_are_one_stream_and_give_their_columns(scenario, prefix, stream):
    files = {
        f"{prefix}year=2025/zone=007/part-0.parquet": parquet(timestamp=[at(1)]),
        f"{prefix}year=2024/zone=12/part-0.snappy.parquet": parquet(timestamp=[at(0)]),
        f"{prefix}_SUCCESS": "",
    }
    events = replay(scenario(files))
    assert [(it["_stream"], it["year"], it["zone"]) for it in events] == [
        (stream, 2024, "12"),
        (stream, 2025, "007"),
    ]


def test_a_damaged_parquet_file_is_named(scenario):
    with pytest.raises(BadInput, match=r"a\.parquet: is not readable Parquet"):
        replay(scenario({"a.parquet": parquet(timestamp=[at(0)])[:-20]}))


@pytest.mark.parametrize(
    "shape", [lambda text: text, lambda text: {"a": [text]}, lambda text: text.encode()]
)
def test_a_text_that_repeats_is_unpacked_a_little_at_a_time(tmp_path, shape):
    rows = [shape("a")] * 500 + [shape("x" * 40_000)] * 1500
    (path := tmp_path / "a.parquet").write_bytes(parquet(v=rows))
    batches = parquet_batches(SimpleNamespace(path=path, name=path.name))
    sizes = [sizes_of(json_values(batch["v"])) for batch, _ in batches]
    assert sum(map(len, sizes)) == len(rows)
    assert max(map(sum, sizes)) < 12_000_000


def test_repeated_texts_in_maps_lists_and_later_row_groups_stay_true(scenario):
    rows = [
        {"timestamp": at(n), "tags": [f"t{n % 3}", None], "by": {f"k{n}": "v"}} for n in range(50)
    ]
    table = pa.Table.from_pylist(
        rows,
        pa.schema(
            {
                "timestamp": pa.string(),
                "tags": pa.list_(pa.string()),
                "by": pa.map_(pa.string(), pa.string()),
            }
        ),
    )
    pq.write_table(
        table,
        out := io.BytesIO(),
        row_group_size=30,
        dictionary_pagesize_limit=40,
        write_batch_size=4,
        data_page_size=50,
    )
    assert payloads(scenario({"a.parquet": out.getvalue()})) == rows


def test_the_far_dates_that_spark_writes_do_not_wrap_round(scenario):
    ends = pa.array([START.replace(year=9999), START, None], pa.timestamp("us"))
    table = pa.table({"timestamp": [at(0), at(1), at(2)], "until": ends})
    pq.write_table(table, out := io.BytesIO(), use_deprecated_int96_timestamps=True)
    assert [it["until"] for it in payloads(scenario({"a.parquet": out.getvalue()}))] == [
        "9999-03-18T05:30:00.000000",
        "2025-03-18T05:30:00.000000000",
        None,
    ]


@pytest.mark.parametrize("seed", range(200))
def test_numbers_from_tables_of_digits_are_spelled_like_any_other(seed):
    chance = random.Random(seed)
    size, decimals = 10 ** chance.randint(-3, 7), chance.randint(0, 11)
    middle = chance.choice([0, size, -size])
    numbers = [round(middle + chance.uniform(-size, size), decimals) for _ in range(60)]
    numbers += chance.choice([[], [0.0, -0.0], [float("nan")], [None], [999_999.999_999_999]])
    least = chance.choice([-(2**63), -5, 0, 2**63 - 10])
    integers = [least + chance.randrange(10) for _ in range(60)]
    for column in pa.array(numbers, pa.float64()), pa.array(integers), pa.array(numbers[-1:] * 3):
        texts = interleaved(json_parts(column), len(column)).to_pylist()
        assert [it.decode() for it in texts] == json_values(column).to_pylist()


def test_the_size_of_repeated_texts_allows_for_nulls():
    texts = pa.DictionaryArray.from_arrays([0, 1, 0, None], pa.array(["x" * 100, None]))
    assert _plain_bytes(texts) == 200
    assert _plain_bytes(pa.DictionaryArray.from_arrays([0], pa.nulls(1, pa.string()))) == 0
