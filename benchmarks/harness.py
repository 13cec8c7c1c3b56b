"""Runs whole processes, times them side by side, and states each result against its goal."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

PLAYHEAD = [sys.executable, "-m", "playhead"]
REPLAY = [*PLAYHEAD, "replay", "--scenario"]
RIVALS = Path(__file__).with_name("rivals")
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    lines: int = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:,.0f} MB"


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


def beside(
    work: str, ours: Usage, rival: str, theirs: Usage, must: float | None, aim: float | None = None
) -> Row:
    """How many times as fast as a rival."""
    ratio = theirs.seconds / ours.seconds
    return Row(work, str(ours), f"{rival}: {theirs}", ratio, must=must, aim=aim)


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
        with TemporaryFile() as errors, NamedTemporaryFile() as used:
            process = subprocess.Popen(
                [sys.executable, "-S", Path(__file__).with_name("meter.py"), used.name, *command],
                stdout=into or subprocess.PIPE,
                stderr=errors,
                env=self.environment,
                cwd=self.folder,
            )
            with process:
                lines = (
                    subprocess.check_output(["wc", "-l"], stdin=process.stdout) if not into else 0
                )
            if process.returncode:
                errors.seek(0)
                raise RuntimeError(f"{command} failed:\n{errors.read().decode()}")
            seconds, cpu_seconds, peak_mb = map(float, used.read().split())
        return Usage(seconds, cpu_seconds, peak_mb, int(lines))

    def first_run(self, command: Command) -> Usage:
        self.empty_cache()
        return self.run(command)

    def first_and_cached(self, ours: Command, theirs: Command) -> dict[str, Usage]:
        return self.side_by_side(
            {
                "first run": lambda: self.first_run(ours),
                "cached": lambda: self.run(ours),
                "rival": lambda: self.run(theirs),
            }
        )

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
