import json
import re
import shutil
from collections import defaultdict

import pytest
from prefect.blocks.system import Secret

from playhead.api import BadInput, ReplayOptions, events, load, merge
from playhead.deployments import runs
from playhead.deployments.blocks import EventHubBlock, FileBlock, HttpBlock
from playhead.flows.replay import replay
from playhead.play.commands import Speed
from tests.orchestration.recordings import append, steady
from tests.orchestration.stack import ON_DEMAND, poll
from tests.standins import wait_until
from tests.standins.broker import PASSWORD, USER
from tests.standins.hub import Hub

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
    for arrived in by_key.values():
        assert len({partition for partition, _ in arrived}) == 1
        assert arrived == sorted(arrived)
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
    assert secret not in stack.everything_about(run)


def test_a_webhooks_header_and_the_mask_key_are_used_and_stored_nowhere(
    stack, http_server, tmp_path
):
    token, key, name = "planted-header-51d2", "planted-mask-key-8e07c4", "Planted Person"
    header = ["--header", f"Authorization: Bearer {token}"]
    said = stack.connect(
        "hook", "--target", "http", "--endpoint-url", http_server.url, *header
    ).stderr
    Secret(value=key).save("mask-key")
    scenario = append(tmp_path / "people" / "a.ndjson", range(3), name=name)
    http_server.faults.next(503)
    shape = {"mask": ["name"], "where": ["n>0"]}
    run = stack.start(
        ON_DEMAND,
        scenario=scenario,
        target_block="hook",
        checkpoint="kept",
        shaping=shape | {"mask_key_block": "mask-key"},
    )

    assert stack.ended(run)["name"] == "Completed"
    masked = events(ReplayOptions(scenario=scenario, mask_key=key, **shape))
    assert [it.json()["name"] for it in http_server.events] == [it["name"] for it in masked]
    assert {it.headers["Authorization"] for it in http_server.events} == {f"Bearer {token}"}
    stored = said + stack.everything_about(run) + json.dumps(stack.post("/block_documents/filter"))
    assert [secret for secret in (token, key, name) if secret in stored] == []


def test_a_kafka_password_travels_in_the_block_to_send_verify_and_record(stack, broker, tmp_path):
    config = tmp_path / "client.properties"
    config.write_text(
        f"security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nsasl.username={USER}\n"
        f"sasl.password={PASSWORD}\nssl.ca.location={broker.ca_file}\n"
    )
    broker.create_topic("ticks")
    broker.allow("topic", "ticks", "read", "write", "describe")
    cluster = ["--bootstrap-servers", broker.servers["scram"], "--kafka-config", config]
    stack.connect("cluster", "--target", "kafka", *cluster)
    config.unlink()
    scenario = append(tmp_path / "days" / "ticks.ndjson", [0, 1, 86_400])

    sent = stack.start(ON_DEMAND, scenario=scenario, target_block="cluster", verify=True)
    state = stack.ended(sent)
    assert state["name"] == "Completed", state["message"]
    assert "| ticks | 2025-03-01 | 2 | 2 | 0 | 0 | 0 | 0 |" in stack.page(sent, "verify-report")
    assert "| ticks | 2025-03-02 | 1 | 1 | 0 | 0 | 0 | 0 |" in stack.page(sent, "verify-report")
    assert runs.run_status(sent).verified.counts["found"] == 3
    poll(lambda: len(stack.of_run("task_runs", sent)) == 5)

    what = {"from_block": "cluster", "topic": ["ticks"], "since": "earliest", "until": "now"}
    recorded = stack.start("record/record", **what, output=str(tmp_path / "incident"))
    assert stack.ended(recorded)["message"].startswith("Recorded 3 messages")
    assert [it["n"] for it in events(ReplayOptions(scenario=str(tmp_path / "incident")))] == [
        0,
        1,
        2,
    ]
    assert PASSWORD not in stack.everything_about(sent) + stack.everything_about(recorded)

    # As on a worker with another disk.
    shutil.rmtree(tmp_path / "incident")
    stack.set_state(recorded, "CRASHED", "Crashed", force=True)
    stack.retry(recorded)
    assert "which this worker does not have" in stack.ended(recorded)["message"]
    stack.api.delete(f"/flow_runs/{recorded}")


def test_a_changed_event_fails_the_run_and_the_report_names_its_line(
    stack, hub, hub_block, tmp_path
):
    scenario = append(tmp_path / "altered" / "a.ndjson", [0, 0.1, 0.2, 600])
    run = stack.start(ON_DEMAND, scenario=scenario, target_block=hub_block, speed=1, verify=True)
    wait_until(lambda: hub.count == 3, 90)
    hub.events[1].encoded = hub.events[1].encoded.replace(b'"n": 1', b'"n": 7')
    runs.obey(run, Speed(1000))

    assert stack.ended(run)["name"] == "NotVerified"
    assert "a.ndjson:2 | altered | a |" in stack.page(run, "verify-report")
    assert runs.run_status(run).verified.ok is False


def test_a_refused_run_fails_once_and_retry_sends_after_its_block_is_corrected(
    stack, hub, hub_block, tmp_path
):
    hub.refuse = "role"
    run = stack.start(ON_DEMAND, scenario=steady(tmp_path, 10), target_block=hub_block)
    state = stack.ended(run)
    assert (state["name"], "Data Sender" in state["message"]) == ("Refused", True)
    tasks = poll(
        lambda: [it for it in stack.of_run("task_runs", run) if it["state_type"] == "FAILED"]
    )
    assert [(it["name"], it["run_count"]) for it in tasks] == [("send", 1)]

    with Hub() as other:
        block = EventHubBlock.load(hub_block)
        block.hub, block.custom_endpoint, block.ca_file = other.name, other.endpoint, other.ca_file
        block.save(overwrite=True)
        stack.retry(run)
        assert (stack.ended(run)["name"], other.count) == ("Completed", 10)


def test_retry_sends_elsewhere_if_the_first_target_opened_but_took_nothing(
    stack, http_server, tmp_path
):
    http_server.faults.during(404)
    HttpBlock(endpoint_url=f"{http_server.url}/mistyped").save("mistyped")
    run = stack.start(ON_DEMAND, scenario=steady(tmp_path, 10), target_block="mistyped")
    assert (stack.ended(run)["type"], bool(stack.checkpoint(f"run-{run}"))) == ("FAILED", True)
    http_server.faults.clear()
    HttpBlock(endpoint_url=http_server.url).save("mistyped", overwrite=True)
    stack.retry(run)
    assert (stack.ended(run)["name"], len(http_server.events)) == ("Completed", 10)


def test_a_fault_names_fields_in_prefect_and_flags_in_the_terminal(stack):
    (stack.folder / "seen.csv").write_text("Seen,n\n2025-03-01T00:00:00Z,1\n")
    done = stack.playhead("submit", "--scenario", "./seen.csv")
    assert (done.returncode, "--time-field Seen" in done.stderr) == (2, True), done.stderr
    run = run_in(done.stderr)
    assert "Time Field = Seen" in runs.run_status(run).message
    poll(lambda: "Finished in state BadInput" in stack.logs(run))
    assert "--time" not in stack.logs(run) + json.dumps(stack.of_run("task_runs", run))


def test_a_deleted_block_is_named_and_a_reference_of_0_1_still_works(stack, tmp_path):
    block = str(FileBlock(output=str(tmp_path / "out.ndjson")).save("short-lived"))
    reference = {"$ref": {"block_document_id": block}}
    state = stack.run(ON_DEMAND, scenario=steady(tmp_path, 3), target_block=reference, key="n")
    assert state["message"].startswith("Sent 3 events")
    run = stack.get(f"/flow_runs/{state['state_details']['flow_run_id']}")
    assert run["parameters"]["reading"] == {"key": "n"}
    FileBlock.delete("short-lived")
    state = stack.run(ON_DEMAND, scenario="any", target_block={"file": reference})
    assert state["message"].startswith("Target Block: the block short-lived has been deleted.")


@pytest.mark.parametrize(
    "parameters",
    [
        {"target_block": "Endpoint=sb://standin.test/;SharedAccessKey=x"},
        {"stream": ["SharedAccessKey=x"]},
        {"scenario": "https://standin.test/data?sig=x"},
        {"reading": {"stream": ["SharedAccessKey=x"]}},
        {"mask_key": "x"},
        {"shaping": {"mask_key": "x"}},
    ],
)
def test_the_server_refuses_a_secret_as_a_parameter(stack, parameters):
    path = f"/deployments/{stack.deployment(ON_DEMAND)['id']}/create_flow_run"
    answer = stack.api.post(path, json={"parameters": {"scenario": LOITERING} | parameters})
    assert answer.status_code == 409
