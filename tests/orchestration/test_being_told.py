import json
import time
from types import SimpleNamespace

import pytest
from prefect.blocks.notifications import CustomWebhookNotificationBlock

from playhead.deployments.blocks import HttpBlock
from playhead.tasks import stalls
from tests.orchestration.recordings import steady
from tests.orchestration.stack import LOOP, ON_DEMAND, RERUN, poll
from tests.standins import wait_until
from tests.standins.http import HttpServer

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.fixture
def pager(stack):
    """A notification block. `told()` gives the subject and body of all that it was told."""
    with HttpServer() as server:
        message = {"subject": "{{subject}}", "body": "{{body}}"}
        block = CustomWebhookNotificationBlock(name="pager", url=server.url, json_data=message)
        block.save("pager", overwrite=True)
        yield SimpleNamespace(told=lambda: [it.json() for it in server.events])
    for automation in stack.post("/automations/filter"):
        if "notify" in automation["name"]:
            stack.api.delete(f"/automations/{automation['id']}").raise_for_status()


def test_a_stall_is_told_once_across_retries_and_its_end_by_the_next_run(monkeypatch):
    emitted = []
    monkeypatch.setattr(stalls, "emit_event", lambda event, resource: emitted.append(event))
    store, run = SimpleNamespace(is_stalled=False), SimpleNamespace(id="1", name="run")

    def attempt(alarm, *statuses):
        alarm.new_attempt()
        for sent, stalled in statuses:
            alarm.update(SimpleNamespace(sent=sent, stalled=stalled, error=""), store)
        return [event.rpartition(".")[2] for event in emitted]

    alarm = stalls.StallAlarm(run, "hub")
    assert attempt(alarm, (0, 50), (1, 0), (1, 0), (1, 59), (2, 0), (2, 30)) == []
    assert attempt(alarm, (0, 29)) == []
    assert attempt(alarm, (0, 2), (0, 30)) == ["stalled"]
    assert attempt(stalls.StallAlarm(run, "hub"), (0, 70), (1, 0), (2, 0)) == [
        "stalled",
        "recovered",
    ]


def test_a_failure_is_told_and_a_run_that_stands_by_is_not(stack, pager, hub_block, tmp_path):
    refused = stack.playhead("connect", "--notify", hub_block)
    assert (refused.returncode, "The saved ones are: pager" in refused.stderr) == (2, True)
    assert stack.playhead("connect", "--notify", "pager").returncode == 0
    holder = stack.start(ON_DEMAND, "2100-01-01T00:00Z", scenario="any")
    stack.post("/variables/", name="playhead-checkpoint-held", value={"version": 1, "run": holder})
    assert stack.run(ON_DEMAND, scenario="any", checkpoint="held")["name"] == "Skipped"
    stack.api.delete(f"/flow_runs/{holder}")

    run = stack.start(ON_DEMAND, scenario=str(tmp_path / "absent"))
    (told,) = wait_until(pager.told, 90)
    assert told["subject"] == "Playhead: BadInput, absent → stdout · all events"
    assert ("absent" in told["body"], told["body"].endswith(run)) == (True, True)


@pytest.mark.slow
def test_a_loop_whose_target_stops_is_told_within_90_s_and_again_when_it_is_back(
    stack, pager, http_server, tmp_path
):
    HttpBlock(endpoint_url=http_server.url).save("flaky")
    scenario = steady(tmp_path, 100, per_second=10)
    shape = ["--start", "+5s", "--speed", "2", "--set", "env=demo"]
    with stack.restoring(LOOP, RERUN):
        stack.connect("flaky", "--loop-scenario", scenario, *shape, "--notify", "pager")
        stack.switch_off(LOOP, RERUN)
        run = stack.start(LOOP)
        first = json.loads(wait_until(lambda: http_server.events, 90)[0].body)
        assert (first["n"], first["env"]) == (50, "demo")

        http_server.faults.during("drop")
        stopped = time.monotonic()
        (stalled,) = wait_until(pager.told, 90)
        assert time.monotonic() - stopped > 55
        assert stalled["subject"].startswith("Playhead: stalled, steady → flaky")
        assert stalled["body"].startswith("flaky has acknowledged nothing for 1")
        http_server.faults.clear()
        poll(lambda: len(pager.told()) > 1)
        stack.cancel(run)
        stack.ended(run)
    assert [it["subject"].partition(",")[0] for it in pager.told()[1:]] == ["Playhead: recovered"]
