"""One sender for each checkpoint in Prefect."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from types import SimpleNamespace
from uuid import UUID

import pytest

from playhead.tasks.checkpoints import CheckpointInUse, VariableCheckpoint
from tests.orchestration.stack import ON_DEMAND

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.fixture
def new_run(stack):
    """The watcher of a run that no worker takes."""
    made = []

    def make():
        made.append(stack.start(ON_DEMAND, "2100-01-01T00:00Z", scenario="any"))
        return SimpleNamespace(
            run=SimpleNamespace(id=UUID(made[-1])), sleep=time.sleep, is_sure=True
        )

    yield make
    for run in made:
        stack.api.delete(f"/flow_runs/{run}")


def test_of_runs_that_claim_at_once_one_gets_it(stack, new_run):
    def claim(watcher):
        with suppress(CheckpointInUse), VariableCheckpoint("raced", watcher):
            return str(watcher.run.id)

    watchers = [new_run() for _ in range(5)]
    with ThreadPoolExecutor(5) as pool:
        claims = [pool.submit(copy_context().run, claim, watcher) for watcher in watchers]
    assert [it.result() for it in claims if it.result()] == [stack.checkpoint("raced")["run"]]


def test_a_checkpoint_of_0_1_is_taken_over_and_its_old_run_cannot_take_it_back(stack, new_run):
    old, new = new_run(), new_run()
    stored = {"version": 1, "run": str(old.run.id), "sending": False, "checkpoint": {"position": 7}}
    stack.post("/variables/", name="playhead-checkpoint-handed", value=stored)
    with VariableCheckpoint("handed", old) as given_up:
        stack.set_state(old.run.id, "CRASHED", "Crashed", force=True)
        old.is_sure = False
        with VariableCheckpoint("handed", new) as successor:
            assert (json.loads(successor.load()), successor.sent) == ({"position": 7}, 0)
            successor.save('{"position": 10}')
            assert successor.sent == 3
        given_up.save('{"position": 8}')
    assert (stack.checkpoint("handed")["run"], stack.position("handed")) == (str(new.run.id), 10)
