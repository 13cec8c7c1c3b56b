"""Help, suggestions and completion."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_help_begins_with_the_everyday_options_and_says_what_to_type(playhead):
    text = playhead("replay", "--help").stdout
    assert text.index("--target ") < text.index("--checkpoint") < text.index("--decimal-mark")
    assert "--on-bad-record fail|skip" in text
    assert "--max-gap DURATION" in text


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("--scenaro", "Did you mean --scenario?"),
        ("--rate", "Did you mean --max-rate?"),
        ("--limit", "`playhead replay --help` lists them."),
    ],
)
def test_a_suggestion_is_related_to_what_was_typed(playhead, typed, advice):
    done = playhead("replay", typed, "3")
    assert (done.returncode, done.stderr) == (2, f"There is no option {typed}. {advice}\n")


def test_bash_completes_commands_options_and_choices(playhead, tmp_path):
    (tmp_path / "completion").write_text(playhead("completion").stdout)
    script = """source completion
    offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _playhead; echo "${COMPREPLY[*]}"; }
    offer playhead veri; offer playhead replay --max-r; offer playhead replay --retime w"""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.stdout.split() == [b"verify", b"--max-rate", b"wall"]
