"""Runs whole processes, times them side by side, and states each result against its goal."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

PLAYHEAD = [sys.executable, "-m", "playhead"]
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    lines: int = 0


@dataclass(frozen=True)
class Row:
    """One line of the table. With `must` and `aim`, `value` is held against them."""

    work: str
    ours: str
    beside: str = ""
    value: float | None = None
    unit: str = "x"
    must: float | None = None
    aim: float | None = None
    less_is_better: bool = False

    def reaches(self, goal: float | None) -> bool:
        if goal is None or self.value is None:
            return True
        return self.value <= goal if self.less_is_better else self.value >= goal


@dataclass
class Bench:
    """What each suite is given: a folder that lasts between runs, and a safe environment."""

    folder: Path
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    repeats: int = 3

    def empty_cache(self) -> None:
        shutil.rmtree(self.environment["PLAYHEAD_CACHE_DIR"], ignore_errors=True)

    def run(self, command: Command, *, into: IO[bytes] | None = None) -> Usage:
        """Time a process. Its output goes to `into`, or else through a pipe to `wc -l`."""
        with TemporaryFile() as errors:
            began = time.perf_counter()
            process = subprocess.Popen(
                command,
                stdout=into or subprocess.PIPE,
                stderr=errors,
                env=self.environment,
                cwd=self.folder,
            )
            lines = 0
            if process.stdout:
                lines = int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))
                process.stdout.close()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                errors.seek(0)
                raise RuntimeError(f"{command} failed:\n{errors.read().decode()}")
        return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, lines)

    def first_run(self, command: Command) -> Usage:
        self.empty_cache()
        return self.run(command)

    def side_by_side(self, trials: Mapping[str, Callable[[], Usage]]) -> dict[str, Usage]:
        """The median of each. They take turns, so a slow spell of the machine hits all alike."""
        rounds = [{name: trial() for name, trial in trials.items()} for _ in range(self.repeats)]
        return {name: _median([results[name] for results in rounds]) for name in trials}


def _median(usages: list[Usage]) -> Usage:
    return Usage(
        statistics.median(usage.seconds for usage in usages),
        statistics.median(usage.cpu_seconds for usage in usages),
        statistics.median(usage.peak_mb for usage in usages),
        min(usage.lines for usage in usages),
    )
