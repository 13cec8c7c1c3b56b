"""The script, as Microsoft's parser and binder read it."""

import json
import subprocess
from pathlib import Path

import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead.api import BadInput, ReplayOptions, load, merge
from playhead.core.stream import CONTROL_FIELDS, Stream
from playhead.kql.names import mapping_name, table_name
from playhead.kql.options import KqlOptions
from playhead.kql.script import MARK, UNMARK_JSON, UNMARK_VALUE, kql_script
from playhead.kql.syntax import quoted
from playhead.kql.tables import table_with, tables_of
from tests.programs import node_and_package

ODD_FIELDS = [
    *("where", "True", "date", "sog-kn", "a.b", "1st", "höhe", "速度", "speed (km/h)"),
    *("speed_km_h", "speed [km/h]", "__id", "", " padded ", "it's", 'a"b', "back\\slash"),
    *("a\n.drop table ais", "```", "\x1b[2J\x7f", "a\u2028b", "🚢", "record", "x" * 2000),
]
ODD_STREAMS = ["where", 'a"\n.drop table b', "playhead_landing", "\x07"]


class Kusto:
    def __init__(self, process):
        self._process = process
        self.keywords = json.loads(process.stdout.readline())

    def run(self, *scripts):
        print(json.dumps(scripts), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@pytest.fixture(scope="module")
def kusto():
    """One process for all tests, since the parser takes seconds to start."""
    node, _ = node_and_package("@kusto/language-service-next")
    command = [node, Path(__file__).with_name("check.js")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        yield Kusto(process)


def script_for(tables, **options):
    return kql_script("a test", tables, KqlOptions(**options))


SMALL = [table_with(Stream("ais"), {"mmsi": "long", "extra": "dynamic", "moving": "bool"})]


@pytest.mark.parametrize(
    ("scenario", "streams"),
    [
        pytest.param(
            "03-loitering-critical-infra", ["ais", "drone_radar", "mac"], marks=pytest.mark.slow
        ),
        ("04-harbour-exercise", ["alerts"]),
    ],
)
def test_each_stream_gets_a_table_a_mapping_a_policy_and_a_view(kusto, scenario, streams):
    tables = tables_of(merge(load(ReplayOptions(scenario=scenario, stream=streams))))
    made = kusto.run(script_for(tables))
    assert made["problems"] == []
    assert set(made["tables"]) == {"playhead_landing", *(table.stream for table in tables)}
    for table in tables:
        name, columns = table.stream, [[it.name, it.type] for it in table.columns]
        assert made["tables"][name] == columns
        assert made["mappings"][name] == {
            "name": mapping_name(name),
            "entries": [{"column": it, "Properties": {"Path": f"$.{it}"}} for it, _ in columns],
        }
        assert made["policies"][name]["Source"] == "playhead_landing"
        assert made["functions"][f"playhead_rows_{name}"] == [name, *(it for it, _ in columns)]
        assert sorted(made["views"][name]["columns"]) == sorted(columns)


@pytest.mark.parametrize(
    ("right", "wrong", "problem"),
    [
        (".create-merge table ais", ".create-marge table ais", "Expected"),
        (".alter table", ".altar table", "Not understood"),
        (".execute database", ".exekute database", "Not understood"),
        ("tolong(", "tolonk(", "tolonk"),
        ("playhead_marked(text)", "playhead_marked(txt)", "txt"),
        ("tostring(marked[", "tostring(markd[", "markd"),
        ("tolong(", "toreal(", "not those of ais"),
        ("by _event_id", "by _event", "_event"),
        ('playhead_rows_ais()"', 'playhead_rows()"', "playhead_rows"),
    ],
)
def test_the_check_fails_on_a_mistake(kusto, right, wrong, problem):
    script = script_for(SMALL)
    assert kusto.run(script)["problems"] == []
    assert problem in "\n".join(kusto.run(script.replace(right, wrong))["problems"])


def test_odd_fields_each_get_a_column(kusto):
    table = table_with(Stream("odd"), dict.fromkeys(ODD_FIELDS, "string"))
    script = script_for([table])
    made = kusto.run(script)
    assert made["problems"] == []
    names = dict(zip(ODD_FIELDS, (name for name, _ in made["tables"]["odd"]), strict=False))
    assert len(set(names.values())) == len(ODD_FIELDS)
    assert all(names[it] == it for it in ("where", "sog-kn", "a.b", "速度", "speed_km_h"))
    assert names["it's"] == "it_s"
    paths = {it["column"]: it["Properties"]["Path"] for it in made["mappings"]["odd"]["entries"]}
    assert [paths[names[it]] for it in ("a.b", "it's", "```")] == [
        *("$['a.b']", """$["it's"]""", "$['```']")
    ]
    read = made["functions"]["playhead_rows_odd"][1:-4]
    assert [json.loads(it)[0] if it.startswith('["') else it for it in read] == ODD_FIELDS
    assert all(line.isprintable() for line in script.split("\n"))


def test_odd_streams_each_get_a_table(kusto):
    made = kusto.run(script_for([table_with(Stream(name), {}) for name in ODD_STREAMS]))
    assert made["problems"] == []
    assert list(made["tables"]) == ["playhead_landing", *map(table_name, ODD_STREAMS)]
    assert [literals[0] for literals in made["functions"].values()][2:-1] == ODD_STREAMS[:-1]


def test_every_keyword_of_the_parser_is_quoted(kusto):
    assert len(kusto.keywords) > 200
    assert [it for it in kusto.keywords if quoted(it) == it and not it.startswith("__")] == []


def test_two_streams_never_share_a_table():
    tables = [table_with(Stream(name), {}) for name in ("a/b", table_name("a/b"))]
    with pytest.raises(BadInput, match="would share the table"):
        script_for(tables)


def test_a_route_leaves_out_the_other(kusto):
    direct, landing = (script_for(SMALL, route=route) for route in ("direct", "landing"))
    assert 'Eventstream filter _stream == "ais"' in direct
    assert "Eventstream filter" not in landing
    direct, landing = kusto.run(direct), kusto.run(landing)
    assert direct["problems"] == landing["problems"] == []
    assert [list(direct[it]) for it in ("mappings", "policies", "views")] == [["ais"], [], ["ais"]]
    assert [list(landing[it]) for it in ("mappings", "policies", "views")] == [
        *(["playhead_landing"], ["ais"], ["ais"])
    ]


def test_packed_events_take_the_same_routes():
    script = script_for(SMALL, pack=True, route="direct")
    assert "a record a line" in script
    assert 'Eventstream filter _stream == "ais"' in script


def test_a_stream_may_gain_and_lose_fields_without_losing_its_table(kusto):
    versions = [{"a": "long", "z": "string"}, {"new": "real", "z": "string", "a": "long"}, {}]
    scripts = [script_for([table_with(Stream("s"), it)]) for it in versions]
    assert kusto.run(*(it.replace("(s | take 0), ", "") for it in scripts))["problems"]
    made = kusto.run(*scripts)
    assert made["problems"] == []
    assert [name for name, _ in made["tables"]["s"]] == ["a", "z", *CONTROL_FIELDS, "new"]


def replaced(text, replacement):
    """By RE2, which is Kusto's library too."""
    return pc.replace_substring_regex(text, *replacement).as_py()


_TEXTS = st.text('a1#~"\\ä\n') | st.sampled_from(["2025-03-18T05:30:00", "007", "1.10", "#1"])
_VALUES = st.recursive(
    _TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(_TEXTS, _VALUES, max_size=4))
def test_the_landing_route_gives_kusto_no_text_to_reinterpret_and_gets_each_back(record):
    def refuse(number):
        raise AssertionError(f"{number} is left for Kusto to round")

    marked = replaced(json.dumps(record), MARK)
    marked = json.loads(marked, parse_int=refuse, parse_float=refuse)
    for field, value in record.items():
        held = marked[f"~{field}#"]
        if isinstance(held, str):
            assert held.startswith("~")
            assert replaced(held, UNMARK_VALUE) == (value if value == str(value) else repr(value))
        else:
            assert replaced(json.dumps(held), UNMARK_JSON) == json.dumps(value)


def test_local_times_are_kept_out_of_dynamic_and_of_eventstreams_filter(kusto, tmp_path):
    (tmp_path / "meter.csv").write_text("timestamp,kw\n2025-03-18T05:30:00,1\n", encoding="utf-8")
    options = ReplayOptions(scenario=tmp_path, timezone="Europe/Helsinki")
    script = script_for(tables_of(merge(load(options))))
    assert 'timestamp = playhead_text(marked, "timestamp")' in script
    assert "Eventstream filter _stream" not in script
    made = kusto.run(script)
    assert made["problems"] == []
    for function, replacements in {"marked": MARK, "text": UNMARK_VALUE + UNMARK_JSON}.items():
        assert (
            tuple(made["functions"][f"playhead_{function}"][-len(replacements) :]) == replacements
        )


def test_the_tables_are_those_of_the_shaped_replay(playhead, kusto):
    shape = "--rename-stream", "ais=test", "--drop", "name", "--set", "env=staging"
    done = playhead("kql", "--scenario", "01-ais-dark-near-cable", "--stream", "ais", *shape)
    made = kusto.run(done.stdout)
    assert (made["problems"], list(made["tables"])) == ([], ["playhead_landing", "test"])
    columns = dict(made["tables"]["test"])
    assert (columns["env"], "name" in columns) == ("string", False)


def test_the_command_prints_a_script_without_a_blank_line(playhead):
    result = playhead("kql", "--scenario", "01-ais-dark-near-cable", "--stream", "mac")
    assert (result.returncode, result.stderr) == (0, "")
    assert ".create-merge table mac (" in result.stdout
    assert "table ais" not in result.stdout
    assert all(result.stdout.splitlines())


def test_the_table_for_laps_has_the_fields_that_laps_sends(playhead, kusto):
    lap = playhead("laps", "--race-id", "2024_1", "--lap", 1, "--driver", 15, "--target", "stdout")
    made = kusto.run(playhead("kql", "--laps", "--route", "direct").stdout)
    assert made["problems"] == []
    assert [name for name, _ in made["tables"]["laps"]] == list(json.loads(lap.stdout))
    refused = playhead("kql", "--laps", "--scenario", "x")
    assert (refused.returncode, refused.stdout) == (2, "")
