"""Runs the manual's examples. Stand-ins take the place of the hosts that they name."""

import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from playhead.read.scenarios import BUNDLED
from tools import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NAMESPACE = "NAME.servicebus.windows.net"
# The tests of Prefect and of the console run these. Here only their flags are checked.
SERVICES = ("up", "serve", "connect", "submit", "backfill", "deploy")


def code_blocks(*languages):
    for page in (it for it in PAGES if it.name != "tutorial.md"):  # it has a test of its own
        blocks = re.findall(r"```(\w*)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        yield from (code for language, code in blocks if language in languages)


def commands():
    for code in code_blocks("sh", ""):
        yield from re.findall(
            r"(?m)^ *playhead ((?:'[^'\n]*'|[^>#|\n])+)", re.sub(r" \\\n +", " ", code)
        )


def flags_of(command):
    arguments = command.assemble_argument_collection()
    return {name for argument in arguments for name in argument.names}


def can_run(command):
    """tests/record/test_guides.py runs those that need a recording first."""
    needs_more = re.search(rf"{NAMESPACE}:9093|incident|kcat\.conf", command)
    return command.split()[0] not in SERVICES and not needs_more


@pytest.fixture
def recordings(tmp_path):
    """The files that examples call the user's own."""
    (tmp_path / "ais.csv").write_text("MMSI,BaseDateTime\n299000001,2025-03-18T05:30:00\n")
    (tmp_path / "recordings" / "march").mkdir(parents=True)
    (tmp_path / "recordings" / "march" / "a.ndjson").write_text('{"timestamp": 1742275800}')
    for folder in (tmp_path, tmp_path / "scenarios" / "05-synthetic-race"):
        folder.mkdir(parents=True, exist_ok=True)
        race = (BUNDLED / "05-synthetic-race" / "laps.parquet").read_bytes()
        (folder / "laps.parquet").write_bytes(race)


def on_loopback(command, request):
    if hub := re.search(rf"--namespace {NAMESPACE} --hub \w+", command):
        command = command.replace(hub[0], shlex.join(request.getfixturevalue("hub").options))
    if "localhost:9092" in command:
        servers = request.getfixturevalue("broker").bootstrap_servers
        command = command.replace("localhost:9092", servers)
    if "--endpoint-url URL" in command:
        command = command.replace("URL", shlex.quote(request.getfixturevalue("http_server").url))
    assert "windows.net" not in command
    return shlex.split(command)


@pytest.mark.parametrize("command", sorted(filter(can_run, set(commands()))))
def test_a_command_works(command, playhead, request):
    arguments = on_loopback(command, request)
    if re.search(r"\.(csv|parquet)|recordings/", command):
        request.getfixturevalue("recordings")
    if arguments[0] == "replay" and "--pace" in arguments:
        arguments += ["--duration", "100ms"]
    if arguments[0] == "laps" and "--speed" not in arguments:
        arguments += ["--speed", "9000"]
    done = playhead(*arguments, env={"PLAYHEAD_MASK_KEY": "a key for the examples"})
    assert done.returncode == 0, done.stderr
    assert done.stdout or re.search("Sent [1-9]", done.stderr)


def test_the_other_commands_have_real_flags():
    for name, *words in (shlex.split(it) for it in commands() if not can_run(it)):
        command = getattr(import_module(f"playhead.cli.{name}"), f"{name}_command")
        assert {word for word in words if word.startswith("--")} <= flags_of(command)


@pytest.mark.parametrize("code", [it for it in code_blocks("python") if "playhead.api" in it])
def test_a_program_works(code, tmp_path):
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_reference_is_that_of_todays_options():
    # In a process of its own: listing all commands, as other tests do, replaces their help.
    code = "from tools import reference; print(reference.page(), end='')"
    page = subprocess.check_output(
        [sys.executable, "-Xutf8", "-c", code], cwd=ROOT, encoding="utf-8"
    )
    assert reference.PAGE.read_text(encoding="utf-8") == page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]
