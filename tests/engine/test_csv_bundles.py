"""Many small CSV files share a tape, and nothing but the time that they take shows it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead import api
from playhead.core.errors import BadInput
from playhead.core.options import LoadOptions
from playhead.read import bundles, csv_bundles
from tests.engine.hints import refusal
from tests.engine.support import at, replay, times_of, with_fixtures


def load(folder, **options):
    return api.load(LoadOptions(scenario=str(folder), **options))


TOPS = ["timestamp,v"] * 4 + ['\ufeff"timestamp","v"', "Export\n\ntimestamp,v", "v,timestamp"]
CELLS = ["1", "2.5", "", "NA", "007", '"a,""b"""', '"two\nlines"', '"open', '5" pipe', "1,2"]
ROWS = st.one_of(
    st.builds("{},{}".format, st.integers(0, 3).map(at), st.sampled_from(CELLS[:4])),
    st.builds("{},{}".format, st.integers(0, 3).map(at), st.sampled_from(CELLS)),
    st.sampled_from(["", "never,x", "timestamp,v"]),
)
FILES = st.tuples(
    st.lists(ROWS, max_size=4), st.sampled_from(["\n", "\n", "\r\n", "\r"]), st.booleans()
)


@pytest.fixture(autouse=True)
def small_bundles(monkeypatch):
    monkeypatch.setattr(bundles, "MANY_FILES", 2)
    monkeypatch.setattr(bundles, "_FILES_PER_BUNDLE", 8)


@settings(with_fixtures, max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(FILES, min_size=3, max_size=7),
    st.lists(st.sampled_from(TOPS), min_size=2, max_size=2),
    st.sampled_from(["a/{0}", "a-2025-03-1{0}", "a/site={1}/{0}"]),
    st.sampled_from(["skip", "skip", "fail"]),
)
def test_they_give_the_same_together_as_one_by_one(
    scenario, monkeypatch, tmp_path, files, tops, name, mode
):
    def outcome(many):
        monkeypatch.setattr(bundles, "MANY_FILES", many)
        rejects.write_text("")
        try:
            timeline = api.merge(loaded := load(folder, **options))
        except BadInput as error:
            return str(error).splitlines()[0]  # a hint also looks at the records nearby
        return (
            [{**event, "_emit_ts": ""} for event in replay(folder, **options)],
            [timeline.place(position) for position in range(len(timeline))],
            [{**json.loads(it), "reason": ""} for it in rejects.read_text().splitlines()],
            timeline.file_digests(),
            loaded.decisions["a"].stored(),
        )

    monkeypatch.setattr("playhead.read.growth.QUIET_SECONDS", 0)
    contents = {
        name.format(n, n // 3) + ".csv": (end.join([tops[n // 4], *rows]) + end * is_ended).encode()
        for n, (rows, end, is_ended) in enumerate(files)
    }
    folder, rejects = scenario(contents), tmp_path / "rejects"
    options = {"on_bad_record": mode, "rejects": str(rejects)}
    assert outcome(2) == outcome(99)


def days(*tails):
    return {f"a/{n}.csv": f"Export\ntimestamp,v\n{at(n)},1\n{it}" for n, it in enumerate(tails)}


def test_they_share_tapes_and_a_changed_one_is_noticed(scenario, tmp_path):
    cache = tmp_path / "cache"
    folder = scenario(days(*[""] * 60))
    assert [event["v"] for event in replay(folder)] == [1] * 60
    assert 0 < len(list(cache.rglob("*.tape"))) < 20
    assert not list(cache.rglob("*.part"))
    (folder / "a/59.csv").write_text(f"Export\ntimestamp,v\n{at(59)},2\n")
    assert [event["v"] for event in replay(folder)] == [1] * 59 + [2]


@pytest.mark.parametrize("row", ["never,1\n", "timestamp,w\n", f"{at(0)},1,2\n", "3/4/2025,1\n"])
def test_an_error_names_the_file_and_its_line(scenario, row):
    assert str(refusal(scenario(days("", "", row, "")))).startswith("a/2.csv:4: ")


def test_the_deciding_cell_is_named_in_its_file(scenario):
    decisions = load(scenario(days("", "", f"{at(9)},ERR\n"))).decisions["a"]
    assert decisions.columns["v"].cell.place == "a/2.csv:4"


def test_the_repeated_hour_is_told_by_each_files_own_order(scenario):
    clocks = ["02:45", "03:00", "03:30", "03:00", "03:30", "04:00"]
    night = "timestamp\n" + "".join(f"2025-10-26 {it}\n" for it in clocks)
    files = {"a/1.csv": "timestamp\n2025-10-26 03:45\n", "a/2.csv": night}
    times = times_of(scenario(files), timezone="Europe/Helsinki")
    assert [(it - times[0]) // (60 * 10**9) for it in times] == [0, 15, 45, 60, 75, 105, 135]


def test_a_file_that_is_rewritten_during_the_load_is_read_again(scenario, monkeypatch):
    folder, content = scenario(days("", "", "")), csv_bundles._content

    def rewriting(file):
        found = content(file)
        if file.name == "a/2.csv":
            (folder / "a/1.csv").write_text(f"Export\ntimestamp,v\n{at(1)},7\n")
        return found

    monkeypatch.setattr(csv_bundles, "_content", rewriting)
    assert [event["v"] for event in replay(folder)] == [1, 7, 1]
    monkeypatch.setattr(csv_bundles, "_content", content)
    (folder / "a/1.csv").write_text(f"Export\ntimestamp,v\n{at(1)},1\n")
    assert [event["v"] for event in replay(folder)] == [1, 1, 1]
