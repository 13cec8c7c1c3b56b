import json

import pytest

from playhead.deployments.blocks import FileBlock
from tests.orchestration.recordings import append, numbers
from tests.orchestration.stack import BACKFILL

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
    files = sorted(child["parameters"]["files"] for child in children)
    assert files == [[f"ships-{day}.ndjson"] for day in range(1, 8)]

    hub.max_message_size = 100_000
    hub.events.clear()
    stack.retry(run)
    assert (stack.ended(run)["name"], numbers(hub)) == ("Completed", [*of_days(4), 403])

    assert (night()[1]["message"].startswith("Nothing to send"), numbers(hub)) == (True, [])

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
