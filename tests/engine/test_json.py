import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.core import limits
from playhead.core.errors import BadInput
from tests.engine.support import (
    at,
    ndjson,
    payload,
    replay,
    replay_lines,
    strict_json,
    timed,
    with_fixtures,
)

TIME = f'"timestamp":"{at(0)}"'
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("name", ["a.ndjson", "a.json"])
def test_digits_are_never_rewritten(scenario, name):
    values = '"a":228930314431312345,"b":18446744073709551617,"c":1.10,"d":1e999,"e":-0.0'
    record = f"{{{TIME},{values}}}"
    (line,) = replay_lines(scenario({name: record if name == "a.ndjson" else f"[\n{record}\n]"}))
    assert line.startswith(record[:-1].encode())


@with_fixtures
@given(
    st.lists(st.dictionaries(st.text(max_size=5), VALUES, max_size=3), max_size=4), st.booleans()
)
def test_the_control_fields_are_spliced_onto_any_object(scenario, extras, as_ascii):
    records = [{**extra, "timestamp": at(n)} for n, extra in enumerate(extras)]
    text = "".join(json.dumps(record, ensure_ascii=as_ascii) + "\n" for record in records)
    assert [payload(event) for event in replay(scenario({"a.ndjson": text}))] == records


@settings(with_fixtures, max_examples=150)
@given(
    st.integers(0, 70),
    st.integers(0, 2),
    st.binary(max_size=2) | st.sampled_from([b"NaN", b'"', b"\\", b"}", b"}{"]),
)
def test_a_damaged_line_is_refused_or_comes_out_as_strict_json(scenario, place, removed, added):
    line = f'{{"a":[1.5,"x\\n",{{"b":null}}],{TIME},"c":2}}'.encode()
    folder = scenario({"a.ndjson": line[:place] + added + line[place + removed :]})
    try:
        lines = replay_lines(folder)
    except BadInput as error:
        assert str(error).startswith("a.ndjson:")
    else:
        assert [strict_json(it.decode())["_stream"] for it in lines] == ["a"]


@pytest.mark.parametrize("name", ["a.ndjson", "a.json"])
def test_bom_crlf_blank_lines_and_no_final_newline_change_nothing(scenario, name):
    lines = [
        json.dumps({"timestamp": at(n), "s": "a\u2028b"}, ensure_ascii=False) for n in range(3)
    ]
    clean = replay(scenario({name: "\n".join(lines) + "\n"}))
    saved = replay(scenario({name: "\ufeff" + "\r\n \r\n".join(lines)}))
    assert [(payload(it), it["_event_id"]) for it in saved] == [
        (payload(it), it["_event_id"]) for it in clean
    ]


def test_meta_lines_are_no_events_wherever_they_are(scenario):
    meta = {"__meta__": "synthetic", "timestamp": at(0)}
    records = [
        meta,
        {"timestamp": at(1), "__meta__": "data"},
        meta,
        {"x": meta, "timestamp": at(2)},
    ]
    assert [payload(it) for it in replay(scenario({"a.ndjson": ndjson(records)}))] == records[1::2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"timestamp": "2025-03', "cut short"),
        (b'{"a": 1} {"a": 2}', "trailing characters"),
        (b"[1, 2]", "not a JSON object"),
        (b'{%b,"a":"\xe4"}' % TIME.encode(), "not UTF-8"),
        (b'{%b,"a":%b%b}' % (TIME.encode(), b"[" * 256, b"]" * 256), "limit of 256 levels"),
        (b'{"a":' + b"[" * 100_000, "limit of 256 levels"),
        (b'{"a":"' + b"x" * (limits.RECORD_BYTES + 1) + b'"}', "limit of 16,777,216 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_or_skipped(scenario, tmp_path, line, cause):
    folder = scenario({"a.ndjson": timed(0, 1).encode() + line + b"\n" + timed(3, 4).encode()})
    with pytest.raises(BadInput, match=rf"a\.ndjson:3: .*{cause}"):
        replay(folder)
    assert len(replay(folder, on_bad_record="skip")) == 4
    assert json.loads((tmp_path / "demo.rejects.ndjson").read_bytes())["place"] == "a.ndjson:3"


def test_brackets_in_strings_and_long_arrays_are_no_nesting(scenario):
    record = {"timestamp": at(0), "text": "[" * 999, "ring": [[1, 2]] * 999}
    assert payload(*replay(scenario({"a.ndjson": ndjson([record])}))) == record


def test_line_numbers_count_on_across_pieces(scenario, tiny_memory):
    with pytest.raises(BadInput, match=r"a\.ndjson:52: "):
        replay(scenario({"a.ndjson": timed(*range(50)) + "\n{"}))


def test_a_broken_array_names_its_line(scenario):
    with pytest.raises(BadInput, match=r"a\.json:3: is not valid JSON"):
        replay(scenario({"a.json": f"[\n{{{TIME}}},\n{{oops}}\n]"}))


@pytest.mark.parametrize("name", ["a.ndjson", "a.json", "a.csv"])
def test_utf_16_is_refused_by_name(scenario, name):
    with pytest.raises(BadInput, match="UTF-8"):
        replay(scenario({name: timed(0, 1).encode("utf-16")}))


def test_a_file_of_bad_records_only_is_an_error_even_when_skipping(scenario):
    with pytest.raises(BadInput, match="Every record is bad"):
        replay(scenario({"a.ndjson": '{"a":1}\n'}), on_bad_record="skip")


def test_the_rejects_file_overwrites_nothing_else(scenario):
    folder = scenario({"a.ndjson": timed(0) + "{\n"})
    with pytest.raises(BadInput, match="holds something else"):
        replay(folder, on_bad_record="skip", rejects=str(folder / "a.ndjson"))


def test_damaged_and_exploding_archives_are_refused(scenario):
    with pytest.raises(BadInput, match=r"a\.ndjson\.gz: is not whole gzip"):
        replay(scenario({"a.ndjson.gz": gzip.compress(timed(*range(999)).encode())[:-99]}))
    with pytest.raises(BadInput, match="unpacks to more than 500 times"):
        replay(scenario({"a.ndjson.gz": gzip.compress(b"\n" * 2**20) * 70}))


@pytest.mark.parametrize("size", [900, 965, 1024, 70_000])
@pytest.mark.parametrize("name", ["a.ndjson", "a.json"])
def test_the_length_of_the_first_line_changes_nothing(scenario, name, size):
    assert [it["n"] for it in replay(scenario({name: timed(0, 1, pad="x" * size)}))] == [0, 1]
