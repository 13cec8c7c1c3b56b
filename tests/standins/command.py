"""Runs the `playhead` command as a user does."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil


class Playhead:
    """`playhead("replay", ...)` runs to the end; `playhead.start(...)` runs in the background.

    `env` adds to the safe environment. Other options go to `subprocess`; by default output is
    piped, as text, and the working folder is `folder`.
    """

    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def __call__(self, *args, input=None, timeout=180, **options):
        stdin = subprocess.DEVNULL if input is None else subprocess.PIPE
        process = self.start(*args, **{"stdin": stdin} | options)
        output = process.communicate(input, timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def start(self, *args, env=None, **options):
        """Return a Popen. Read its pipes, or pass files: a full pipe blocks the command."""
        defaults = {
            "cwd": self._folder,
            "env": os.environ | {name: str(value) for name, value in (env or {}).items()},
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
        }
        command = [sys.executable, "-m", "playhead", *map(str, args)]
        self._started.append(subprocess.Popen(command, **defaults | options))
        return self._started[-1]

    def close(self):
        """Kill what is still running, with its children."""
        for process in self._started:
            with process:
                if process.poll() is None:
                    for child in psutil.Process(process.pid).children(recursive=True):
                        with suppress(psutil.NoSuchProcess):
                            child.kill()
                    process.kill()
