import shutil
import time
from datetime import datetime

import psutil
import pytest

from playhead.deployments.stack import answers
from tests.orchestration.recordings import append, numbers, steady
from tests.orchestration.stack import LOOP, ON_DEMAND, RERUN
from tests.standins import wait_until

pytestmark = pytest.mark.xdist_group("prefect")


def test_a_loop_has_one_sender_through_pause_resume_cancel_and_the_next_run(
    stack, hub, hub_block, tmp_path
):
    loop = {"scenario": steady(tmp_path, 100), "target_block": hub_block}
    run = stack.start(LOOP, **loop)
    wait_until(lambda: hub.count, 90)
    beside = stack.run(LOOP, **loop)
    assert (beside["type"], beside["name"]) == ("COMPLETED", "Skipped")

    stack.pause(run)
    stack.wait_for_release("scenario-loop")
    at_pause = hub.count
    assert stack.run(LOOP, **loop)["name"] == "Skipped"
    assert hub.count == at_pause == stack.position("scenario-loop")

    stack.resume(run)
    wait_until(lambda: hub.count > at_pause, 90)
    stack.pause(run)
    stack.resume(run)
    wait_until(lambda: stack.logs(run).count("Beginning flow run") == 3, 90)
    at_second_resume = hub.count
    wait_until(lambda: hub.count > at_second_resume + 50, 90)
    stack.cancel(run)
    assert stack.ended(run)["name"] == "Cancelled"
    at_cancel = hub.count

    following = stack.start(LOOP, **loop)
    wait_until(lambda: hub.count > at_cancel, 90)
    stack.cancel(following)
    stack.ended(following)
    assert numbers(hub) == [n % 100 for n in range(hub.count)]
    assert len({event.json()["_event_id"] for event in hub.events}) == hub.count
    last = hub.events[-1]
    assert abs(datetime.fromisoformat(last.json()["timestamp"]).timestamp() - last.arrived) < 30
    wait_until(lambda: not running_tasks(stack, run))


def running_tasks(stack, run):
    return [task for task in stack.of_run("task_runs", run) if task["state_type"] == "RUNNING"]


def test_pause_and_cancel_act_during_a_silence(stack, hub, hub_block, tmp_path):
    scenario = append(tmp_path / "quiet" / "a.ndjson", [0, 3600, 7200])
    run = stack.start(LOOP, scenario=scenario, target_block=hub_block)
    wait_until(lambda: hub.count == 1, 90)
    stack.pause(run)
    stack.wait_for_release("scenario-loop")
    stack.resume(run)
    wait_until(lambda: hub.count == 2, 90)
    stack.cancel(run)
    assert stack.ended(run, 30)["name"] == "Cancelled"
    assert (numbers(hub), stack.position("scenario-loop")) == ([0, 1], 2)


def kill_worker_and_flows(stack):
    doomed = stack.processes("deployments.worker") + stack.processes("deployments.spare")
    for process in doomed:
        process.suspend()
    for process in doomed:
        process.kill()
    psutil.wait_procs(doomed, 5)


def test_rerun_failed_finishes_a_killed_replay_and_leaves_the_others(
    stack, hub, hub_block, tmp_path
):
    paced = {"scenario": steady(tmp_path, 400), "target_block": hub_block, "pace": "realtime"}
    left = {
        "its input is bad": ("BadInput", []),
        "its target refuses it": ("Refused", []),
        "a person stopped it": ("Failed", [("PAUSED", "Suspended")]),
        "it has been resumed 3 times": ("Failed", []),
    }
    for reason, (name, before) in left.items():
        other = stack.start(ON_DEMAND, "2100-01-01T00:00Z", **paced)
        for state in [*before, ("FAILED", name)]:
            stack.set_state(other, *state, force=True)
        labels = {"playhead.reruns": 3 * ("resumed" in reason)}
        stack.api.patch(f"/flow_runs/{other}/labels", json=labels).raise_for_status()
    stale = "playhead-checkpoint-run-of-a-deleted-run"
    stack.post("/variables/", name=stale, value={"version": 1, "run": "gone"})

    run = stack.start(ON_DEMAND, **paced)
    saved = wait_until(lambda: (at := stack.position(f"run-{run}")) > 50 and at, 90)
    kill_worker_and_flows(stack)
    shutil.rmtree(stack.cache)
    # As the automation does after three minutes. A slow test waits for it.
    stack.set_state(run, "CRASHED", "Crashed")
    rerun = stack.start(RERUN)

    assert stack.ended(rerun)["message"].startswith("Resumed 1 run")
    assert stack.ended(run)["name"] == "Completed"
    assert set(numbers(hub)) == set(range(400))
    assert [n for n in numbers(hub) if n < saved] == list(range(saved))
    assert len({event.json()["_event_id"] for event in hub.events}) == 400
    (report,) = stack.of_run("artifacts", rerun)
    assert all(f"Left alone: {reason}" in report["data"] for reason in left)
    assert stale not in stack.variables()


@pytest.fixture
def impatient_automation(stack):
    """The installed one, waiting little more than the 30 s between two heartbeats."""
    (automation,) = [it for it in stack.post("/automations/filter") if "died" in it["name"]]
    assert automation["trigger"]["within"] == 180

    def wait_for(seconds):
        kept = {name: automation[name] for name in ("name", "description", "actions")}
        changed = kept | {"trigger": automation["trigger"] | {"within": seconds}}
        stack.api.put(f"/automations/{automation['id']}", json=changed).raise_for_status()

    wait_for(45)
    yield
    wait_for(180)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_run_that_dies_with_its_worker_becomes_crashed_and_no_other_does(
    stack, hub, hub_block, tmp_path, impatient_automation
):
    paced = {"scenario": steady(tmp_path, 30_000), "target_block": hub_block, "pace": "realtime"}
    paused = stack.start(ON_DEMAND, **paced)
    wait_until(lambda: hub.count, 90)
    stack.pause(paused)
    dead = stack.start(LOOP, **paced)
    wait_until(lambda: stack.checkpoint("scenario-loop").get("run") == dead, 90)
    kill_worker_and_flows(stack)
    died = time.monotonic()
    alive = stack.start(ON_DEMAND, **paced)

    assert stack.ended(dead, 300)["name"] == "Crashed"
    successor = stack.start(LOOP, **paced)
    wait_until(lambda: stack.checkpoint("scenario-loop").get("run") == successor, 90)
    # Until the automation would have taken the others for dead too.
    time.sleep(max(died + 65 - time.monotonic(), 0))
    states = [stack.state_of(run)["name"] for run in (paused, alive, successor)]
    assert states == ["Suspended", "Running", "Running"]
    for run in (alive, successor):
        stack.cancel(run)
        stack.ended(run)


@pytest.mark.slow
@pytest.mark.timeout(400)
@pytest.mark.parametrize("outage", ["hangs", "is down"])
def test_sending_goes_on_while_prefect_is_out(stack, hub, hub_block, tmp_path, outage):
    run = stack.start(LOOP, scenario=steady(tmp_path, 100), target_block=hub_block)
    wait_until(lambda: hub.count, 90)
    (server,) = stack.processes("deployments.server")
    # `up` would start the server again at once.
    frozen = server if outage == "hangs" else psutil.Process(stack.process.pid)
    frozen.suspend()
    try:
        if outage == "is down":
            server.kill()
        began = hub.count
        time.sleep(35)  # longer than a call and its retries take to time out
        sent = hub.count - began
    finally:
        frozen.resume()
    assert sent > 33 * 50
    wait_until(lambda: answers(stack.port), 90)
    wait_until(lambda: stack.position("scenario-loop") > began + sent, 60)
    assert stack.state_of(run)["name"] == "Running"
    stack.cancel(run)
    assert stack.ended(run)["name"] == "Cancelled"
    assert numbers(hub) == [n % 100 for n in range(hub.count)]
    assert stack.run(ON_DEMAND, scenario=steady(tmp_path / "after", 1))["name"] == "Completed"
