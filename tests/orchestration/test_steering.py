"""Runs that are steered as the console does, and by Prefect's own buttons."""

import time

import pytest

from playhead.api import BadInput, ReplayOptions
from playhead.deployments import runs
from playhead.deployments.blocks import EventstreamBlock, FileBlock
from playhead.deployments.stack import free_port
from playhead.play.commands import Pause, Resume, Seek, Speed, Stop
from tests.orchestration.recordings import numbers, numbers_in, steady
from tests.orchestration.stack import ON_DEMAND, poll

pytestmark = pytest.mark.xdist_group("prefect")


def status_when(run, condition):
    return poll(lambda: condition(status := runs.run_status(run)) and status)


def test_a_run_is_steered_while_it_sends(stack, hub, hub_block, tmp_path):
    options = ReplayOptions(scenario=steady(tmp_path, 10_000, per_second=10), pace="realtime")
    run = runs.start_replay(options, hub_block).id
    assert hub_block in runs.target_blocks()
    status_when(run, lambda it: it.sent)
    assert run in [status.link.id for status in runs.replay_runs()]

    for command in (Pause(), Seek(900), Speed(20)):
        runs.obey(run, command)
    status = status_when(run, lambda it: it.offset == 900 and it.speed == 20)
    assert (status.length, status.sent) == (pytest.approx(999.9), hub.count)
    assert (status.paused, status.target, status.total) == (True, hub_block, 10_000)
    assert stack.state_of(run)["name"] == status.state == "Paused"

    runs.obey(run, Speed(1000))
    stack.resume(run)
    assert stack.ended(run)["name"] == "Completed"
    assert numbers(hub) == [*range(status.sent), *range(9000, 10_000)]
    with pytest.raises(BadInput, match="nothing to steer"):
        runs.obey(run, Pause())


def test_a_seek_is_obeyed_once_through_resume_retry_and_a_crash(stack, tmp_path):
    output = tmp_path / "out.ndjson"
    FileBlock(output=str(output)).save("sought")
    scenario = steady(tmp_path, 2000, per_second=20)
    run = stack.start(ON_DEMAND, scenario=scenario, target_block="sought", pace="realtime")

    def goes_on():
        before = len(numbers_in(output))
        poll(lambda: len(numbers_in(output)) > before + 5 and stack.is_running(run))

    goes_on()
    runs.obey(run, Seek(50))
    poll(lambda: numbers_in(output)[-1] > 1005)
    stack.pause(run)
    stack.wait_for_release(f"run-{run}")
    assert runs.run_status(run).paused
    runs.obey(run, Resume())
    goes_on()
    runs.obey(run, Pause())
    runs.obey(run, Stop())
    assert stack.ended(run)["name"] == "Cancelled"
    stack.retry(run)
    goes_on()
    stack.process_of(run).kill()
    assert stack.ended(run)["name"] == "Crashed"
    runs_before = len(numbers_in(output))
    stack.retry(run)
    poll(lambda: len(numbers_in(output)) > runs_before)
    runs.obey(run, Speed(1000))

    message = stack.ended(run)["message"]
    sent = numbers_in(output)
    assert sent == [*range(len(sent) - 1000), *range(1000, 2000)]
    assert message.startswith(f"Sent {len(sent):,} of 2,000 events")
    artifacts = {it["key"]: it["description"] for it in stack.of_run("artifacts", run)}
    assert len(stack.of_run("artifacts", run)) == len(artifacts) == 2
    assert artifacts["replay-report"].startswith(f"Sent {len(sent):,} of 2,000 events")
    assert runs.run_status(run).sent == len(sent)


@pytest.mark.parametrize("button", ["cancel", "pause"])
def test_a_target_that_refuses_connections_shows_and_holds_nothing_up(stack, tmp_path, button):
    block = f"closed-{button}"
    endpoint = f"sb://localhost:{free_port()}"
    EventstreamBlock(namespace="standin.test", hub="es_1", custom_endpoint=endpoint).save(block)
    run = stack.start(
        ON_DEMAND, scenario=steady(tmp_path, 10), target_block=block, checkpoint=block
    )
    status = status_when(run, lambda it: it.error)
    assert (status.state, status.sent, status.retries > 0) == ("Running", 0, True)
    poll(lambda: any("standin" in it["description"] for it in stack.of_run("artifacts", run)))

    began = time.monotonic()
    getattr(stack, button)(run)
    stack.wait_for_release(block)
    # Connecting goes on for 30 s, and the poll behind the events takes 20. A benchmark times it.
    assert time.monotonic() - began < 10
    assert button == "pause" or stack.ended(run)["name"] == "Cancelled"
