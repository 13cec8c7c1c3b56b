import json
import re
from collections import defaultdict

import pytest

from playhead.api import BadInput, ReplayOptions, load, merge
from playhead.deployments.blocks import FileBlock
from playhead.flows.replay import replay
from tests.orchestration.recordings import append, steady
from tests.orchestration.stack import ON_DEMAND
from tests.standins import wait_until

pytestmark = pytest.mark.xdist_group("prefect")

LOITERING = "03-loitering-critical-infra"
CLIENT_ID = "00000000-0000-4000-8000-00000000abcd"
KEYS = {"ais": "mmsi", "mac": "macAddress"}


def run_in(text):
    return re.search(r"flow-run/([0-9a-f-]{36})", text)[1]


def test_a_saved_block_delivers_a_scenario_through_five_linked_tasks(stack, hub, identity):
    credentials = ["--identity", "user-assigned", "--client-id", CLIENT_ID]
    stack.connect("lab", "--target", "eventhub", *hub.options, *credentials)
    done = stack.playhead("submit", "--scenario", LOITERING, "--target-block", "lab")

    assert done.returncode == 0, done.stderr
    timeline = merge(load(ReplayOptions(scenario=LOITERING)))
    ids = [id.decode() for batch in timeline.batches() for id in batch.event_ids().to_pylist()]
    places, by_key = {id: place for place, id in enumerate(ids)}, defaultdict(list)
    for event in hub.events:
        body = event.json()
        key = body["_stream"], body[KEYS.get(body["_stream"], "track_id")]
        by_key[key].append((event.partition, places.pop(body["_event_id"])))
    assert not places
    for events in by_key.values():
        assert len({partition for partition, _ in events}) == 1
        assert events == sorted(events)
    assert hub.tokens
    assert set(hub.tokens) <= {it.token for it in identity.requests if it.client_id == CLIENT_ID}

    run = run_in(done.stderr)
    assert f"Sent {len(ids):,} events" in done.stderr
    assert stack.get(f"/flow_runs/{run}")["name"] == f"{LOITERING} → lab · all events"
    wait_until(lambda: len(stack.of_run("task_runs", run)) == 5)
    nodes = dict(stack.get(f"/flow_runs/{run}/graph-v2")["nodes"])
    edges = {
        (nodes[up["id"]]["label"], it["label"]) for it in nodes.values() for up in it["parents"]
    }
    assert edges == {("load", "merge"), ("merge", "window"), ("window", "pace"), ("pace", "send")}
    artifacts = {it["key"]: it["data"] for it in stack.of_run("artifacts", run)}
    count = timeline.counts()["ais"]
    assert f"| ais | {count:,} | {count:,} |" in artifacts["replay-report"]
    assert artifacts["progress"] == 100
    wait_until(lambda: not stack.checkpoint(f"run-{run}"))


def test_bad_input_fails_once_with_its_place_and_no_traceback(stack):
    append(stack.folder / "torn" / "a.ndjson", [0, 1])
    with (stack.folder / "torn" / "a.ndjson").open("a") as file:
        file.write('{"timestamp": \n')
    done = stack.playhead("submit", "--scenario", "torn", "--start", "+1s")
    assert (done.returncode, "a.ndjson:3" in done.stderr) == (2, True), done.stderr
    run = run_in(done.stderr)
    wait_until(lambda: "Finished in state BadInput" in stack.logs(run))
    assert "Traceback" not in stack.logs(run) + done.stderr


def test_a_call_from_python_returns_the_report_or_raises(stack, tmp_path):
    output = tmp_path / "out.ndjson"
    block = FileBlock(output=str(output))
    report = replay(scenario=steady(tmp_path, 100), target_block=block, end="+1s")
    assert report.sent == len(output.read_text().splitlines()) == 50
    with pytest.raises(BadInput, match="no target block 'nowhere'"):
        replay(scenario=LOITERING, target_block="nowhere")


def test_an_endless_loop_to_a_hub_needs_a_stated_pace(stack, hub, hub_block):
    state = stack.run(ON_DEMAND, scenario=LOITERING, target_block=hub_block, loop=True)
    assert (state["name"], hub.count) == ("BadInput", 0)
    assert "would flood" in state["message"]


def test_an_automatic_retry_resumes_and_no_secret_is_stored(stack, http_server, tmp_path):
    secret = "sig-7c1e55aa90"
    stack.connect(
        "ingest", "--target", "eventstream", "--endpoint-url", f"{http_server.url}?s={secret}"
    )
    http_server.echo_url = True
    http_server.faults.next(503, 2, after=40)
    scenario = steady(tmp_path, 100)
    run = stack.start(ON_DEMAND, scenario=scenario, target_block="ingest", retry_budget="1ms")

    assert stack.ended(run)["name"] == "Completed"
    assert http_server.faults.fired[503] == 2
    assert stack.state_of(run)["message"].startswith("Sent 100 of 100 events")
    assert [event.json()["n"] for event in http_server.events] == list(range(100))
    assert all(secret in event.path for event in http_server.events)
    wait_until(lambda: "Finished in state Completed('Sent" in stack.logs(run))
    stored = [
        stack.get(f"/flow_runs/{run}"),
        stack.logs(run),
        stack.of_run("artifacts", run),
        stack.of_run("task_runs", run),
        stack.post("/events/filter"),
        [log.read_text("utf-8") for log in (stack.folder / "home" / "logs").iterdir()],
    ]
    assert secret not in json.dumps(stored)
    for file in (stack.folder / "home").glob("prefect.db*"):
        assert secret.encode() not in file.read_bytes()


@pytest.mark.parametrize(
    "parameters",
    [
        {"target_block": "Endpoint=sb://standin.test/;SharedAccessKey=x"},
        {"stream": ["SharedAccessKey=x"]},
        {"scenario": "https://standin.test/data?sig=x"},
    ],
)
def test_the_server_refuses_a_secret_as_a_parameter(stack, parameters):
    path = f"/deployments/{stack.deployment(ON_DEMAND)['id']}/create_flow_run"
    answer = stack.api.post(path, json={"parameters": {"scenario": LOITERING} | parameters})
    assert answer.status_code == 409
