"""`playhead list` and `playhead inspect`, as a user runs them."""

import json

import pytest

from playhead.core.credentials import default_chain
from playhead.inspection import overview
from playhead.inspection.views import list_page

EVENT = '{"timestamp":"2025-01-01T00:00:0%dZ"}\n'
TITLE = "[bold]Not bold[/bold] :smile: \x1b[2J\nSecond line"
SHOWN_TITLE = "[bold]Not bold[/bold] :smile: \\x1b[2J\\nSecond line"


@pytest.fixture
def scenarios(tmp_path):
    files = {
        "a-broken/cut.ndjson": EVENT % 0 + "{",
        "b-empty/README.md": "",
        "c-good/scenario.yaml": f"title: {json.dumps(TITLE)}",
        "c-good/[red]速度.ndjson": EVENT % 0 + EVENT % 4,
        "c-good/plain.ndjson": EVENT % 1,
    }
    for name, text in files.items():
        path = tmp_path / "scenarios" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path / "scenarios"


def test_an_empty_folder_lists_the_bundled_scenarios(playhead):
    found = json.loads(playhead("list", "--json").stdout)
    assert [it["events"] for it in found] == [3501, 2400, 3240, 136, 72]
    assert (found[0]["id"], found[0]["first"]) == ("01-ais-dark-near-cable", "2025-03-18T05:30:00Z")


def test_a_broken_scenario_does_not_stop_the_list(playhead, scenarios):
    result = playhead("list")
    assert (result.returncode, result.stderr) == (0, "")
    broken, empty, good, _ = result.stdout.split("\n\n")
    assert "cut.ndjson:2: is not valid JSON" in broken
    assert "holds no data files" in empty
    assert good.splitlines() == [
        f"c-good  {SHOWN_TITLE}",
        "  3 events over 4 s from 2025-01-01T00:00:00Z",
        "  [red]速度, plain",
    ]


def test_a_large_scenario_is_listed_without_being_read(scenarios, monkeypatch):
    monkeypatch.setattr(overview, "MOST_READ_BYTES", 10)
    broken, *_ = found = list(overview.overviews(str(scenarios), default_chain()))
    assert (broken.problem, broken.events, broken.streams) == (None, None, ["cut"])
    assert f"{broken.file_bytes} B of files" in str(list_page(found))


def test_inspect_keeps_text_as_text_and_columns_in_line(playhead, scenarios):
    narrow = {"PYTHONIOENCODING": "ascii", "COLUMNS": 20}
    result = playhead("inspect", "--scenario", "c-good", "--pace", "accelerated", 2, env=narrow)
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert lines[0] == f"c-good  {SHOWN_TITLE}"
    assert f"[red]速度  00:00:00  █{'·' * 38}█  00:00:04" in lines
    assert f"plain      00:00:01  {'·' * 10}█{'·' * 29}  00:00:01" in lines
    assert lines[-4:-2] == ["At 2x", "  Takes            2 s"]
    assert "\x1b" not in result.stdout


def test_inspect_takes_the_window_pace_and_pack_and_prints_json(playhead, scenarios):
    options = ["--scenario", "c-good", "--end", "+2s", "--pace", "realtime", "--pack", "--json"]
    facts = json.loads(playhead("inspect", *options).stdout)
    assert (facts["title"], facts["events"]) == (TITLE, 2)
    assert (facts["replay"]["seconds"], facts["replay"]["packed"]) == (1, True)
    assert [stream["name"] for stream in facts["streams"]] == ["[red]速度", "plain"]


def test_a_data_file_is_listed_as_a_scenario(scenarios):
    files = {"ships.csv": "seen\n2025-01-01\n", "c-good.ndjson": EVENT % 0, "README.md": "x"}
    files["scenario.yaml"] = "streams: {ships: {time_field: seen}}"
    for name, text in files.items():
        (scenarios / name).write_text(text, encoding="utf-8")
    found = {it.id: it.events for it in overview.overviews(str(scenarios), default_chain())}
    assert found == {"a-broken": None, "b-empty": None, "c-good": 3, "c-good.ndjson": 1, "ships": 1}
