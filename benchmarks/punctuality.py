"""When lines reach the reader of a pipe, and how soon a command answers."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
import psutil

from benchmarks import data
from benchmarks.harness import PLAYHEAD, REPLAY, RIVALS, Bench, Command, Row

_PACED = 10_000


def measure(bench: Bench) -> Iterator[Row]:
    yield _lateness(bench)
    yield _drift(bench)
    yield _waiting(bench)
    engine = "import cyclopts, msgspec, pyarrow.compute, pydantic.main, xxhash, yaml"
    yield _start(bench, "`playhead --help`", [*PLAYHEAD, "--help"], "import cyclopts, rich.console")
    yield _start(
        bench, "First event of a bundled scenario", [*REPLAY, "01-ais-dark-near-cable"], engine
    )


def _arrivals(bench: Bench, command: Command) -> np.ndarray:
    """Seconds from the start of a process until each of its lines was read."""
    times, counts = [], []
    began = time.perf_counter()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=bench.environment,
        cwd=bench.folder,
    ) as process:
        while block := os.read(process.stdout.fileno(), 65536):
            times.append(time.perf_counter() - began)
            counts.append(block.count(b"\n"))
    assert process.returncode == 0
    return np.repeat(times, counts)


def _medians(bench: Bench, *trials: Callable[[], float], rounds: int = 1) -> list[float]:
    results = [[trial() for trial in trials] for _ in range(bench.repeats * rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def _lateness(bench: Bench) -> Row:
    def p99(command: Command) -> float:
        """The reader cannot see the anchor, so it takes the earliest line as exactly on time."""
        late = _arrivals(bench, command) - np.arange(_PACED) / 1000
        return float(np.percentile(late - late.min(), 99)) * 1000

    folder, before = data.scenario(bench.folder, _PACED, step_ms=1), psutil.cpu_times()
    ours, floor = _medians(
        bench,
        lambda: p99([*REPLAY, folder, "--pace", "realtime"]),
        lambda: p99([sys.executable, RIVALS / "wait_loop.py", str(_PACED), "0.001"]),
        rounds=3,
    )
    beside = f"bare wait loop: {floor:.2f} ms"
    # A virtual machine's host may hold back a core, and that is most of the tail.
    if stolen := getattr(psutil.cpu_times(), "steal", 0) - getattr(before, "steal", 0):
        beside += f"; the host took {stolen:.1f} CPU s meanwhile"
    return Row(
        "Lateness at 1,000 events/s, p99", f"{ours:.2f} ms", beside, ours, "ms", 1, 0.3, True
    )


def _drift(bench: Bench) -> Row:
    folder = data.scenario(bench.folder, 100_001, step_ms=1000)
    command = [*REPLAY, folder, "--pace", "accelerated", "20000"]
    (error,) = _medians(bench, lambda: abs(np.ptp(_arrivals(bench, command)) - 5) * 1000)
    work = "100,001 events 1 s apart, at 20,000x"
    return Row(work, f"{error:.2f} ms off", "5 s exactly", error, "ms", 10, 1, True)


def _waiting(bench: Bench) -> Row:
    command = [*REPLAY, data.scenario(bench.folder, 2, streams=1, step_ms=10_000), "--pace"]
    used = bench.side_by_side(
        {it: lambda it=it: bench.run([*command, it]) for it in ("realtime", "asfast")}
    )
    cpu = [f"{usage.cpu_seconds:.2f} CPU s" for usage in used.values()]
    return Row("Two events with a silence of 10 s", cpu[0], f"without the silence: {cpu[1]}")


def _start(bench: Bench, work: str, command: Command, imports: str) -> Row:
    bare = [sys.executable, "-c", f"{imports}; print(flush=True)"]
    _arrivals(bench, command)
    ours, floor = _medians(
        bench, lambda: _arrivals(bench, command)[0], lambda: _arrivals(bench, bare)[0], rounds=3
    )
    return Row(
        work,
        f"{ours:.2f} s",
        f"imports alone: {floor:.2f} s",
        ours - floor,
        "s more",
        0.3,
        0.1,
        True,
    )
