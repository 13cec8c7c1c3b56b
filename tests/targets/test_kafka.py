"""Sending to Kafka: to a real broker, and to the mock cluster where a fault is injected."""

import json
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from confluent_kafka import KafkaError, murmur2

from playhead.core.batch import emit_time
from playhead.core.credentials import default_chain
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.stream import CONTROL_FIELDS
from playhead.play.commands import Resume
from playhead.targets.base import Opening
from playhead.targets.kafka import producer as kafka_producer
from playhead.targets.kafka.connection import Connection
from playhead.targets.kafka.target import KafkaTarget
from tests.engine.support import ndjson, schedule_of, write
from tests.standins import wait_until
from tests.standins.identity import claims
from tests.standins.kafka import Kafka
from tests.standins.kafka_gateway import KafkaGateway
from tests.targets.support import assert_whole_and_in_order, playing, records, replay, scenario

HARBOUR = Path(__file__).parents[2] / "scenarios" / "04-harbour-exercise"


def cluster(kafka, **options):
    return KafkaTarget(bootstrap_servers=kafka.bootstrap_servers, **options)


def arrivals(kafka):
    return [((record.topic, record.partition), record.json()) for record in kafka.drain()]


@pytest.fixture
def gateway(kafka):
    with closing(KafkaGateway(kafka)) as it:
        yield it


def test_a_keyless_stream_keeps_to_one_partition_of_its_own_topic(broker, tmp_path):
    for _ in range(2):
        replay(scenario(tmp_path, 300, streams="abc"), cluster(broker))
    found = broker.drain()
    assert all(record.topic == record.json()["_stream"] for record in found)
    assert len({(record.topic, record.partition) for record in found}) == 3
    assert {(record.key, len(record.headers)) for record in found} == {(None, 0)}


def test_keys_go_where_the_java_client_would_put_them(broker, tmp_path):
    broker.create_topic("all", 7)
    replay(scenario(tmp_path, keys=20), cluster(broker, topic="all"), key="k")
    assert len(broker.drain()) == 40
    for record in broker.drain():
        assert (record.topic, record.key) == ("all", record.json()["k"].encode())
        assert record.partition == murmur2(record.key, 7)


@pytest.mark.parametrize("raw", [False, True])
def test_old_events_get_the_time_of_sending(broker, tmp_path, raw):
    folder = write(tmp_path / "old", {"a.ndjson": ndjson([{"timestamp": "2018-05-01T00:00:00Z"}])})
    began = time.time()
    replay(folder, cluster(broker, raw=raw))
    assert int(began * 1000) <= broker.drain()[0].timestamp <= time.time() * 1000


def test_raw_records_carry_the_control_fields_as_headers(broker, tmp_path):
    replay(scenario(tmp_path, 3, streams="a"), cluster(broker, raw=True))
    assert b"".join(record.value + b"\n" for record in broker.drain()).decode() == ndjson(
        records(3)
    )
    assert all(tuple(record.headers) == CONTROL_FIELDS for record in broker.drain())
    assert len({record.headers["_event_id"] for record in broker.drain()}) == 3


def test_a_topic_log_keeps_its_keys_and_tombstones(broker, tmp_path):
    pairs = [("a", "text"), ("a", None), (None, "keyless")]
    log = [
        {"topic": "t", "key": key, "value": value, "partition": 0, "offset": offset}
        for offset, (key, value) in enumerate(pairs)
    ]
    broker.create_topic("t", 1)
    replay(write(tmp_path / "drill", {"t/log.json": json.dumps(log)}), cluster(broker))
    found = [(record.key, record.value) for record in broker.drain()]
    assert found == [(b"a", b"text"), (b"a", None), (None, b"keyless")]


def test_the_harbour_exercise_arrives_byte_for_byte(broker, playhead):
    done = playhead("replay", "--scenario", HARBOUR.name, "--target", "kafka", *broker.options)
    assert done.returncode == 0, done.stderr
    log_file = HARBOUR / "unit_positions" / "topic_log.json"
    files = [path for path in HARBOUR.glob("*/*") if path != log_file]
    keyless = [(record.topic, record.value) for record in broker.drain() if record.key is None]
    assert sorted(keyless) == sorted((path.parent.name, path.read_bytes()) for path in files)
    entries = msgspec.json.decode(log_file.read_bytes(), type=list[dict[str, msgspec.Raw]])
    keyed = [(record.key, record.value) for record in broker.drain() if record.key is not None]
    assert sorted(keyed) == sorted((bytes(it["key"]), bytes(it["value"])) for it in entries)
    for record in broker.drain():
        assert tuple(record.headers) == CONTROL_FIELDS
        assert record.headers["_stream"] == record.topic.encode()


def test_a_queue_of_10_delivers_1000_in_order(broker, tmp_path, monkeypatch):
    monkeypatch.setitem(kafka_producer.SETTINGS, "queue.buffering.max.messages", 10)
    replay(scenario(tmp_path, 1000, streams="a"), cluster(broker))
    assert [record.json()["n"] for record in broker.drain()] == list(range(1000))


@pytest.mark.parametrize(
    "error",
    [
        KafkaError.NOT_ENOUGH_REPLICAS,
        KafkaError.NOT_LEADER_FOR_PARTITION,
        KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER,
        KafkaError.POLICY_VIOLATION,
        KafkaError.MSG_SIZE_TOO_LARGE,
    ],
)
def test_a_refused_request_is_not_overtaken(kafka, tmp_path, error):
    kafka.fail_produce(error, 2)
    folder = scenario(tmp_path, 600, streams="a", keys=3, pad="x" * 5000)
    assert replay(folder, cluster(kafka), key="k").sent == 600
    assert_whole_and_in_order(arrivals(kafka), 600)


def test_topics_share_a_round_trip_but_none_fills_more_than_one_request(
    broker, tmp_path, monkeypatch
):
    monkeypatch.setattr("playhead.order.span._BATCH_BYTES", 2 * 2**20)  # as a backlog is joined

    def first_send(**pads):
        files = {f"{it}.ndjson": ndjson(records(400, pad="x" * pad)) for it, pad in pads.items()}
        batch = schedule_of(write(tmp_path / "".join(pads), files)).read(0)
        with closing(cluster(broker).open(Opening(batch.catalogue, default_chain()))) as sink:
            sink.send(0, batch)
        sent = broker.drain()
        return [sum(len(it.value) for it in sent if it.topic == topic) for topic in pads]

    limit = kafka_producer.REQUEST_BYTES
    assert all(0.9 * limit < size <= limit for size in first_send(a=5000, b=5000))
    heavy, light = first_send(c=5000, d=10)
    assert 0 < light < 0.9 * limit < heavy <= limit


def test_records_that_were_made_ahead_tell_when_they_were_sent(broker, tmp_path):
    batch = schedule_of(scenario(tmp_path, 30, streams="abc")).read(0)
    with closing(cluster(broker).open(Opening(batch.catalogue, default_chain()))) as sink:
        ready = replace(batch, encoded=sink.encode(batch))
        assert ready.encoded is not None
        time.sleep(0.002)
        before = emit_time().decode()
        assert sink.send(0, ready) == len(batch)
    assert all(before <= record.json()["_emit_ts"] for record in broker.drain())
    assert_whole_and_in_order(arrivals(broker), len(batch), by="_stream")


def test_an_outage_is_said_and_repeats_nothing(kafka, tmp_path, monkeypatch, notices):
    monkeypatch.setattr(kafka_producer, "_FLUSH_SECONDS", 0.05)
    with playing(scenario(tmp_path), cluster(kafka), paused=True) as playback:
        kafka.broker_down()
        playback.obey(Resume())
        wait_until(lambda: playback.status().retries > 3)
        kafka.broker_up()
        assert playback.wait(30)
    assert "Trying again" in notices.text
    assert sorted(record.json()["n"] for record in kafka.drain()) == list(range(40))


def test_one_server_that_is_down_does_not_hide_a_slow_one(kafka, tmp_path):
    with Kafka(consume=False) as dead:
        dead.broker_down()
        kafka.set_delay(0.3)
        target = KafkaTarget(
            bootstrap_servers=f"{dead.bootstrap_servers},{kafka.bootstrap_servers}"
        )
        with closing(kafka_producer.KafkaProducer(target, default_chain())) as producer:
            assert len(producer.metadata().brokers) == 1


def test_a_stream_that_cannot_name_a_topic_is_refused_before_anything_is_sent(broker, tmp_path):
    folder = scenario(tmp_path, streams=["a", "wind speed"])
    with pytest.raises(BadInput, match=r"(?s)'wind speed' cannot name.*--topic"):
        replay(folder, cluster(broker))
    assert broker.count() == 0
    assert replay(folder, cluster(broker), stream=["a"]).sent == 20


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (KafkaError.UNKNOWN_TOPIC_OR_PART, "Create the topic"),
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "Let this client write"),
    ],
)
def test_a_bad_topic_is_found_before_anything_is_sent(kafka, tmp_path, monkeypatch, error, advice):
    monkeypatch.setattr(kafka_producer, "_CREATION_SECONDS", 0.1)
    kafka.fail_topic("b", error)
    with pytest.raises(DeliveryFailed, match=rf"(?s)topic b: .*{advice}"):
        replay(scenario(tmp_path), cluster(kafka))
    kafka.fail_topic("b", 0)
    assert kafka.count() == 0


def test_a_refusal_to_write_is_final(kafka, tmp_path, notices):
    kafka.fail_produce(KafkaError.TOPIC_AUTHORIZATION_FAILED, 10)
    with pytest.raises(DeliveryFailed, match="Let this client write"):
        replay(scenario(tmp_path), cluster(kafka))
    assert "Trying again" not in notices.text


def test_entra_presents_a_token_for_the_servers_own_host(kafka, gateway, identity, tmp_path):
    target = cluster(gateway, security="entra", ca_file=gateway.ca_file)
    replay(scenario(tmp_path), target)
    assert len(kafka.drain()) == 40
    assert [request.resource for request in identity.requests] == ["https://127.0.0.1"]
    assert set(gateway.tokens) == set(identity.tokens)
    gateway.refuse = True
    with pytest.raises(DeliveryFailed, match=r"(?s)Unauthorized.*Azure Event Hubs Data Sender"):
        replay(scenario(tmp_path), target)


def test_a_token_that_runs_out_during_a_silence_is_renewed(kafka, gateway, identity, tmp_path):
    identity.lifetime = 3
    target = cluster(gateway, security="entra", ca_file=gateway.ca_file)
    with playing(scenario(tmp_path, streams="a"), target, paused=True) as playback:
        wait_until(lambda: time.time() > claims(gateway.tokens[-1])["exp"])
        identity.lifetime = 3600
        # Or this client would still be asking for tokens in the next test.
        wait_until(lambda: claims(identity.tokens[-1])["exp"] > time.time() + 60)
        gateway.close_connections()
        playback.obey(Resume())
        assert playback.wait(30)
    assert len(kafka.drain()) == 40
    assert gateway.tokens[-1] in identity.tokens[1:]


def test_a_hang_up_before_any_tls_answer_is_named_as_another_protocol():
    """A real broker gives this wording only now and then."""
    said = "Disconnected: SSL connection closed by peer (after 7ms in state SSL_HANDSHAKE)"
    target = KafkaTarget(bootstrap_servers="127.0.0.1:9", security="tls")
    connection = Connection(target, default_chain())
    connection.remedies = {}
    failure = connection._classified(KafkaError(KafkaError._TRANSPORT, said))
    assert "--security and --kafka-config" in str(failure)
