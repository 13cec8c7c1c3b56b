"""Options that cannot work are refused, with the flag to change."""

import pytest

from playhead.core.errors import BadInput
from playhead.core.network import tls_context
from playhead.core.options import validated
from playhead.targets import TARGETS

HUB = {"namespace": "standin.test", "hub": "h"}
URL = {"endpoint_url": "https://standin.test/in"}
SERVERS = {"bootstrap_servers": "standin.test:9092"}


@pytest.mark.parametrize(
    ("kind", "options", "problem"),
    [
        ("eventhub", {"hub": "h"}, "needs --namespace HOST and --hub NAME"),
        ("eventhub", HUB | {"namespace": "standin"}, "--namespace: must be the whole host name"),
        ("eventhub", HUB | {"namespace": "sb://standin.test/"}, "--namespace: must be"),
        ("eventhub", HUB | {"hub": "h/Partitions/0"}, "--hub: must be the name alone"),
        ("eventhub", HUB | {"custom_endpoint": "wss://standin.test"}, "sb://HOST:PORT"),
        ("eventhub", HUB | {"custom_endpoint": "sb://standin.test:70000"}, "--custom-endpoint"),
        ("eventhub", HUB | {"pack": True, "raw": True}, "--pack and --raw do not go together"),
        ("eventstream", {}, "or --endpoint-url URL"),
        ("eventstream", HUB | URL, "does not go with --namespace"),
        ("eventstream", URL | {"pack": True}, "--pack, which is for the Event Hubs protocol"),
        ("eventstream", HUB | {"token_scope": "s"}, "--token-scope goes with --endpoint-url"),
        ("eventstream", {"endpoint_url": "http://standin.test/"}, "must begin with https://"),
        ("eventstream", {"endpoint_url": "http://127.0.0.1.standin.test/"}, "must begin with"),
        ("eventstream", {"endpoint_url": "http://localhost@standin.test/"}, "no user name"),
        ("eventstream", URL | {"transport": "websocket"}, "does not go with --transport"),
        ("eventhub", HUB | {"consumer_group": "a/b"}, "--consumer-group: must be the name alone"),
        ("http", {}, "needs --endpoint-url URL"),
        ("http", URL | {"header": ["no colon"]}, "--header: must be written 'Name: value'"),
        ("http", URL | {"header": ["A: b\r\nC: d"]}, "on one line"),
        ("http", URL | {"header": ["content-length: 1"]}, "Content-Length is set by Playhead"),
        ("http", URL | {"header": ["Authorization: SharedAccessSignature sr=a"]}, "Entra"),
        ("http", URL | {"header": ["Authorization: a"], "token_scope": "s"}, "does not go with"),
        ("kafka", {}, "--bootstrap-servers: this is required"),
        ("kafka", {"bootstrap_servers": "SSL://standin.test:9092"}, "HOST:PORT"),
        ("kafka", SERVERS | {"topic": "a b"}, "--topic: a topic's name"),
        ("kafka", SERVERS | {"topic": ".."}, "--topic: a topic's name"),
        ("kafka", SERVERS | {"ca_file": "ca.pem"}, "--ca-file goes with --security"),
        ("kafka", {"bootstrap_servers": "a.servicebus.test:9093"}, "needs --security entra"),
    ],
)
def test_refused(kind, options, problem):
    with pytest.raises(BadInput, match=problem):
        validated(TARGETS[kind], options)


@pytest.mark.parametrize(
    ("kind", "options", "host"),
    [
        ("eventhub", HUB, ("standin.test", 5671)),
        ("eventhub", HUB | {"custom_endpoint": "sb://gate.test"}, ("gate.test", 5671)),
        ("eventhub", HUB | {"transport": "websocket"}, ("standin.test", 443)),
        ("eventstream", HUB, ("standin.test", 5671)),
        ("eventstream", URL, ("standin.test", 443)),
        ("eventstream", {"endpoint_url": "http://[::1]:8080?a=b"}, ("::1", 8080)),
        ("kafka", {"bootstrap_servers": "a.test, b.test:1"}, ("a.test", 9092)),
    ],
)
def test_accepted(kind, options, host):
    assert validated(TARGETS[kind], options).host == host


def test_a_bad_ca_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"--ca-file: .*No such file"):
        tls_context(str(tmp_path / "ca.pem"))
    (tmp_path / "ca.pem").write_text("no certificate")
    with pytest.raises(BadInput, match="holds no PEM certificate"):
        tls_context(str(tmp_path / "ca.pem"))
