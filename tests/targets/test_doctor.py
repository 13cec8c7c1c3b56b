"""`playhead doctor`."""

import re
import socket
from contextlib import closing

import pytest

from playhead.core.errors import BadInput
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.file.target import FileTarget
from playhead.targets.kafka.target import KafkaTarget
from playhead.targets.stdout.target import StdoutTarget
from tests.standins.identity import SYSTEM_CLIENT_ID
from tests.standins.kafka_gateway import KafkaGateway
from tests.standins.receivers import HubReceiver
from tests.targets import support


def findings(target):
    """The verdicts in order, and all that was said."""
    found = support.findings(target)
    return [finding.verdict for finding in found], "\n".join(finding.text for finding in found)


def test_a_sound_hub_passes_and_a_missing_role_fails_with_its_remedy(hub, identity, playhead):
    done = playhead("doctor", "--target", "eventhub", *hub.options)
    assert (done.returncode, done.stderr) == (0, "")
    for said in (SYSTEM_CLIENT_ID, "4 partitions", "Permission  ok", "Only sending shows"):
        assert said in done.stdout
    hub.refuse = "role"
    refused = playhead("doctor", "--target", "eventhub", *hub.options)
    assert refused.returncode == 1
    for said in ("Network     ok", "Permission  failed", "Azure Event Hubs Data Sender"):
        assert said in refused.stdout
    assert hub.sends == 0
    assert not any(token in done.stdout + refused.stdout for token in identity.tokens)


def test_without_an_identity_the_network_is_still_checked(identity):
    identity.refuse = True
    with HubReceiver() as receiver:
        verdicts, said = findings(receiver.target())
    assert verdicts == ["failed", "ok", "not checked"]
    assert "az login" in said


@pytest.mark.parametrize("receiver", ["eventhub", "eventstream-http", "kafka"], indirect=True)
def test_a_target_that_is_down(receiver):
    target = receiver.target()
    receiver.go_down()
    verdicts, said = findings(target)
    assert verdicts == ["ok", "failed", "not checked"]
    assert "firewall" in said


def test_a_url_gets_no_request(http_server):
    verdicts, said = findings(EventstreamTarget(endpoint_url=f"{http_server.url}?sig=planted"))
    assert verdicts == ["ok", "ok", "not checked"]
    assert "Only sending" in said
    assert "planted" not in said
    assert not http_server.requests


def test_kafka_is_told_of_a_missing_topic_and_none_is_created(kafka):
    target = KafkaTarget(bootstrap_servers=kafka.bootstrap_servers, topic="new")
    for _ in range(2):
        verdicts, said = findings(target)
        assert verdicts == ["ok", "ok", "not checked"]
        assert "sees no topic new" in said


def test_kafka_that_refuses_the_token(kafka):
    with closing(KafkaGateway(kafka)) as gateway:
        gateway.refuse = True
        options = {"bootstrap_servers": gateway.bootstrap_servers, "ca_file": gateway.ca_file}
        verdicts, said = findings(KafkaTarget(security="entra", **options))
    assert verdicts == ["ok", "ok", "failed"]
    assert "Data Sender" in said


def test_a_file_is_checked_and_not_created(tmp_path):
    (tmp_path / "taken").write_text("x")
    verdicts = {
        name: findings(FileTarget(output=tmp_path / name))[0]
        for name in ("new/out", "taken", "taken/out", ".")
    }
    assert verdicts.pop("new/out") == ["ok"]
    assert list(verdicts.values()) == [["failed"]] * 3
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_it_needs_a_target():
    with pytest.raises(BadInput, match="--target"):
        findings(StdoutTarget())


@pytest.mark.parametrize("security", ["plain", "tls"])
def test_a_closed_kafka_port_is_named_once(security):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        _, said = findings(KafkaTarget(bootstrap_servers=address, security=security))
    assert f"kafka {address}: Connection refused." in said
    assert said.count(address) == 1


def test_of_several_kafka_servers_the_one_that_refused_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        _, said = findings(KafkaTarget(bootstrap_servers=f"127.0.0.1:{port},localhost:{port}"))
    assert re.search(rf": Connection refused \(broker (127\.0\.0\.1|localhost):{port}\)\.", said)
