import os

import httpx
import pytest
from prefect.workers.process import ProcessWorker

from playhead.api import BadInput
from playhead.deployments.install import install
from tests.orchestration.stack import BACKFILL, DEMO, LOOP, ON_DEMAND, poll
from tests.orchestration.team import LOGIN, TeamServer, kill_tree

pytestmark = pytest.mark.xdist_group("prefect")

SCENARIO = "01-ais-dark-near-cable"
OWN_FILE = """
name: theirs
pull: []
deployments:
  - name: archive
    entrypoint: playhead.flows.backfill.backfill
    work_pool: {name: data-team}
    tags: [playhead]
"""


def test_an_image_goes_to_a_pool_of_any_type_and_the_parameters_stay(stack):
    variables = {"image": {"type": "string"}, "env": {"type": "object"}}
    template = {
        "job_configuration": {name: f"{{{{ {name} }}}}" for name in variables},
        "variables": {"type": "object", "properties": variables},
    }
    stack.post("/work_pools/", name="cluster", type="kubernetes", base_job_template=template)
    before, loop = stack.deployment(DEMO), stack.deployment(LOOP)
    try:
        assert install("cluster", "playhead:1", ["demo-replay"]) == ["demo-replay"]
        moved = stack.deployment(DEMO)
    finally:
        install("playhead", only=["demo-replay"])
    assert (moved["work_pool_name"], moved["job_variables"]["image"]) == ("cluster", "playhead:1")
    assert moved["parameters"] == before["parameters"]
    assert stack.deployment(DEMO)["job_variables"] == before["job_variables"]
    assert stack.deployment(LOOP)["work_pool_name"] == loop["work_pool_name"]


def test_deploy_refuses_before_it_changes_anything(stack):
    with pytest.raises(BadInput, match=r"no work pool 'nowhere'. Its pools are: .*playhead"):
        install("nowhere")
    with pytest.raises(BadInput, match="runs no image"):
        install("playhead", "playhead:1")
    with pytest.raises(BadInput, match="'loop' is none of demo-replay"):
        install("playhead", only=["loop"])
    race, loop = stack.deployment("laps/race"), stack.deployment(LOOP)
    path = f"/deployments/{race['id']}"
    stack.api.patch(path, json={"entrypoint": "theirs.py:laps"}).raise_for_status()
    try:
        with pytest.raises(BadInput, match="laps/race is not Playhead's"):
            install("playhead")
    finally:
        stack.api.patch(path, json={"entrypoint": race["entrypoint"]})
    assert stack.deployment(LOOP)["schedules"] == loop["schedules"]  # installing makes them anew


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_teams_server_and_two_stock_workers_that_share_no_disk(tmp_path, hub):
    with TeamServer(tmp_path) as team:
        assert httpx.post(f"{team.url}/api/flows/count").status_code == 401
        template = ProcessWorker.get_default_base_job_template()
        team.post("/work_pools/", name="data-team", type="process", base_job_template=template)
        first = team.start_worker("first", "data-team")

        done = team.playhead("deploy", "--pool", "data-team")
        assert done.returncode == 0, done.stderr
        assert [pool["name"] for pool in team.post("/work_pools/filter")] == ["data-team"]
        for kind in ("automations", "block_documents", "flow_runs", "variables"):
            assert team.post(f"/{kind}/filter") == []
        team.connect("hub", "--target", "eventhub", *hub.options)

        # The first worker dies in mid-run, and the second goes on with an empty cache.
        window = {"scenario": SCENARIO, "end": "+15m"}
        run = team.start(ON_DEMAND, **window, target_block="hub", max_rate=20, verify=True)
        saved = poll(lambda: (at := team.position(f"run-{run}")) > 20 and at)
        kill_tree(first)
        at_death = hub.count
        team.start_worker("second", "data-team")
        team.set_state(run, "CRASHED", "Crashed")
        team.retry(run)
        state = team.ended(run)
        assert (state["name"], "Verified" in state["message"]) == ("Completed", True), state
        ids = [event.json()["_event_id"] for event in hub.events]
        assert 0 <= len(ids) - len(set(ids)) <= at_death - saved < len(set(ids)) - saved
        assert all(any((tmp_path / it / "cache").iterdir()) for it in ("first", "second"))

        # Their own prefect.yaml, with a name of their own.
        team.api.delete(f"/deployments/{team.deployment(BACKFILL)['id']}").raise_for_status()
        (tmp_path / "prefect.yaml").write_text(OWN_FILE)
        deploy = team.prefect("--no-prompt", "deploy", "--all", env=os.environ, cwd=tmp_path)
        assert deploy.wait(200) == 0
        before = hub.count
        done = team.playhead("backfill", "--scenario", SCENARIO, "--target-block", "hub")
        assert (done.returncode, hub.count - before) == (0, 3501), done.stderr

        said = [done.stderr, *((tmp_path / it / "log").read_text() for it in ("first", "second"))]
        assert LOGIN[1] not in "".join(said) + team.logs(run)
