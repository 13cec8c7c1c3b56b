"""A backfill that is paused or killed, or was left unfinished by version 1."""

import json
import shutil

import pytest

from playhead.deployments.blocks import CredentialsBlock, EventHubBlock, FileBlock
from tests.engine.test_backfill import RELEASED
from tests.orchestration.recordings import append, numbers, numbers_in, steady
from tests.orchestration.stack import BACKFILL, poll

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.slow]

DAY = 86_400


def children_of(stack, run):
    children = stack.post("/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run]}})
    return sorted(child["state_type"] for child in children)


def test_a_slice_that_version_1_left_unfinished_goes_on_from_its_checkpoint(stack, hub, tmp_path):
    hub.name = "archive"
    EventHubBlock(
        namespace=hub.namespace,
        hub=hub.name,
        custom_endpoint=hub.endpoint,
        ca_file=hub.ca_file,
        credentials=CredentialsBlock(identity="system-assigned"),
    ).save("archive-of-version-1")
    [(name, value)] = json.loads((RELEASED / "slice-checkpoint.json").read_bytes()).items()
    stack.post("/variables/", name=name, value=value)
    folder = shutil.copytree(RELEASED / "harbour", tmp_path / "harbour")
    chosen = {"target_block": "archive-of-version-1", "key": "n", "slice_length": "7d"}
    assert stack.run(BACKFILL, scenario=str(folder), **chosen)["name"] == "Completed"
    ids = (RELEASED / "event-ids.txt").read_text().split()
    assert sorted(it.json()["_event_id"] for it in hub.events) == sorted(ids[5:])
    assert name not in stack.variables()


def test_a_killed_backfill_is_retried_with_no_line_lost_or_doubled(stack, tmp_path):
    FileBlock(output=str(tmp_path / "out" / "ticks.ndjson")).save("killed")
    folder = steady(tmp_path, 200)
    append(tmp_path / "steady" / "ticks.ndjson", [n * DAY for n in range(1, 4)], first=200)
    run = stack.start(BACKFILL, scenario=folder, target_block="killed", max_rate=25)
    poll(lambda: any(it.stat().st_size for it in tmp_path.glob("out/*")), 120)
    stack.process_of(run).kill()
    assert stack.ended(run)["type"] == "CRASHED"
    stack.retry(run)
    assert stack.ended(run)["name"] == "Completed"
    assert [n for it in sorted(tmp_path.glob("out/*")) for n in numbers_in(it)] == [*range(203)]
    assert children_of(stack, run) == ["COMPLETED", "COMPLETED", "CRASHED"]


def test_small_slices_keep_the_rate_and_go_on_after_a_pause(stack, hub, hub_block, tmp_path):
    seconds = [*range(9), *(n * DAY for n in range(1, 22))]  # a large slice, at this rate
    folder = append(tmp_path / "sparse" / "ticks.ndjson", seconds)
    run = stack.start(BACKFILL, scenario=folder, target_block=hub_block, max_rate=4)
    poll(lambda: len(hub.events) >= 11, 120)
    stack.pause(run)
    poll(lambda: children_of(stack, run) == ["CANCELLED", "COMPLETED"])
    assert len(hub.events) < 30
    stack.resume(run)
    assert stack.ended(run)["name"] == "Completed"
    assert numbers(hub) == [*range(30)]
    assert hub.events[-1].arrived - hub.events[0].arrived >= 29 / 4
    assert children_of(stack, run) == ["CANCELLED", "COMPLETED", "COMPLETED"]
