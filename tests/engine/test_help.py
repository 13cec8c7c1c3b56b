"""Help, suggestions and completion."""

import os
import re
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
    ("command", "words"),
    [
        ("verify", "--output FILE File to read back."),
        ("doctor", "The target to check. Required."),
        ("record", "How long the source may keep failing"),
        ("submit", "--checkpoint NAME"),
        ("deploy", "--only DEPLOYMENT"),
    ],
)
def test_help_fits_the_command(playhead, command, words):
    text = " ".join(playhead(command, "--help", env={"COLUMNS": 300}).stdout.split())
    assert words in text
    assert "Default: stdout" not in text


@pytest.mark.parametrize("name", ["Demo_Hub", "a" * 101])
def test_a_block_and_a_shared_checkpoint_refuse_the_same_names(playhead, name):
    block = playhead("connect", "--target-block", name)
    checkpoint = playhead("submit", "--scenario", "any", "--checkpoint", name)
    assert (block.returncode, checkpoint.returncode) == (2, 2)
    assert block.stderr == checkpoint.stderr.replace("--checkpoint", "--target-block")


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


def test_bash_falls_back_on_file_names(playhead):
    script = playhead("completion").stdout + "complete -p playhead"
    assert "-o default" in subprocess.check_output(["bash"], input=script, text=True)


def test_the_script_for_zsh_registers_itself_and_falls_back_on_file_names(playhead):
    script = playhead("completion", "--shell", "zsh").stdout
    added = script[script.rindex("\n_playhead() {") :]
    (generated,) = re.findall(r"(?m)^  (_\w+)$", added)
    assert "_files" in added
    assert f"\n{generated}() {{" in script
    assert script.endswith("\ncompdef _playhead playhead\n")
