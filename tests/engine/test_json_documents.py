"""JSON that is not one record a line."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.read.formats import json_stream
from tests.engine.hints import followed, refusal
from tests.engine.support import at, ndjson, payload, replay, schedule_of, with_fixtures

RECORDS = [{"timestamp": at(n), "n": n} for n in range(3)]
MANY = [{"timestamp": at(n), "n": [n, {"s": ']}\\"'}]} for n in range(40)]


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 150)
    monkeypatch.setattr(json_stream, "RECORD_BYTES", 600)


def payloads(folder, **options):
    return [payload(event) for event in replay(folder, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(it, indent=2) for it in RECORDS),
        json.dumps(RECORDS[0]) + ndjson(RECORDS[1:]),
        ndjson([RECORDS[:2], [], RECORDS[2:]]),
        json.dumps({"records": RECORDS}),
        json.dumps({"Records": RECORDS}, indent=1),
        ndjson([{"records": RECORDS[:1]}, {"records": RECORDS[1:]}]),
    ],
)
@pytest.mark.parametrize("name", ["a.json", "a.ndjson"])
def test_documents_in_a_row_and_wrappers_give_the_events_of_plain_lines(scenario, name, text):
    assert payloads(scenario({name: text})) == RECORDS


def test_wrapped_records_get_a_hint_for_their_own_time(scenario):
    files = {
        f"trail/2025/03/18/x_{n}.json.gz": gzip.compress(
            json.dumps({"Records": [{"eventTime": at(n)}] * 2}).encode()
        )
        for n in range(2)
    }
    options, events = followed(scenario(files))
    assert (options, len(events)) == ({"time_field": "eventTime"}, 4)


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (json.dumps({"made": at(9), "count": 3, "items": RECORDS}), "items"),
        (ndjson({"page": n, "data": {"rows": [it]}} for n, it in enumerate(RECORDS)), "data.rows"),
        (json.dumps([{"records": RECORDS[:1], "page": 1}, {"records": RECORDS[1:]}]), "records"),
    ],
)
def test_an_array_of_events_under_another_name_is_suggested(scenario, text, field):
    assert followed(scenario({"a.json": text})) == ({"records": field}, RECORDS)


def test_a_record_that_has_records_beside_its_own_time_is_one_event(scenario):
    record = {"records": RECORDS, "timestamp": at(0)}
    assert payloads(scenario({"a.json": ndjson([record] * 2)})) == [record] * 2


def test_a_document_without_the_stated_array_is_refused(scenario):
    folder = scenario({"a.json": ndjson([{"items": RECORDS}, {"error": "throttled"}])})
    assert "has no array 'items'" in str(refusal(folder, records="items"))


@pytest.mark.parametrize(
    "document",
    [
        MANY,
        {"records": MANY},
        {"bbox": [1, 2], "features": MANY, "type": "FeatureCollection"},
        {"n": [1], "items": MANY, "next": None},
        {"records": MANY, "next": None},
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_a_document_of_any_size_is_read_in_pieces(scenario, small_limits, document, indent):
    assert followed(scenario({"a.json": json.dumps(document, indent=indent)}))[1] == MANY


@pytest.mark.parametrize("document", [[{"a": "x" * 700}], {"a": "x" * 700}, [1] * 400])
def test_a_single_value_past_the_limit_is_refused(scenario, small_limits, document):
    assert "larger than the limit" in str(refusal(scenario({"a.json": json.dumps(document)})))


@pytest.mark.parametrize("document", [MANY, {"records": MANY}])
def test_a_fault_far_into_a_document_names_its_line(scenario, small_limits, document):
    lines = json.dumps(document, indent=1).splitlines()
    line = next(n for n, it in enumerate(lines, 1) if at(30) in it)
    for broken in ("\n".join(lines).replace(f'"{at(30)}"', "oops"), "\n".join(lines[:line])):
        assert str(refusal(scenario({"a.json": broken}))).startswith(f"a.json:{line}: is not valid")


@settings(with_fixtures, max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text('[]{}",\\ \né', max_size=8), max_size=8), st.integers(1, 200), st.booleans()
)
def test_elements_are_the_same_wherever_a_piece_ends(scenario, monkeypatch, texts, size, is_array):
    monkeypatch.setattr(json_stream, "PIECE_BYTES", size)
    records = [{"timestamp": at(n), it: [it, {}]} for n, it in enumerate(["", *texts])]
    each = [json.dumps(it, indent=1, ensure_ascii=False) for it in records]
    text = f" [ {' , '.join(each)} ] " if is_array else " ".join(each)
    assert payloads(scenario({"a.json": text})) == records


@pytest.mark.parametrize("write", [ndjson, json.dumps])
def test_hive_folders_give_json_records_their_fields(scenario, write):
    files = {
        "ev/device=d1/hour=5/part-0.json": write([RECORDS[0], {**RECORDS[1], "device": None}]),
        "ev/device=d%202/hour=6/part-0.json": write([{**RECORDS[2], "x": {"device": 1}}]),
    }
    folder = scenario(files)
    assert [(it["device"], it["hour"]) for it in replay(folder)] == [
        ("d1", 5),
        (None, 5),
        ("d 2", 6),
    ]
    assert schedule_of(folder, key="hour").read(0).keys.to_pylist() == [b"5", b"5", b"6"]


@pytest.mark.parametrize(("ending", "separators"), [("\n", (",", ":")), ("", (", ", ": "))])
def test_a_lone_object_keeps_the_id_that_it_has_always_had(scenario, ending, separators):
    (event,) = replay(scenario({"a.json": json.dumps(RECORDS[0]) + ending}))
    (line,) = replay(scenario({"a.ndjson": json.dumps(RECORDS[0], separators=separators)}))
    assert event["_event_id"] == line["_event_id"]
