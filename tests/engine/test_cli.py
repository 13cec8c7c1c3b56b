import json
import signal
import subprocess
import sys

import pytest

from playhead.cli.app import COMMANDS
from tests.engine.support import at, timed
from tests.standins import wait_until

CABLE = ("replay", "--scenario", "01-ais-dark-near-cable")


def test_a_stdout_replay_prints_its_window_and_imports_no_sdk(playhead):
    window = (
        "--target",
        "stdout",
        "--stream",
        "ais",
        "--pace",
        "asfast",
        "--end",
        "2025-03-18T05:35:00Z",
    )
    done = playhead(*CABLE, *window, env={"PYTHONPROFILEIMPORTTIME": "1"})
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert {event["_stream"] for event in events} == {"ais"}
    assert (events[0]["timestamp"][11:19], events[-1]["timestamp"][11:16]) == ("05:30:00", "05:34")
    assert f"Sent {len(events)} events" in done.stderr
    lines = (line for line in done.stderr.splitlines() if line.startswith("import time"))
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "pyarrow" in imported
    assert imported.isdisjoint({"azure", "requests", "prefect", "confluent_kafka", "fastapi"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("replay",), "--scenario: this is required"),
        (("replay", "--scenario", "nope"), "01-ais-dark-near-cable, 02-"),
        ((*CABLE, "--stream", "nope"), "ais, coastal_radar, mac"),
        ((*CABLE, "--pace", "accelerated", "-2"), "--speed: must be greater than 0"),
        ((*CABLE, "--pace", "accelerated"), "--pace accelerated 10"),
        ((*CABLE, "--start", "yesterday"), "--start: 'yesterday' is no time"),
        ((*CABLE, "--output", "x"), "--output: goes with --target file"),
        ((*CABLE, "--colour"), "--colour"),
    ],
)
def test_bad_usage_exits_2_with_the_cause_and_sends_nothing(playhead, arguments, message):
    done = playhead(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_line_that_is_cut_short_stops_everything_or_is_counted(playhead, scenario):
    folder = scenario({"a.ndjson": timed(0), "b.ndjson": timed(0, 1) + '{"timest\n' + timed(3, 4)})
    failed = playhead("replay", "--scenario", str(folder))
    assert (failed.returncode, failed.stdout, failed.stderr[:11]) == (2, "", "b.ndjson:3:")
    skipped = playhead("replay", "--scenario", str(folder), "--on-bad-record", "skip")
    assert (skipped.returncode, skipped.stdout.count("\n")) == (0, 5)
    assert "1 bad record, kept in" in skipped.stderr


def test_an_empty_window_is_a_success_that_gives_the_range(playhead):
    done = playhead(*CABLE, "--start", "2030-01-01")
    assert (done.returncode, done.stdout) == (0, "")
    assert "no events. 01-ais-dark-near-cable has events from 2025-03-18T05:30:00Z" in done.stderr


def test_flags_come_before_variables_and_variables_before_dotenv(playhead, tmp_path):
    (tmp_path / ".env").write_text(
        "PLAYHEAD_SCENARIO=01-ais-dark-near-cable\nPLAYHEAD_STREAM=mac\nPLAYHEAD_END=+1h\n"
        "PLAYHEAD_PACE=accelerated 0.001\nPLAYHEAD_OUTPUT=for-another-target\nOTHER=1\n"
    )
    variables = {"PLAYHEAD_STREAM": "ais,coastal_radar", "PLAYHEAD_END": "+10m"}
    done = playhead("replay", "--end", "+20s", "--pace", "asfast", env=variables)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert {event["_stream"] for event in events} == {"ais", "coastal_radar"}
    assert events[-1]["timestamp"] < at(20)


def test_escapes_in_data_do_not_reach_the_terminal(playhead, scenario):
    folder = scenario({"a.ndjson": json.dumps({"\x1b[2J": 1})})
    stderr = playhead("replay", "--scenario", str(folder)).stderr
    assert "\\x1b[2J" in stderr
    assert "\x1b" not in stderr


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "playhead", *CABLE, "--loop"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"{")
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (0, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot send these signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_a_silence_saves_the_checkpoint(playhead, scenario, tmp_path, stop):
    folder, output = scenario({"a.ndjson": timed(0, 0, 4 * 86400)}), tmp_path / "out"
    arguments = (
        "replay",
        "--scenario",
        str(folder),
        "--checkpoint",
        "c",
        "--target",
        "file",
        "--output",
        "out",
    )
    process = playhead.start(*arguments, "--pace", "realtime")
    wait_until(lambda: output.exists() and output.read_text().count("\n") == 2)
    process.send_signal(stop)
    assert process.wait(10) == 130
    assert json.loads((tmp_path / "c").read_text())["position"] == 2
    assert playhead(*arguments, "--pace", "realtime").returncode == 0
    assert [json.loads(line)["n"] for line in output.read_text().splitlines()] == [0, 1, 2]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(playhead, command):
    done = playhead(*command.split(), "--help")
    assert done.returncode == 0
    assert "Example" in done.stdout
