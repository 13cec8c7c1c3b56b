"""What Prefect adds: to a replay's time, before the first event, and as a history grows."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import data
from benchmarks.harness import PLAYHEAD, Bench, Row, Usage
from playhead.deployments.up import QUERY_OWN_SERVER_SECONDS
from tests.orchestration.stack import BACKFILL, DEMO, ON_DEMAND, Stack
from tests.standins import wait_until
from tests.standins.hub_process import HubProcess

_REST_SECONDS = 3.0  # in which the worker gets its next process ready
_EVENTS = 2_000_000
_SHORT_HISTORY, _LONG_HISTORY, _EVENTS_A_DAY = 30, 300, 1440


def measure(bench: Bench) -> Iterator[Row]:
    with TemporaryDirectory(dir=bench.folder) as folder, Stack(folder) as stack:
        yield _first_event(bench, stack)
        with HubProcess() as hub:
            stack.connect("hub", "--target", "eventhub", *hub.options)
            yield _flow_run(bench, stack, hub)
            yield from (_stopping(bench, stack, hub, button) for button in ("cancel", "pause"))
            yield _small_days(bench, stack, hub)
            yield _one_night(bench, stack, hub)


def _first_event(bench: Bench, stack: Stack) -> Row:
    """From the click until the event is printed. Both workers ask for work equally often."""

    def seconds(output: Path, pool: str) -> float:
        deployment = stack.deployment(DEMO)["id"]
        stack.api.patch(f"/deployments/{deployment}", json={"work_pool_name": pool})
        time.sleep(_REST_SECONDS)
        before, began = output.read_bytes().count(b"_event_id"), time.perf_counter()
        run = stack.start(DEMO, end="+10s")
        wait_until(lambda: output.read_bytes().count(b"_event_id") > before, 120)
        waited = time.perf_counter() - began
        _completed(stack, run)
        return waited

    ours = statistics.median(seconds(stack.output, "playhead") for _ in range(bench.repeats))
    template = stack.get("/work_pools/playhead")["base_job_template"]
    stack.post("/work_pools/", name="plain", type="process", base_job_template=template)
    with (log := stack.folder / "plain.out").open("wb") as output:
        command = ["worker", "start", "--pool", "plain"]
        polling = {"PREFECT_WORKER_QUERY_SECONDS": str(QUERY_OWN_SERVER_SECONDS)}
        worker = stack.prefect(
            *command, env=os.environ | polling, stdout=output, stderr=subprocess.DEVNULL
        )
    try:
        wait_until(lambda: stack.post("/work_pools/plain/workers/filter"), 120)
        plain = statistics.median(seconds(log, "plain") for _ in range(bench.repeats))
    finally:
        worker.kill()
        worker.wait()
    return Row(
        "A quick run in Prefect, to the first event",
        f"{ours:.2f} s",
        f"Prefect's own worker, polling as often: {plain:.2f} s",
        ours,
        unit="s",
        must=4,
        aim=2,
        less_is_better=True,
    )


def _flow_run(bench: Bench, stack: Stack, hub: HubProcess) -> Row:
    """Start-up aside: from Running to Completed, and the command less its time for no events.

    Both keep a checkpoint, and both load from a cache that was emptied equally long before:
    on a virtual machine, memory that has just been freed is cheaper to fill again.
    """
    scenario = data.scenario(bench.folder, _EVENTS)
    empty = data.scenario(bench.folder, 5)
    checkpoint = stack.folder / "checkpoint.json"

    def command(folder: Path, events: int, *window: str) -> Usage:
        checkpoint.unlink(missing_ok=True)
        target, before = ["--target", "eventhub", *hub.options], hub.count
        replay = [*PLAYHEAD, "replay", "--scenario", folder, "--checkpoint", checkpoint]
        bench.empty_cache()
        time.sleep(_REST_SECONDS)
        usage = bench.run([*replay, *target, *window])
        assert hub.count - before == events
        return usage

    def flow() -> Usage:
        stack.empty_cache()
        return _run(stack, hub, _EVENTS, ON_DEMAND, scenario=str(scenario))

    usages = bench.side_by_side(
        {
            "start-up": lambda: command(empty, 0, "--end", "+0s"),
            "command": lambda: command(scenario, _EVENTS),
            "flow": flow,
        }
    )
    ours, plain = usages["flow"].seconds, usages["command"].seconds - usages["start-up"].seconds
    return Row(
        f"A flow run's time for {_EVENTS:,} events to Event Hubs, start-up aside",
        f"{ours:.2f} s",
        f"playhead replay: {plain:.2f} s",
        ours / plain,
        must=1.10,
        aim=1.02,
        less_is_better=True,
    )


def _stopping(bench: Bench, stack: Stack, hub: HubProcess, button: str) -> Row:
    """From the click until sending has stopped and the position is saved."""
    scenario = str(data.scenario(bench.folder, _EVENTS // 100))

    def seconds() -> float:
        time.sleep(_REST_SECONDS)
        before = hub.count
        run = stack.start(ON_DEMAND, scenario=scenario, target_block="hub", max_rate=100)
        wait_until(lambda: hub.count > before + 300, 120)
        began = time.perf_counter()
        getattr(stack, button)(run)
        stack.wait_for_release(f"run-{run}")
        return time.perf_counter() - began

    ours = statistics.median(seconds() for _ in range(bench.repeats))
    name = f"{button.capitalize()} in Prefect, until the position is saved"
    return Row(name, f"{ours:.2f} s", "", ours, unit="s", must=2, aim=1, less_is_better=True)


def _small_days(bench: Bench, stack: Stack, hub: HubProcess) -> Row:
    """From the click until Completed. Each trial is a new scenario, of which nothing was sent."""
    trials = count()

    def backfill(days: int) -> Usage:
        (folder := stack.folder / f"small-{next(trials)}").mkdir()
        for _ in range(days):
            _add_day(folder)
        time.sleep(_REST_SECONDS)
        before = hub.count
        run = _completed(stack, stack.start(BACKFILL, scenario=str(folder), target_block="hub"))
        assert hub.count - before == days * _EVENTS_A_DAY
        took = datetime.fromisoformat(run["end_time"]) - datetime.fromisoformat(run["created"])
        return Usage(took.total_seconds(), 0, 0)

    sides = {f"{days}": partial(backfill, days) for days in (_SHORT_HISTORY, 1)}
    many, one = (usage.seconds for usage in bench.side_by_side(sides).values())
    return Row(
        f"A backfill of {_SHORT_HISTORY} days of {_EVENTS_A_DAY:,} events",
        f"{many:.2f} s",
        f"of one day: {one:.2f} s",
        many / one,
        must=2,
        aim=1.3,
        less_is_better=True,
    )


def _one_night(bench: Bench, stack: Stack, hub: HubProcess) -> Row:
    """A file a day. The history is in the record, and each trial adds one more day."""
    histories = {days: stack.folder / f"{days}-days" for days in (_SHORT_HISTORY, _LONG_HISTORY)}

    def night(folder: Path) -> Usage:
        _add_day(folder)
        return _run(stack, hub, _EVENTS_A_DAY, BACKFILL, scenario=str(folder))

    for days, folder in histories.items():
        folder.mkdir()
        (folder / "scenario.yaml").write_text("streams:\n  ais:\n    files: ['*.ndjson']\n")
        for _ in range(days):
            _add_day(folder)
        _run(stack, hub, days * _EVENTS_A_DAY, BACKFILL, scenario=str(folder))
    trials = {f"{days}": partial(night, folder) for days, folder in histories.items()}
    short, long = (usage.seconds for usage in bench.side_by_side(trials).values())
    return Row(
        f"A night's backfill after {_LONG_HISTORY} days",
        f"{long:.2f} s",
        f"after {_SHORT_HISTORY} days: {short:.2f} s",
        long / short,
        must=1.5,
        aim=1.1,
        less_is_better=True,
    )


def _add_day(folder: Path) -> None:
    day = len(list(folder.glob("*.ndjson")))
    numbers = range(day * _EVENTS_A_DAY, (day + 1) * _EVENTS_A_DAY)
    lines = data.lines(numbers, step_ms=86_400_000 // _EVENTS_A_DAY)
    name = f"{data.START + timedelta(days=day):%Y-%m-%d}.ndjson"
    (folder / name).write_text("".join(lines), encoding="utf-8")


def _run(stack: Stack, hub: HubProcess, events: int, deployment: str, **parameters: str) -> Usage:
    time.sleep(_REST_SECONDS)
    before = hub.count
    run = _completed(stack, stack.start(deployment, target_block="hub", **parameters))
    assert hub.count - before == events
    return Usage(run["total_run_time"], 0, 0)


def _completed(stack: Stack, run: str) -> dict:
    # Seldom, since asking loads the server. The times are those that the server records.
    state = stack.ended(run, poll_seconds=1)
    assert state["name"] == "Completed", state["message"]
    return stack.get(f"/flow_runs/{run}")
