"""`verify` against a file, where any fault is easy to plant."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead import api
from playhead.targets.file.reader import FileReader
from playhead.targets.reader import Fetched
from playhead.verify import expected
from tests.engine.support import at, ndjson, with_fixtures, write


def options_for(folder, count=40, **options):
    rows = [{"timestamp": at(n * 3600), "n": n, "k": f"k{n % 3}"} for n in range(count)]
    files = {"a.ndjson": ndjson(rows[::2]), "b.ndjson": ndjson(rows[1::2])}
    return api.ReplayOptions(scenario=str(write(folder / "trial", files)), key="k", **options)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.ndjson"


@pytest.fixture
def target(output):
    return api.FileTarget(output=str(output))


def counts(verdict):
    names = "found", "missing", "altered", "repeats", "out_of_order", "others"
    return {name: count for name in names if (count := getattr(verdict, name))}


edits = st.lists(
    st.tuples(
        st.sampled_from(["lose", "change", "swap", "repeat", "foreign"]),
        st.integers(0, 29),
        st.integers(0, 29),
    ),
    max_size=5,
)


@with_fixtures
@given(edits)
def test_the_counts_are_those_of_a_plain_comparison(tmp_path, output, target, monkeypatch, edits):
    monkeypatch.setattr(expected, "_BLOCK_ROWS", 7)
    options = options_for(tmp_path)
    output.unlink(missing_ok=True)
    api.replay(options, target)
    sent = output.read_text().splitlines()
    lines = list(sent)
    for edit, one, other in edits:
        if edit == "lose":
            del lines[one]
        elif edit == "change":
            lines[one] = lines[one].replace("2025", "2026", 1)
        elif edit == "swap":
            lines[one], lines[other] = lines[other], lines[one]
        else:
            lines.insert(other, lines[one] if edit == "repeat" else '{"n": -1, "k": "other"}')
    output.write_text("\n".join(lines) + "\n")

    ours = [(json.loads(line)["n"], line) for line in lines if "other" not in line]
    arrived = list(dict.fromkeys(n for n, _ in ours))
    altered = {n for n, line in ours if line != sent[n]}
    wanted = Counter(
        found=len(set(arrived) - altered),
        missing=40 - len(arrived),
        altered=len(altered),
        repeats=len(ours) - len(arrived),
        others=len(lines) - len(ours),
    )
    for n in set(arrived) - altered:
        before = max((it for it in arrived if it < n and it % 3 == n % 3), default=n)
        wanted["out_of_order"] += arrived.index(n) < arrived.index(before)
    verdict = api.verify(options, target)
    assert counts(verdict) == dict(+wanted)
    assert verdict.ok == (wanted["missing"] + wanted["altered"] + wanted["out_of_order"] == 0)
    assert sum(day.expected for day in verdict.days) == verdict.expected == 40


def test_the_command_names_faults_by_file_and_line(tmp_path, output, target, playhead):
    options = options_for(tmp_path)
    api.replay(options, target, verify=True)
    command = ["verify", "--scenario", options.scenario, "--key=k", "--target=file", "--output"]
    assert playhead(*command, output).returncode == 0
    lines = output.read_text().splitlines(keepends=True)
    output.write_text("".join(lines[:5] + lines[6:]))
    done = playhead(*command, output)
    assert (done.returncode, "b.ndjson:3: missing" in done.stdout) == (1, True)
    facts = json.loads(playhead(*command, output, "--json").stdout)
    names = "expected", "found", "missing", "altered", "repeats", "out_of_order"
    assert [facts[name] for name in names] == [40, 39, 1, 0, 0, 0]
    by_day = {(it["stream"], it["day"]): it["missing"] for it in facts["days"]}
    assert (len(by_day), by_day["b", "2025-03-18"]) == (4, 1)
    gone = playhead(*command, tmp_path / "nothing")
    assert (gone.returncode, "there is no file" in gone.stderr) == (2, True)


def test_a_target_that_cannot_be_read_back_is_refused_before_sending(tmp_path, playhead):
    done = playhead("replay", "--scenario", options_for(tmp_path).scenario, "--verify")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot be read back" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"retime": "shift", "passes": 3},
        {"retime": "wall", "passes": 2},
        {"duration": "100ms", "max_rate": 1000},
    ],
)
def test_a_run_with_times_or_an_end_of_its_own_needs_its_checkpoint(
    tmp_path, output, target, options
):
    options, store = options_for(tmp_path, **options), api.CheckpointFile(tmp_path / "c.json")
    sent = api.replay(options, target, store=store, verify=True).sent
    with pytest.raises(api.BadInput, match="--checkpoint"):
        api.verify(options, target)
    assert counts(api.verify(options, target, store=store)) == {"found": sent}
    output.write_text(output.read_text().replace('"n": 0,', '"n": 9,', 1))
    assert counts(api.verify(options, target, store=store)) == {"found": sent - 1, "altered": 1}


def test_a_shaped_replay_verifies_with_its_shape_alone(tmp_path, target, monkeypatch):
    monkeypatch.setenv("PLAYHEAD_MASK_KEY", "a key that is long enough")
    shape = {"copies": 3, "late": "20%:5h", "duplicate": "20%", "mask": ["n"], "set": ["env=t"]}
    sent = api.replay(options_for(tmp_path, **shape), target).sent
    verdict = api.verify(options_for(tmp_path, **shape), target)
    assert counts(verdict) == {"found": 120, "repeats": sent - 120}
    assert not api.verify(options_for(tmp_path, **shape | {"set": ["env=u"]}), target).ok


def test_no_hint_is_given_that_a_duration_would_defeat(tmp_path, target):
    with pytest.raises(api.BadInput, match=r"--checkpoint\.$"):
        api.verify(options_for(tmp_path, duration="1s", passes=2), target)


def test_an_empty_window_is_not_called_verified(tmp_path, target):
    verdict = api.verify(options_for(tmp_path, start="2030-01-01"), target)
    assert str(verdict) == "Nothing to verify: this replay of trial has no events."


def test_the_first_faults_are_named_in_the_order_of_play(tmp_path, output, target, monkeypatch):
    monkeypatch.setattr(expected, "_BLOCK_ROWS", 3)
    output.write_text("")
    places = [it.place for it in api.verify(options_for(tmp_path), target).faults]
    assert places == [f"{name}.ndjson:{line}" for line in range(1, 6) for name in "ab"]


def test_a_long_read_outlasts_more_failures_than_one_budget_allows(tmp_path, target, monkeypatch):
    def read(self, start, stop):
        [(partition, offset)] = start.items()
        whole = next(read_well(self, {partition: 0}, stop))
        if rows := [n for n, it in enumerate(whole.offsets) if it >= offset][:5]:
            parts = list(vars(whole).values())[1:]
            yield Fetched(partition, *([part[row] for row in rows] for part in parts))
            raise api.PassingError("the connection dropped")

    options, read_well = options_for(tmp_path, retry_budget="10ms"), FileReader.read
    api.replay(options, target)
    monkeypatch.setattr(FileReader, "read", read)
    assert counts(api.verify(options, target)) == {"found": 40}
