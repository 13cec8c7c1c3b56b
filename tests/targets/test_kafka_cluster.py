"""A cluster as companies run it: TLS, passwords, certificates, ACLs, limits and restarts."""

import json
import logging
import time
import traceback
import weakref
from pathlib import Path

import pytest
from pydantic import SecretStr

from playhead.console.clock import ExternalClock
from playhead.console.kafka_clock import reading_clock
from playhead.core.credentials import default_chain
from playhead.core.errors import BadInput, DeliveryFailed, Refused
from playhead.core.options import validated
from playhead.play.commands import Resume
from playhead.record import RecordOptions, record
from playhead.targets.kafka import producer as kafka_producer
from playhead.targets.kafka.target import KafkaTarget
from tests.standins import wait_until
from tests.standins.broker import PASSWORD, USER, Broker
from tests.targets.support import assert_whole_and_in_order, playing, replay, scenario


def properties(broker, listener, folder, **changes):
    signing_in = {
        "scram": {
            "security.protocol": "SASL_SSL",
            "sasl.mechanisms": "SCRAM-SHA-512",
            "sasl.username": USER,
            "sasl.password": PASSWORD,
        },
        "certificate": {
            "security.protocol": "ssl",
            "ssl.certificate.location": broker.certificate_file,
            "ssl.key.location": broker.key_file,
        },
    }[listener]
    lines = {"bootstrap.servers": broker.servers[listener], "ssl.ca.location": broker.ca_file}
    lines |= signing_in | {name.replace("_", "."): it for name, it in changes.items()}
    path = folder / "kcat.conf"
    path.write_text("# staging\n\n" + "".join(f"{k}={v}\n" for k, v in lines.items() if v))
    return str(path)


def as_user(broker, folder, **options):
    return KafkaTarget(kafka_config=properties(broker, "scram", folder), **options)


def recorded(target, folder):
    options = RecordOptions(output=str(folder / "recorded"), since="earliest", until="now")
    return record(options, target).recorded


def verdicts(target):
    return {it.check: it.verdict for it in target.examine(default_chain())}


def arrivals(broker):
    return [(record.partition, record.json()) for record in broker.drain()]


def test_tls_is_verified_and_asks_for_no_token(broker, identity, tmp_path):
    options = {"bootstrap_servers": broker.servers["tls"], "security": "tls"}
    with pytest.raises(DeliveryFailed, match="certificate is not trusted"):
        replay(scenario(tmp_path), KafkaTarget(**options))
    replay(scenario(tmp_path), KafkaTarget(**options, ca_file=broker.ca_file))
    assert len(broker.drain()) == 40
    assert not identity.requests


@pytest.mark.parametrize(
    ("listener", "changes"),
    [("scram", {}), ("scram", {"sasl_mechanisms": "PLAIN"}), ("certificate", {})],
)
def test_a_client_signs_in_to_send_record_and_check(broker, tmp_path, listener, changes):
    target = KafkaTarget(kafka_config=properties(broker, listener, tmp_path, **changes), topic="t")
    assert replay(scenario(tmp_path), target).sent == len(broker.drain()) == 40
    assert recorded(target, tmp_path) == 40
    assert set(verdicts(target).items()) == {
        (check, "ok") for check in ("Identity", "Network", "Permission", "Reading")
    }


@pytest.mark.parametrize(
    ("listener", "changes", "advice"),
    [
        ("scram", {"sasl_password": "planted-wrong"}, "sasl.password"),
        ("scram", {"sasl_mechanisms": "SCRAM-SHA-256"}, "sasl.mechanism"),
        ("certificate", {"ssl_certificate_location": "", "ssl_key_location": ""}, "ssl.key"),
    ],
)
def test_a_client_that_is_turned_down_fails_at_once(
    broker, tmp_path, notices, listener, changes, advice
):
    notices.set_level(logging.DEBUG)
    target = KafkaTarget(kafka_config=properties(broker, listener, tmp_path, **changes), topic="t")
    for attempt in (lambda: replay(scenario(tmp_path), target), lambda: recorded(target, tmp_path)):
        with pytest.raises(Refused, match=rf"Check .*{advice}.* in --kafka-config") as refusal:
            attempt()
        assert "planted" not in "".join(traceback.format_exception(refusal.value)) + notices.text
    assert verdicts(target)["Permission"] == "failed"


@pytest.mark.parametrize(("listener", "security"), [("scram", "plain"), ("plain", "tls")])
def test_a_port_of_another_protocol_is_named_as_such(broker, tmp_path, listener, security):
    target = KafkaTarget(bootstrap_servers=broker.servers[listener], security=security)
    with pytest.raises(DeliveryFailed, match="--security and --kafka-config"):
        replay(scenario(tmp_path), target, budget=0.1)


@pytest.mark.parametrize("listener", ["scram", pytest.param("certificate", marks=pytest.mark.slow)])
def test_no_secret_is_shown_or_stored(broker, playhead, tmp_path, listener):
    config = properties(broker, listener, tmp_path)
    connection = ["--kafka-config", config, "--topic", "t"]
    sending = ["--scenario", scenario(tmp_path), "--checkpoint", "out/checkpoint"]
    runs = [
        playhead("replay", *sending, "--verify", "--target", "kafka", *connection),
        playhead("doctor", "--target", "kafka", *connection),
        playhead(
            "record", "--from=kafka", *connection, "--since=1h", "--count=40", "--output=out/r"
        ),
    ]
    assert [it.returncode for it in runs] == [0, 0, 0], [it.stderr for it in runs]
    target = KafkaTarget(kafka_config=config)
    shown = [repr(target), target.model_dump_json(), *(it.stdout + it.stderr for it in runs)]
    shown += [it.read_text() for it in (tmp_path / "out").rglob("*") if it.is_file()]
    for secret in (PASSWORD, Path(broker.key_file).read_text().splitlines()[2]):
        assert secret not in "".join(shown)


def test_the_secret_of_a_block_needs_none_of_the_files(broker, tmp_path):
    key = tmp_path / "client.key"
    key.write_text(Path(broker.key_file).read_text())
    config = properties(broker, "certificate", tmp_path, ssl_key_location=key)
    saved = dict(KafkaTarget(kafka_config=config))
    key.unlink()
    Path(config).unlink()
    assert replay(scenario(tmp_path), validated(KafkaTarget, saved)).sent == 40


def test_the_clock_topic_is_read_with_the_same_properties(broker, tmp_path):
    broker.create_topic("clock", 1)
    clock, now = ExternalClock(silence=60), time.time_ns() // 10**6
    with reading_clock(clock, as_user(broker, tmp_path), "clock", default_chain()):
        wait_until(lambda: clock.state().listening)
        tick = {"updatedAt": now, "trialTime": now, "timeElapsed": 0, "trialTimeSpeed": 1}
        broker.produce("clock", [{"value": json.dumps(tick)}])
        assert wait_until(lambda: clock.state().source) == "kafka"


def test_a_reader_may_record_with_no_right_to_write_or_to_any_group(broker, tmp_path):
    broker.produce("t", [{"value": b"a"}])
    broker.allow("topic", "t", "read")
    broker.allow("group", "*", "read", user="someone-else")
    target = as_user(broker, tmp_path, topic="t")
    assert recorded(target, tmp_path) == 1
    with pytest.raises(Refused, match="Let this client write"):
        replay(scenario(tmp_path), target)
    assert broker.count() == 1
    assert (verdicts(target)["Permission"], verdicts(target)["Reading"]) == ("failed", "ok")


def test_a_writer_may_send_but_not_record(broker, tmp_path):
    broker.create_topic("t")
    broker.allow("topic", "t", "write")
    target = as_user(broker, tmp_path, topic="t")
    assert replay(scenario(tmp_path), target).sent == 40
    with pytest.raises(Refused, match=r"(?s)topic t: .*Let this client read"):
        recorded(target, tmp_path)
    assert (verdicts(target)["Permission"], verdicts(target)["Reading"]) == ("ok", "warning")


def test_a_topic_with_no_right_at_all_is_found_before_anything_is_sent(broker, tmp_path):
    broker.create_topic("b")
    broker.allow("topic", "b", "all", user="someone-else")
    with pytest.raises(Refused, match=r"(?s)topic b: .*Let this client write"):
        replay(scenario(tmp_path), as_user(broker, tmp_path))
    assert broker.count() == 0
    assert verdicts(as_user(broker, tmp_path, topic="b"))["Permission"] == "failed"


def test_a_failure_that_is_kept_keeps_no_client_alive(broker, tmp_path, monkeypatch):
    clients = weakref.WeakSet()

    class Watched(kafka_producer.Producer):
        def __init__(self, config):
            super().__init__(config)
            clients.add(self)

    monkeypatch.setattr(kafka_producer, "Producer", Watched)
    broker.create_topic("t")
    broker.allow("topic", "t", "read")
    with pytest.raises(Refused) as refusal:
        replay(scenario(tmp_path), as_user(broker, tmp_path, topic="t"))
    wait_until(lambda: not clients, 10)
    assert refusal.value.__traceback__


def test_doctor_creates_no_topic(broker):
    target = KafkaTarget(bootstrap_servers=broker.bootstrap_servers, topic="new")
    assert "sees no topic new" in list(target.examine(default_chain()))[-1].text
    broker.create_topic("later")
    assert list(broker.topics()) == ["later"]


def test_a_topics_own_size_limit_is_kept_with_no_repeat(broker, tmp_path):
    broker.create_topic("t", settings={"max.message.bytes": "20000"})
    target = KafkaTarget(bootstrap_servers=broker.bootstrap_servers, topic="t")
    replay(scenario(tmp_path, 200, pad="x" * 3000), target, key="k")
    assert_whole_and_in_order(arrivals(broker), 200)
    with pytest.raises(BadInput, match="19,872"):
        replay(scenario(tmp_path / "large", pad="x" * 20000), target)
    assert broker.count() == 200


def test_a_size_limit_that_the_client_may_not_ask_for_is_found_out(broker, tmp_path):
    broker.create_topic("t", settings={"max.message.bytes": "100000"})
    broker.allow("topic", "t", "write")
    target = as_user(broker, tmp_path, topic="t")
    replay(scenario(tmp_path, 200, pad="x" * 3000), target, key="k")
    assert_whole_and_in_order(arrivals(broker), 200)
    with pytest.raises(Refused, match=r"Raise the topic's max\.message\.bytes"):
        replay(scenario(tmp_path / "large", 1, streams="a", pad="x" * 200_000), target)


def test_a_topic_with_a_raised_limit_takes_larger_events(broker, tmp_path):
    broker.create_topic("t", settings={"max.message.bytes": "4000000"})
    target = KafkaTarget(bootstrap_servers=broker.bootstrap_servers, topic="t")
    replay(scenario(tmp_path, 3, pad="x" * 3_000_000), target, key="k")
    assert_whole_and_in_order(arrivals(broker), 3)
    assert recorded(target, tmp_path) == 3


def test_a_compacted_topic_asks_for_a_key(broker, tmp_path):
    broker.create_topic("t", settings={"cleanup.policy": "compact"})
    target = KafkaTarget(bootstrap_servers=broker.bootstrap_servers, topic="t")
    with pytest.raises(Refused, match="--key"):
        replay(scenario(tmp_path), target)


@pytest.mark.slow
@pytest.mark.usefixtures("running_broker")  # for the programs that it needs
def test_a_missing_topic_where_none_is_created(tmp_path):
    with Broker({"auto.create.topics.enable": "false"}) as strict:
        strict.create_topic("a")
        with pytest.raises(Refused, match=r"(?s)topic b: .*Create the topic"):
            replay(scenario(tmp_path), KafkaTarget(bootstrap_servers=strict.bootstrap_servers))
        assert strict.count() == 0


@pytest.mark.slow
def test_a_restart_loses_and_repeats_nothing(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(kafka_producer, "_FLUSH_SECONDS", 0.2)
    broker.create_topic("t")
    target = KafkaTarget(bootstrap_servers=broker.bootstrap_servers, topic="t")
    pace = {"pace": "accelerated", "speed": 0.3, "key": "k"}
    with playing(scenario(tmp_path, 1500), target, paused=True, **pace) as playback:
        playback.obey(Resume())
        wait_until(lambda: playback.status().acknowledged)
        broker.stop()
        wait_until(lambda: playback.status().retries)
        broker.start()
        assert playback.wait(120)
    assert_whole_and_in_order(arrivals(broker), 1500)
    assert broker.count() == 1500


SASL = "security.protocol=SASL_SSL\nsasl.username=u\nsasl.password=planted\n"


def configured(tmp_path, text, **options):
    (tmp_path / "kcat.conf").write_text(text)
    stated = {"bootstrap_servers": "127.0.0.1:1", "kafka_config": str(tmp_path / "kcat.conf")}
    return validated(KafkaTarget, stated | options)


@pytest.mark.parametrize(
    ("text", "options", "why"),
    [
        *(
            (f"{SASL}{line}", {}, f"kcat.conf:4: {line.partition('=')[0]} .*Take it out")
            for line in (
                "acks=1",
                "enable.idempotence=false",
                "max.in.flight=100",
                "retries=0",
                "partitioner=random",
                "transactional.id=planted",
                "message.timeout.ms=5",
                "enable.auto.commit=true",
                "isolation.level=read_uncommitted",
                "allow.auto.create.topics=true",
                "plugin.library.paths=planted",
                "sasl.kerberos.kinit.cmd=planted",
            )
        ),
        ("sasl.jaas.config=Login required password=planted;", {}, "State sasl.username"),
        ("planted", {}, "kcat.conf:1: this is no client property"),
        ("planted=", {}, "kcat.conf:1: this is no client property"),
        ('{"sasl.password": "planted"', {}, "begins like JSON"),
        ("sasl.username=$ConnectionString\nsasl.password=planted", {}, "Entra identities only"),
        ("sasl.password=Endpoint=sb://a/;SharedAccessKey=planted", {}, "Entra identities only"),
        (r'{"sasl.username": "\u0024ConnectionString"}', {}, "Entra identities only"),
        ("sasl.password=planted", {}, "security.protocol=SASL_SSL"),
        ("ssl.key.password=planted", {}, "security.protocol=SSL"),
        ("security.protocol=SASL_PLAINTEXT", {"security": "tls"}, "has no TLS"),
        (SASL, {"security": "entra"}, "cannot go with --security entra"),
        (SASL, {"bootstrap_servers": "a.servicebus.test:9093"}, "needs --security entra"),
        ("ssl.key.location=planted.key", {}, "the file of ssl.key.location cannot be read"),
    ],
)
def test_settings_that_are_refused(tmp_path, text, options, why):
    with pytest.raises(BadInput, match=why) as refusal:
        configured(tmp_path, text, **options)
    assert "planted" not in str(refusal.value)


def test_a_teams_usual_file_is_taken_and_the_flag_names_the_servers(tmp_path):
    usual = "acks=all\r\nsession.timeout.ms=45000\r\ngroup.id=billing\r\nbootstrap.servers=b.test"
    target = configured(tmp_path, f"{SASL}{usual}")
    assert target.bootstrap_servers == "127.0.0.1:1"
    assert sorted(target.properties) == [
        *("bootstrap.servers", "sasl.password", "sasl.username", "security.protocol")
    ]
    for text in (SASL, json.dumps(dict(line.split("=") for line in SASL.split()))):
        saved = KafkaTarget(bootstrap_servers="b.test", kafka_config=SecretStr(text))
        assert saved.properties["sasl.password"] == "planted"


@pytest.mark.parametrize(
    "line", ["sasl.passwort=planted", "ssl.key.pem=planted", "socket.timeout.ms=x"]
)
def test_what_the_client_itself_refuses_is_bad_input(tmp_path, line):
    target = configured(tmp_path, f"{SASL}sasl.mechanism=PLAIN\n{line}")
    with pytest.raises(BadInput, match=rf"--kafka-config: .*{line.partition('=')[0]}") as refusal:
        replay(scenario(tmp_path), target)
    assert "planted" not in str(refusal.value)
