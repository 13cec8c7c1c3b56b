"""where, set and drop through a whole replay, and all options together."""

import io
import json
import operator
import random
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from playhead.core.errors import BadInput, worded
from playhead.core.options import ReplayOptions, validated
from tests.engine.support import at, ndjson, schedule_of, timed
from tests.shape.support import (
    ABSENT,
    any_path,
    awkward_object,
    get,
    put,
    remove,
    sent,
)

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def awkward_lines(chance, count):
    return [
        awkward_object(
            chance, first=[f'"timestamp":"{at(n // 2)}","n":{n},"dev":"d{chance.randrange(4)}"']
        )
        for n in range(count)
    ]


def holds(value, sign, number):
    is_number = type(value) in (int, float)
    if sign in OPERATORS:
        return is_number and OPERATORS[sign](value, number)
    return (is_number and value == number) == (sign == "=")


def runs_into_objects(line, path):
    def has_object(value):
        return isinstance(value, tuple) or (isinstance(value, list) and any(map(has_object, value)))

    return any(
        name == path.partition(".")[0] and isinstance(value, list) and has_object(value)
        for name, value in json.loads(line, object_pairs_hook=tuple)
    )


@pytest.mark.parametrize("seed", range(15))
def test_any_combination_agrees_with_a_few_lines_on_parsed_records(scenario, any_memory, seed):
    chance = random.Random(seed)
    lines = awkward_lines(chance, 70)
    records = list(map(json.loads, lines))

    def present(count):
        paths = (any_path(chance) for _ in range(200))
        paths = (it for it in paths if any(get(record, it) is not ABSENT for record in records))
        return list({it.split(".")[0]: it for it in paths}.values())[:count]

    filtered, masked, given, dropped = present(4)
    sign, number = (
        chance.choice([*OPERATORS, "=", "!=", "!=", "!="]),
        chance.choice([12, 1000, 12.5]),
    )
    every = {
        "where": [f"{json.dumps(filtered)}{sign}{number}"],
        "mask": [masked, "dev"],
        "set": [f'{given}={{"k": [1]}}', "env=staging"],
        "drop": [dropped],
        "rename_stream": ["a=b"],
        "copies": 3,
        "late": "30%:9s",
        "duplicate": "20%",
    }
    options = {name: value for name, value in every.items() if chance.random() < 0.6}
    folder = scenario({"a.ndjson": "\n".join(lines)})
    events = sent(folder, key="dev", seed=seed, on_bad_record="skip", **options)

    if "mask" in options and "." in masked:
        records = [it for it in records if not runs_into_objects(lines[it["n"]], masked)]
    if "where" in options:
        records = [it for it in records if holds(get(it, filtered), sign, number)]
    wanted = {record["n"]: record for record in records}
    firsts = [it for it in events if not it.is_repeat]
    assert Counter(it.record["n"] for it in firsts) == dict.fromkeys(
        wanted, options.get("copies", 1)
    )
    assert len({it.id for it in events}) == len(firsts)
    assert {it.stream for it in events} <= {b"b" if "rename_stream" in options else b"a"}
    pseudonyms = set()
    for event in events:
        record, expected = event.record, json.loads(lines[event.record["n"]])
        assert event.key == record["dev"].encode()
        if "mask" in options and (old := get(expected, masked)) not in (ABSENT, None, ""):
            assert get(record, masked) != old
            put(expected, masked, get(record, masked))
        pseudonyms.add((expected["dev"], record["dev"].partition("-copy")[0]))
        expected["dev"] = record["dev"]
        if "set" in options:
            put(expected, given, {"k": [1]})
            expected["env"] = "staging"
        if "drop" in options:
            remove(expected, dropped)
        assert record == expected
    assert len(pseudonyms) == len(dict(pseudonyms)) == len({new for _, new in pseudonyms})
    assert all((old != new) == ("mask" in options) for old, new in pseudonyms)
    for key in {it.key for it in events}:
        on_time = [it.record["n"] for it in events if it.key == key and not it.delay]
        assert on_time == sorted(on_time)


VALUES = [9, 10, 10.0, "10", "10.00", 10.5, 100, "abc", "a,b", "", None, True, 2**53 + 1, "007"]


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("v>10", [10.5, 100, 2**53 + 1]),
        ("v <= 10", [9, 10, 10.0, "10", "10.00", "007"]),
        ("v=10", [10, 10.0, "10"]),
        ("v==1e1,abc", [10, 10.0, "abc"]),
        ('v="a,b"', ["a,b"]),
        ("v=007", ["007"]),
        ("v=true", [True]),
        ("v=", ["", None]),
        ("v=null", [None]),
        ("v>=ab", ["abc", True]),
        (f"v>{2**53}", [2**53 + 1]),
        (f"v={2**53}", []),
        ("v!=9,10,10.5,100,abc,007", ["10.00", "a,b", "", None, True, 2**53 + 1]),
    ],
)
def test_numbers_compare_as_numbers_and_text_as_text(scenario, condition, kept):
    folder = scenario({"a.ndjson": ndjson({"timestamp": at(0), "v": it} for it in VALUES)})
    assert repr([it.record["v"] for it in sent(folder, where=[condition])]) == repr(kept)


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), out := io.BytesIO())
    return out.getvalue()


ROWS = [{"timestamp": at(n), "Dev": 7 + n, "Kn": 9.5 + n, "Note": "x"} for n in range(3)]
FORMATS = {
    "a.csv": "timestamp,Dev,Kn,Note\n"
    + "".join(",".join(map(str, it.values())) + "\n" for it in ROWS),
    "a.parquet": parquet(ROWS),
    "a.json": json.dumps(ROWS, indent=2),
    "a.ndjson": ndjson(ROWS),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_shaped_alike_and_tables_in_any_letter_case(scenario, name):
    case = str if "json" in name else str.lower
    options = {"where": case("Kn>10"), "mask": case("Dev"), "drop": case("Note"), "set": "env=1"}
    events = sent(scenario({name: FORMATS[name]}), key=case("Dev"), copies=2, **options)
    expected = sent(
        scenario({"a.ndjson": ndjson(ROWS[1:])}),
        key="Dev",
        mask="Dev",
        drop="Note",
        set="env=1",
        copies=2,
    )
    assert [(it.record, it.key) for it in events] == [(it.record, it.key) for it in expected]
    assert len({it.record["Dev"] for it in events} - {8, 9}) == 4


def test_the_json_of_a_message_is_shaped_and_other_messages_stay(scenario):
    files = {
        "t/1_a.json": '{\n  "a": 1,\n  "b": 2\n}\n',
        "t/2_b.xml": "<b>2</b>",
        "t/3_c.json": "[1]",
    }
    events = sent(scenario(files), set=["a=x"], drop=["b"])
    assert [it.payload for it in events] == [b'{\n  "a": "x"\n}\n', b"<b>2</b>", b"[1]"]
    assert len(sent(scenario(files), where=["b=2.0"])) == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.50", Decimal("1.50")),
        ("007", "007"),
        ('"1"', "1"),
        ("", ""),
        ("a=b", "a=b"),
        ("NaN", "NaN"),
        ("{\n}", {}),
    ],
)
def test_a_value_that_is_json_is_set_as_json(scenario, text, value):
    (event,) = sent(scenario({"a.ndjson": timed(0)}), set=[f"v={text}"])
    assert repr(json.loads(event.payload, parse_float=Decimal)["v"]) == repr(value)
    assert b"\n" not in event.payload


def test_a_dropped_time_or_key_still_orders_and_ids_stay_distinct(scenario):
    folder = scenario({"a.ndjson": timed(5, 0, 9, k="x")})
    events = sent(folder, key="k", drop=["timestamp", "k", "n"])
    assert [(it.payload, it.key, it.offset) for it in events] == [
        (b"{}", b"x", it) for it in (0, 5, 9)
    ]
    assert len({it.id for it in events}) == 3


def test_a_filter_keeps_ids_and_says_what_it_removed(scenario):
    folder = scenario({"a.ndjson": timed(0, 1, 2)})
    assert sent(folder, where=["n>0"])[0].id == sent(folder)[1].id
    for condition, words in (("n>0", "1 record, and kept 2"), ("n>7", "3 records, which is all")):
        (note,) = schedule_of(folder, where=[condition]).notes
        assert f"The filter removed {words}" in worded(note)


def test_scenario_yaml_takes_every_option_and_flags_add_to_it(scenario):
    manifest = """
        key: k
        mask: secret
        set: {env: test, level: 2}
        rename_stream: {a: alpha}
        copies: 2
        where: [n>0]
        streams:
          b: {where: {n: [0, 2]}, drop: [k]}
    """
    data = timed(0, 1, 2, k="x", secret="hidden")
    folder = scenario({"a.ndjson": data, "b.ndjson": data, "scenario.yaml": manifest})
    assert len(sent(folder)) == 8
    events = sent(folder, copies=1, where=["n<2"], set=["env=stage"], mask=["k"])
    assert [(it.stream, it.record["n"], "k" in it.record) for it in events] == [
        (b"b", 0, False),
        (b"alpha", 1, True),
    ]
    assert {(it.record["env"], it.record["level"]) for it in events} == {("stage", 2)}
    assert not any(b"hidden" in it.payload or it.key == b"x" for it in events)


@pytest.mark.parametrize("option", ["where", "mask", "drop", "vary"])
@pytest.mark.parametrize("path", ["knots", "inner"])
def test_a_field_that_no_record_has_is_refused(scenario, option, path):
    folder = scenario({"a.ndjson": timed(0, 1, kn=1, note='"knots":1', outer={"inner": 1})})
    with pytest.raises(BadInput, match=f"--{option}: no record has a field '{path}'"):
        schedule_of(folder, copies=2, **{option: [path + "=1" * (option == "where")]})


def test_a_field_that_only_removed_records_or_other_streams_have_is_accepted(scenario):
    folder = scenario({"a.ndjson": timed(0, x=None, y=1), "b.ndjson": timed(1, z=1)})
    assert len(sent(folder, where=["z=1", "x="], drop=["y"])) == 1


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("{stauts: moored}", "no record has a field 'stauts'"),
        ('{n: ">10"}', r'where: \["n>10"\]'),
        ("{n: <= 1}", "To compare"),
    ],
)
def test_a_filter_in_scenario_yaml_that_can_match_nothing_is_refused(scenario, where, words):
    folder = scenario({"a.ndjson": timed(0, status="moored"), "scenario.yaml": f"where: {where}"})
    with pytest.raises(BadInput, match=words):
        schedule_of(folder)


def test_both_ways_that_the_refusal_of_a_comparison_names_work(scenario):
    data = ndjson({"timestamp": at(0), "n": it} for it in (11, ">10", 9))
    for where, kept in (('["n>10"]', 11), ("""['n=">10"']""", ">10")):
        (event,) = sent(scenario({"a.ndjson": data, "scenario.yaml": f"where: {where}"}))
        assert event.record["n"] == kept


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("where", "speed", "is no condition"),
        ("where", "=1", "is no condition"),
        ("where", "speed=>10", "not one condition"),
        ("where", "a>1 and b<2", "not one condition"),
        ("where", "a='x'", "double quotes"),
        ("where", "a>1,5", "takes one value"),
        ("where", "a=1,b=2", "not one condition"),
        ("set", "env", "name=value"),
        ("set", "_stream=x", "own fields"),
        ("mask", " ", "needs a name"),
        ("rename_stream", "a=b c", "cannot name a topic"),
        ("late", "5%", "like 5%:2m"),
        ("late", "101%:1m", "at most 100%"),
        ("late", "5%:soon", "no duration"),
        ("duplicate", "0.01", "no share"),
        ("copies", "100001", "100000"),
        ("ramp", "1m", "--max-rate"),
    ],
)
def test_a_value_that_cannot_be_meant_is_refused_with_its_option(option, value, words):
    with pytest.raises(BadInput, match=f"--{option.replace('_', '-')}: .*{words}"):
        validated(ReplayOptions, {"scenario": ".", option: value})


def test_a_field_that_another_option_has_taken_away_is_not_refused(scenario):
    folder = scenario({"a.csv": f"timestamp,Mail,Phone\n{at(0)},a,b\n"})
    (event,) = sent(folder, mask=["mail", "MAIL"], drop=["phone", "PHONE"])
    assert list(event.record) == ["timestamp", "Mail"] and event.record["Mail"] != "a"
