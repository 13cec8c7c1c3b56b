import json
import os
import re
import socket
import subprocess

import httpx
import psutil
import pytest
import yaml
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from playhead.deployments.install import PREFECT_YAML, install
from playhead.deployments.stack import free_port
from tests.orchestration.recordings import numbers, steady
from tests.orchestration.stack import BACKFILL, DEMO, LOOP, ON_DEMAND, RERUN
from tests.standins import wait_until

pytestmark = pytest.mark.xdist_group("prefect")

SCHEDULED = (LOOP, BACKFILL, RERUN)


def schedules_on(stack):
    return [it["active"] for name in SCHEDULED for it in stack.deployment(name)["schedules"]]


def test_demo_prints_events_a_report_and_the_state(playhead):
    done = playhead("demo", env={"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"})
    assert done.returncode == 0, done.stderr
    streams = [json.loads(line)["_stream"] for line in done.stdout.splitlines()]
    assert streams == ["ais", "coastal_radar", "mac"]
    assert "Lateness" in done.stderr
    assert re.search(r"\nVerified: file .* has all [\d,]+ events", done.stderr)
    assert "The flow run ended Completed." in done.stderr


def test_a_taken_port_and_a_missing_server_are_plain_errors(playhead):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = playhead("up", "--port", port, "--console-port", free_port())
    assert (done.returncode, f"--port: port {port} is taken" in done.stderr) == (2, True)
    nowhere = {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}
    done = playhead("submit", "--scenario", "any", env=nowhere)
    assert (done.returncode, "Start it with `playhead up`" in done.stderr) == (1, True)
    assert "Traceback" not in done.stderr


def test_other_web_pages_cannot_drive_the_server(stack):
    foreign = f"http://localhost:{stack.console_port}"
    assert stack.api.post("/flows/count", headers={"Origin": stack.url}).status_code == 200
    assert stack.api.post("/flows/count", headers={"Origin": foreign}).status_code == 403
    assert stack.api.get("/health", headers={"Host": "elsewhere.test"}).status_code == 403
    assert "frame-ancestors 'none'" in httpx.get(stack.url).headers["content-security-policy"]
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{stack.port}/api/events/in", origin=foreign)


def test_the_server_lists_worker_types_without_asking_another_host(stack):
    types = stack.get("/collections/views/aggregate-worker-metadata")
    assert "variables" in types["prefect"]["process"]["default_base_job_configuration"]


def test_an_upgrade_folds_parameters_and_takes_away_what_0_1_no_longer_needs(stack):
    loop = stack.deployment(LOOP)
    flat = {"pace": "realtime", "loop": True, "retime": "wall", "checkpoint": "scenario-loop"}
    stack.api.delete(f"/deployments/{loop['id']}").raise_for_status()
    old = {name: loop[name] for name in ("name", "flow_id", "entrypoint", "tags", "job_variables")}
    stack.post(
        "/deployments/",
        **old,
        parameters=flat,
        work_pool_name="playhead",
        concurrency_limit=1,
        concurrency_options={"collision_strategy": "CANCEL_NEW"},
        schedules=[
            {key: it[key] for key in ("schedule", "slug", "active")} for it in loop["schedules"]
        ],
    )
    flow = stack.post("/flows/", name="backfill-slice")["id"]
    entrypoint = "playhead.flows.backfill_slice.backfill_slice"
    stack.post("/deployments/", name="slice", flow_id=flow, entrypoint=entrypoint)

    install()
    upgraded = stack.deployment(LOOP)
    assert (upgraded["parameters"], upgraded["global_concurrency_limit"]) == (
        loop["parameters"],
        None,
    )
    assert "slice" not in [it["name"] for it in stack.post("/deployments/filter")]


def test_a_restart_keeps_what_was_set_up_and_a_stop_leaves_no_process(
    stack, hub, hub_block, tmp_path
):
    assert schedules_on(stack) == [False] * 3
    scenario = steady(stack.folder, 300)
    connect = ["connect", "--target-block", hub_block, "--backfill-scenario", "steady"]
    refused = stack.playhead(*connect, "--time-field", "absent")
    assert (refused.returncode, schedules_on(stack)) == (2, [False] * 3)
    assert "no event time" in refused.stderr
    refused = stack.playhead(*connect, "--speed", "2")
    assert (refused.returncode, refused.stderr) == (2, "--speed: needs --loop-scenario.\n")
    stack.connect(*connect[2:], "--time-field", "timestamp", "--end", "+1d", "--set", "env=test")
    assert schedules_on(stack) == [False, True, True]
    # Its schedule is not to take up this test's crashed run.
    stack.post(f"/deployments/{stack.deployment(RERUN)['id']}/pause_deployment")
    before = stack.deployment(BACKFILL)["parameters"]
    assert (before["scenario"], before["target_block"]) == (scenario, hub_block)
    assert before["reading"]["time_field"] == "timestamp"
    assert (before["end"], before["shaping"]) == ("+1d", {"set": ["env=test"]})
    run = stack.start(ON_DEMAND, scenario=scenario, target_block=hub_block, pace="realtime")
    wait_until(lambda: hub.count, 90)

    processes = stack.processes()
    stack.__exit__()
    assert (stack.process.returncode, psutil.wait_procs(processes, 0)[1]) == (0, [])
    stack.__enter__()

    assert stack.deployment(BACKFILL)["parameters"] == before
    assert (schedules_on(stack), stack.deployment(RERUN)["paused"]) == ([False, True, True], True)
    assert len(stack.post("/automations/filter")) == 1
    assert stack.state_of(run)["name"] == "Crashed"
    stack.retry(run)
    assert (stack.ended(run)["name"], numbers(hub)) == ("Completed", list(range(300)))


def test_prefect_deploy_accepts_the_file_and_makes_the_same_deployments(stack):
    def described():
        fields = ("entrypoint", "parameters", "parameter_openapi_schema", "job_variables", "tags")
        return [[stack.deployment(name)[field] for field in fields] for name in (DEMO, LOOP)]

    before, declared = described(), yaml.safe_load(PREFECT_YAML.read_bytes())["deployments"]
    deploy = ["--no-prompt", "deploy", "--all", "--prefect-file", PREFECT_YAML]
    process = stack.prefect(*deploy, env=os.environ, cwd=stack.folder, stdout=subprocess.PIPE)
    output = process.communicate(timeout=200)[0].decode()
    assert (process.returncode, output.count("successfully created")) == (0, len(declared)), output
    # Only `up` knows that the demo has a scenario already.
    assert before[0][2]["required"] == []
    before[0][2]["required"] = ["scenario"]
    for _, _, schema, *_ in before:  # Prefect's own schemas have no room for these
        del schema["propertyNames"], schema["additionalProperties"]
    after = described()
    install()
    assert after == before


@pytest.mark.slow
def test_up_installs_into_a_named_server_and_dies_whole(stack, hub_block):
    def saved():
        """Without their types, which `up` is to register anew."""
        blocks = stack.post("/block_documents/filter")
        return [block | {"block_type": None, "block_schema": None} for block in blocks]

    blocks = saved()
    second = stack.command.start("up", "--console-port", free_port(), env=stack.env)
    assert any("is up" in line for line in second.stderr)
    children = psutil.Process(second.pid).children(recursive=True)
    assert not [child for child in children if "playhead.deployments.server" in child.cmdline()]
    assert saved() == blocks
    second.kill()
    alive = psutil.wait_procs(children, 30)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
