import json

import pytest

from playhead.deployments.blocks import FileBlock
from tests.orchestration.recordings import append, numbers, steady
from tests.orchestration.stack import BACKFILL
from tests.standins import wait_until

pytestmark = pytest.mark.xdist_group("prefect")

DAY = 86_400


def write_days(folder, days):
    """Day d, from 1, has the events d00 to d02 in a file of its own."""
    for day in days:
        seconds = [(day - 1) * DAY + offset for offset in (0, 3600, DAY - 1)]
        append(folder / f"ships-{day}.ndjson", seconds, first=day * 100)
    (folder / "scenario.yaml").write_text("streams:\n  ships:\n    files: ['ships-*']\n")
    return str(folder)


def of_days(*days):
    return [day * 100 + n for day in days for n in range(3)]


def test_a_failed_day_and_a_late_record_are_all_that_is_sent_again(stack, hub, hub_block, tmp_path):
    scenario = write_days(tmp_path / "week", range(1, 9))
    append(tmp_path / "week" / "ships-4.ndjson", [4 * DAY - 0.5], first=403, cargo="x" * 20_000)
    hub.max_message_size = 10_000

    def night():
        hub.events.clear()
        # The eighth day is not over at the scheduled time, however late the run starts.
        run = stack.start(BACKFILL, "2025-03-08T02:00Z", scenario=scenario, target_block=hub_block)
        return run, stack.ended(run, 230)

    run, state = night()
    assert (state["type"], numbers(hub)) == ("FAILED", of_days(1, 2, 3, 5, 6, 7))
    assert "2025-03-04T00:00:00Z to 2025-03-05T00:00:00Z" in state["message"]
    children = stack.post("/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run]}})
    assert [(it["parameters"]["slices"], it["state_type"]) for it in children] == [(7, "FAILED")]

    hub.max_message_size = 100_000
    hub.events.clear()
    stack.retry(run)
    assert (stack.ended(run)["name"], numbers(hub)) == ("Completed", [*of_days(4), 403])

    message = night()[1]["message"]
    assert (message.startswith("Nothing to send"), numbers(hub)) == (True, [])
    assert "acknowledged the 22 events of the range, the last of them at 20" in message
    assert "Held back until their slice is over: 3 events from 2025-03-08T00:00:00Z" in message

    append(tmp_path / "week" / "ships-late.ndjson", [2 * DAY + 7200], first=399)
    assert (night()[1]["name"], numbers(hub)) == ("Completed", [300, 301, 399, 302])
    assert not [name for name in stack.variables() if "checkpoint-slice" in name]


def test_parallel_slices_in_a_zone_and_a_forced_resend(stack, tmp_path):
    FileBlock(output=str(tmp_path / "out" / "ships.ndjson")).save("days")
    chosen = {
        "scenario": write_days(tmp_path / "week", range(1, 4)),
        "target_block": "days",
        "slice_timezone": "Europe/Helsinki",
        "end": "2025-03-03",
    }

    def written():
        files = [path.read_text().splitlines() for path in (tmp_path / "out").iterdir()]
        return sorted([json.loads(line)["n"] for line in lines] for lines in files)

    assert stack.run(BACKFILL, **chosen, parallel=2)["name"] == "Completed"
    assert written() == [[100, 101], [102, 200, 201]]
    assert stack.run(BACKFILL, **chosen, start="2025-03-02", force=True)["name"] == "Completed"
    assert written() == [[100, 101], [102, 200, 201], [102, 200, 201]]

    for name in stack.variables():
        if name.startswith("playhead-backfill-"):
            stack.api.delete(f"/variables/name/{name}")
    before = set((tmp_path / "out").iterdir())
    message = stack.run(BACKFILL, **chosen)["message"]
    added = set((tmp_path / "out").iterdir()) - before
    assert [str(path) in message for path in added] == [True, True]


def test_each_forced_run_to_a_file_block_names_a_new_file_that_has_its_events(stack, tmp_path):
    FileBlock(output=str(tmp_path / "out" / "resent")).save("resent")
    chosen = {"scenario": write_days(tmp_path / "day", [1]), "target_block": "resent"}
    known = set()
    for _ in range(2):
        message = stack.run(BACKFILL, **chosen, force=True)["message"]
        [new] = set((tmp_path / "out").iterdir()) - known
        known.add(new)
        assert str(new) in message
        assert [json.loads(line)["n"] for line in new.read_text().splitlines()] == of_days(1)


def test_the_command_lists_slices_and_counts_only_those_that_were_read_back(
    stack, hub, hub_block, tmp_path
):
    scenario = write_days(tmp_path / "gaps", [1, 2])
    command = ["backfill", "--scenario", scenario, "--target-block", hub_block, "--end=2025-03-05"]
    assert stack.playhead(*command).returncode == 0
    write_days(tmp_path / "gaps", [4])
    append(tmp_path / "gaps" / "ships-2.ndjson", [DAY + 5], first=299)
    hub.lose(hub.events[1])
    sent = len(hub.events)

    listed = stack.playhead(*command, "--dry-run").stdout.splitlines()
    assert [line.split()[3] for line in listed[:4]] == ["delivered", "changed", "empty", "missing"]
    assert "Empty slices: 2025-03-03T00:00:00Z to 2025-03-04T00:00:00Z." in listed
    assert len(hub.events) == sent

    done = stack.playhead(*command, "--verify")
    assert (done.returncode, "verified: 3 slices" in done.stderr) == (0, True)
    assert numbers(hub)[sent:] == [*of_days(1), 200, 299, 201, 202, *of_days(4)]


def test_a_large_slice_that_is_cancelled_goes_on_from_its_checkpoint(stack, tmp_path):
    FileBlock(output=str(tmp_path / "out" / "ticks.ndjson")).save("ticks")
    chosen = {"scenario": steady(tmp_path, 600), "target_block": "ticks", "end": "2025-03-02"}
    run = stack.start(BACKFILL, **chosen, max_rate=20)
    wait_until(lambda: any(it.stat().st_size for it in tmp_path.glob("out/*")), 120)
    stack.cancel(run)
    assert stack.ended(run)["type"] == "CANCELLED"
    [file] = tmp_path.glob("out/*")
    assert 0 < len(file.read_text().splitlines()) < 600
    assert stack.run(BACKFILL, **chosen)["name"] == "Completed"
    assert [json.loads(line)["n"] for line in file.read_text().splitlines()] == list(range(600))
    children = stack.post("/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run]}})
    assert [child["state_type"] for child in children] == ["CANCELLED"]
