"""A replay under a limit on its memory."""

import subprocess
import sys

import pytest

from playhead.cli import app
from playhead.read import loading
from tests.engine.support import timed

# Prints the most address space, in kB, that a replay has had.
MEASURED = """
import atexit, pathlib, sys
from playhead.cli.app import main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmPeak:")[1].split()[0], file=sys.stderr))
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_replay_reserves_no_gigabyte_of_addresses(scenario, monkeypatch):
    def peak():
        command = [sys.executable, "-c", MEASURED, "replay", "--scenario", folder]
        return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])

    folder = scenario({"a.json": timed(0)})
    monkeypatch.delenv("MIMALLOC_ARENA_RESERVE", raising=False)
    ours = peak()
    monkeypatch.setenv("MIMALLOC_ARENA_RESERVE", "1GiB")  # as Arrow has it
    assert peak() - ours > 500_000


def test_running_out_of_memory_is_said_without_a_traceback(scenario, monkeypatch, capsys):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(loading.Loading, "read", fail)
    assert app._run(["replay", "--scenario", str(scenario({"a.json": timed(0)}))]) == 1
    assert "not enough memory" in capsys.readouterr().err
