"""A whole replay from Python, and the files that `playhead replay` writes beside it."""

import json

import pytest

from playhead import api
from tests.engine.support import Memory, at, payload, target_of, timed


def test_a_stage_that_is_handed_no_options_uses_those_that_were_loaded(scenario):
    folder = scenario({"a.ndjson": timed(0, 1, 7200)})
    options = api.ReplayOptions(
        scenario=str(folder), end="2025-03-18T08:00", timezone="Europe/Helsinki", passes=2
    )
    timeline = api.merge(api.load(options))
    assert api.send(api.pace(api.window(timeline)), target_of(Memory())).sent == 4
    later = api.ReplayOptions(scenario=str(folder), start=at(1))
    assert len(api.window(timeline, later).timeline) == 2


def test_events_are_what_a_replay_sends(scenario):
    folder, sink = scenario({"a.ndjson": timed(0, 3600, 7200)}), Memory()
    options = api.ReplayOptions(scenario=str(folder), start=at(1), passes=2, set=["env=test"])
    report = api.replay(options, target_of(sink))
    events = list(api.events(options.model_copy(update={"pace": "realtime"})))
    assert report.sent == len(events) == 4
    assert [it | {"_emit_ts": 0} for it in events] == [it | {"_emit_ts": 0} for it in sink.events]


def test_raw_to_stdout_shows_the_payloads_alone(scenario, playhead):
    folder = scenario({"a.ndjson": timed(0, 1), "t/1_x.xml": "<a>é</a>"})
    lines = playhead("replay", "--scenario", folder, "--raw").stdout.splitlines()
    assert lines == [timed(0, 1).splitlines()[0], "<a>é</a>", timed(0, 1).splitlines()[1]]


def test_the_report_and_the_disturbed_events_are_written_as_json(scenario, playhead, tmp_path):
    folder = scenario({"a.ndjson": timed(*range(100))})
    files = ["--report", "r.json", "--disturbed", "d.ndjson"]
    for _ in range(2):  # its own earlier files are replaced
        done = playhead(
            "replay", "--scenario", folder, "--duplicate", "10%", "--max-rate", 2000, *files
        )
        assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "r.json").read_text())
    sent = [payload(json.loads(line))["n"] for line in done.stdout.splitlines()]
    assert (report["sent"], report["rate_asked"]) == (len(sent), pytest.approx(2000))
    assert len((tmp_path / "d.ndjson").read_text().splitlines()) == len(sent) - 100 > 0


@pytest.mark.parametrize("option", ["--report", "--disturbed"])
def test_a_report_replaces_no_other_file(scenario, playhead, tmp_path, option):
    notes = tmp_path / "notes.json"
    notes.write_text(text := '{"kind":"note"}')
    done = playhead("replay", "--scenario", scenario({"a.ndjson": timed(0)}), option, notes)
    assert (done.returncode, done.stdout, notes.read_text()) == (2, "", text)


@pytest.mark.parametrize("other", ["--report=./out", "--checkpoint=out", "--disturbed=out"])
def test_two_options_cannot_name_one_file(scenario, playhead, other):
    folder = scenario({"a.ndjson": timed(0)})
    done = playhead("replay", "--scenario", folder, "--target=file", "--output=out", other)
    assert (done.returncode, "is the file of --output too" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "seconds"), [({}, 3600), ({"passes": 2}, 9000), ({"retime": "wall"}, 0)]
)
def test_the_summary_says_how_far_shifted_times_ran_ahead(scenario, options, seconds):
    folder = str(scenario({"a.ndjson": timed(0, 1800, 3600)}))
    replay = api.ReplayOptions(scenario=folder, **{"retime": "shift"} | options)
    report = api.replay(replay, target_of(Memory()))
    assert report.seconds_ahead == pytest.approx(seconds, abs=60)
    assert ("ahead of the clock. --retime wall" in str(report)) == bool(seconds)


def test_a_report_can_go_to_a_pipe_and_is_written_once(scenario, playhead):
    options = "--target=file", "--output=out", "--verify", "--report=/dev/stdout"
    done = playhead("replay", "--scenario", scenario({"a.ndjson": timed(0)}), *options)
    assert json.loads(done.stdout)["verify"]["ok"]
