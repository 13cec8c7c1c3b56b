"""The stand-ins, proven with the real clients alone."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from azure.core.exceptions import ClientAuthenticationError
from azure.eventhub import EventData
from azure.eventhub.exceptions import AuthenticationError, EventHubError
from azure.identity import DefaultAzureCredential, ManagedIdentityCredential
from confluent_kafka import KafkaError, Producer

from tests.standins import guard, wait_until
from tests.standins.faults import Faults
from tests.standins.http import HttpServer
from tests.standins.hub_process import HubProcess
from tests.standins.identity import claims


@pytest.fixture
def guard_log(tmp_path, monkeypatch):
    monkeypatch.setenv(guard.LOG_VARIABLE, str(tmp_path / "refused"))
    return tmp_path / "refused"


def send(producer, *bodies, **options):
    producer.send_batch([EventData(body) for body in bodies], **{"partition_id": "0"} | options)


def bodies(server):
    return [event.body for event in server.events]


@pytest.mark.parametrize("host", ["192.0.2.1", "127.0.0.1.invalid", b"other.invalid"])
def test_guard_refuses_other_hosts(host, guard_log):
    with pytest.raises(RuntimeError, match="loopback guard"):
        sys.audit("socket.connect", None, (host, 80))
    with pytest.raises(RuntimeError, match="loopback guard"):
        sys.audit("socket.getaddrinfo", host, 80, 0, 0, 0)
    assert guard_log.read_text().count(repr(host)) == 2


def test_guard_is_active_in_children(guard_log, tmp_path):
    code = "import sys\nfor h in '::1', 'x.invalid': sys.audit('socket.connect', None, (h, 80))"
    child = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert child.returncode == 1
    assert guard_log.read_text() == "loopback guard: refused socket.connect for 'x.invalid'\n"


def test_safe_environment_inherits_no_settings(identity, tmp_path, monkeypatch):
    names = {"PREFECT_API_URL", "PLAYHEAD_TARGET", "AZURE_CLIENT_ID"}
    for name in names:
        monkeypatch.setenv(name, "inherited")
    assert not names & guard.safe_environment(identity, tmp_path).keys()


def test_identity_issues_and_refuses(identity):
    DefaultAzureCredential().get_token("api://one/.default")
    token = ManagedIdentityCredential(client_id="mine").get_token("api://two/.default").token
    assert [r[:2] for r in identity.requests] == [("api://one", None), ("api://two", "mine")]
    assert claims(token)["appid"] == "mine"
    identity.refuse = True
    with pytest.raises(ClientAuthenticationError):
        ManagedIdentityCredential().get_token("api://three/.default")


def test_random_faults_follow_seed_and_rate():
    def draws(seed):
        faults = Faults({"drop"})
        faults.at_random({"drop": 0.2}, seed=seed)
        return [faults.draw() for _ in range(1000)]

    assert draws(1) == draws(1) != draws(2)
    assert 150 < draws(1).count("drop") < 250


def test_hub_records_events(hub, identity):
    hub.partitions = 3
    event = EventData(b"x" * 200_000)
    event.properties, event.content_type = {"Table": "ais"}, "text/plain"
    with hub.producer() as producer:
        assert producer.get_partition_ids() == ["0", "1", "2"]
        send(producer, "a", "b", partition_id="2")
        producer.send_batch([event], partition_key="ship")
        producer.send_event(EventData("alone"), partition_id="1")
    assert bodies(hub) == [b"a", b"b", b"x" * 200_000, b"alone"]
    assert hub.by_partition()["2"][:2] == hub.events[:2]
    keyed = hub.events[2]
    assert (keyed.properties, keyed.content_type) == ({"Table": "ais"}, "text/plain")
    assert keyed.partition_key == keyed.annotations["x-opt-partition-key"] == "ship"
    assert set(hub.tokens) == set(identity.tokens) != set()


def test_hub_enforces_its_size_limit(hub):
    hub.max_message_size = 2000
    with hub.producer(retry_total=0) as producer:
        batch = producer.create_batch()
        assert batch.max_size_in_bytes == 2000
        batch.max_size_in_bytes = 9000
        batch.add(EventData("x" * 3000))
        with pytest.raises(EventHubError, match="exceeds 2000"):
            producer.send_batch(batch)
    assert hub.events == []


@pytest.mark.parametrize("fault", ["drop", "detach", "expire_token", "close_idle", "stall"])
def test_sdk_recovers_from_hub_faults(hub, fault):
    hub.faults.stall_seconds = 0.1
    hub.faults.next(fault, after=1)
    with hub.producer(retry_backoff_factor=0.01) as producer:
        for body in "abc":
            send(producer, body)
    assert list(dict.fromkeys(bodies(hub))) == [b"a", b"b", b"c"]
    assert hub.faults.fired == {fault: 1}


@pytest.mark.slow
def test_hub_loses_acknowledgements(hub):
    with hub.producer(retry_backoff_factor=0.01) as producer:
        hub.faults.next("store_then_drop")
        send(producer, "a")
        assert bodies(hub) == [b"a", b"a"]
        hub.faults.during("store_no_ack")
        with pytest.raises(EventHubError):
            send(producer, "b", timeout=2)
    assert b"b" in bodies(hub)


def test_hub_throttles_and_closes_idle_connections(hub):
    with hub.producer(retry_backoff_factor=0.01) as producer:
        hub.faults.during("throttle")
        with pytest.raises(EventHubError, match="server-busy"):
            send(producer, "a")
        hub.faults.clear()
        send(producer, "b")
        before = hub.connections
        hub.idle_timeout = 0.1
        wait_until(lambda: hub.open_connections == 0)
        hub.idle_timeout = None
        send(producer, "c")
    assert bodies(hub) == [b"b", b"c"]
    assert hub.connections > before


def test_stalled_send_holds_up_no_other(hub):
    hub.faults.during("stall")
    with hub.producer() as slow, hub.producer() as other, ThreadPoolExecutor() as pool:
        held = pool.submit(send, slow, "held")
        wait_until(lambda: hub.faults.fired)
        assert other.get_partition_ids() == hub.partition_ids
        assert hub.events == []
        hub.faults.clear()
        held.result()
    assert bodies(hub) == [b"held"]


@pytest.mark.parametrize(("refuse", "lifetime"), [("token", 3600), (None, -60)])
def test_hub_refuses_tokens(hub, identity, refuse, lifetime):
    hub.refuse, identity.lifetime = refuse, lifetime
    with hub.producer(retry_total=0) as producer, pytest.raises(AuthenticationError):
        send(producer, "a")


def test_hub_refuses_a_missing_role(hub):
    hub.refuse = "role"
    with hub.producer(retry_total=0) as producer:
        assert producer.get_partition_ids() == hub.partition_ids
        with pytest.raises(EventHubError, match="'Send' claim"):
            send(producer, "a")


def test_unknown_hub_is_not_found(hub):
    with hub.producer(eventhub_name="other", retry_total=0) as producer:
        # The 404 comes from $cbs with a condition, and so the SDK keeps neither.
        for call in (producer.get_partition_ids, producer.create_batch):
            with pytest.raises(AuthenticationError, match="Status code: None"):
                call()


def test_hub_process_counts_and_survives_a_killed_client(pytestconfig):
    code = (
        "import sys; from azure.eventhub import EventData; from tests.standins import hub\n"
        "a = hub.HubAddress; a.name, a.port, a.ca_file = sys.argv[1:]; p = a().producer()\n"
        "while True: p.send_batch([EventData('x' * 9000)] * 50)"
    )
    with HubProcess(delay=0.01) as hub:
        command = [sys.executable, "-c", code, hub.name, str(hub.port), hub.ca_file]
        with subprocess.Popen(command, cwd=pytestconfig.rootpath) as client:
            try:
                wait_until(lambda: hub.count, 60)
            finally:
                client.kill()
        wait_until(lambda: hub.open_connections == 0)
        before = hub.count
        with hub.producer() as producer:
            send(producer, "a", "b", "c")
        assert (hub.count - before, hub.events) == (3, [])


def test_http_keeps_connections_alive_over_tls():
    with HttpServer(tls=True) as server, requests.Session() as session:
        for number in range(3):
            session.post(server.url, json=number, verify=server.ca_file).raise_for_status()
        assert [event.json() for event in server.events] == [0, 1, 2]
        assert server.events[0].headers["content-type"] == "application/json"
        assert server.connections == 1


def test_http_holds_many_connections(http_server):
    http_server.faults.during("stall")
    with ThreadPoolExecutor(80) as pool:
        replies = [pool.submit(requests.post, http_server.url, "x", timeout=60) for _ in range(80)]
        wait_until(lambda: http_server.faults.fired["stall"] == 80)
        assert (http_server.open_connections, http_server.events) == (80, [])
        http_server.faults.clear()
    assert {reply.result().status_code for reply in replies} == {201}


@pytest.mark.parametrize(("fault", "status"), [("throttle", 429), ("redirect", 307), (503, 503)])
def test_http_refusals(http_server, fault, status):
    http_server.echo_url = True
    http_server.faults.next(fault)
    reply = requests.post(f"{http_server.url}?sig=x", "a", allow_redirects=False)
    assert (reply.status_code, http_server.events) == (status, [])
    assert reply.headers.get("Retry-After") == ("1" if status == 429 else None)
    assert "?sig=x" in reply.text


@pytest.mark.parametrize("fault", ["drop", "store_then_drop", "store_no_ack"])
def test_http_loses_replies(http_server, fault):
    http_server.faults.next(fault)
    with pytest.raises(requests.RequestException):
        requests.post(http_server.url, "a", timeout=1)
    wait_until(lambda: http_server.open_connections == 0 and http_server.requests)
    assert bodies(http_server) == ([] if fault == "drop" else [b"a"])


def produce(kafka, values, **options):
    """Return each value's delivery error."""
    errors = []
    producer = Producer({"bootstrap.servers": kafka.bootstrap_servers, "enable.idempotence": True})
    for value in values:
        producer.produce("ais", value, on_delivery=lambda error, _: errors.append(error), **options)
    assert producer.flush(60) == 0
    return errors


def test_kafka_collects_records_through_faults(kafka):
    kafka.create_topic("ais", partitions=7)
    kafka.broker_down()
    kafka.broker_up()
    kafka.fail_produce(KafkaError.NOT_ENOUGH_REPLICAS)
    kafka.fail_produce(KafkaError._TRANSPORT)
    values = [b"%d" % number for number in range(500)]
    assert not any(produce(kafka, values, key="k", partition=6, headers={"h": "v"}))
    records = kafka.drain()
    assert [record.value for record in records] == values
    assert records[0][:6] == ("ais", 6, 0, b"k", b"0", {"h": b"v"})
    assert kafka.count() == 500


def test_kafka_is_reached_from_another_process(kafka):
    code = (
        "import sys, confluent_kafka as k; p = k.Producer({'bootstrap.servers': sys.argv[1]})\n"
        "p.produce('new', 'a'); p.flush(60)"
    )
    subprocess.run([sys.executable, "-c", code, kafka.bootstrap_servers], check=True)
    assert [(record.topic, record.value) for record in kafka.drain()] == [("new", b"a")]


def test_kafka_refuses(kafka):
    kafka.fail_produce(KafkaError.MSG_SIZE_TOO_LARGE)
    assert produce(kafka, "a")[0].code() == KafkaError.MSG_SIZE_TOO_LARGE
    kafka.fail_topic("ais", KafkaError.TOPIC_AUTHORIZATION_FAILED)
    assert produce(kafka, "a")[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED


def test_kafka_acknowledges_late(kafka):
    kafka.acknowledge_late(3)
    started = time.monotonic()
    assert produce(kafka, "a") == [None]
    assert time.monotonic() - started >= 3


def test_playhead_fixture_runs_and_ends_commands(playhead, tmp_path):
    # `python -m` looks in the working folder first.
    (tmp_path / "playhead.py").write_text(
        "import sys, time; time.sleep(int(sys.argv[1])); print(7)"
    )
    assert playhead(0).stdout == "7\n"
    process = playhead.start(600)
    playhead.close()
    assert process.returncode not in (None, 0)
