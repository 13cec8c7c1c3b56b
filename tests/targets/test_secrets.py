"""A secret is planted wherever a user can give one, and must turn up in no output."""

import base64
import logging
import traceback
from urllib.parse import quote

import pytest

from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.options import validated
from playhead.targets import TARGETS
from playhead.targets.eventstream.target import EventstreamTarget
from tests.standins.http import HttpServer
from tests.targets.support import replay, scenario

SECRET = "hunter2planted"
SHARED_KEY = f"Endpoint=sb://standin.test/;SharedAccessKeyName=a;SharedAccessKey={SECRET}"


def given_by(way, option, value, folder):
    """The arguments and the variables that state an option in that way."""
    variable = f"PLAYHEAD_{option.upper()}"
    if way == ".env":
        (folder / ".env").write_text(f"{variable}='{value}'\n", encoding="utf-8")
    arguments = [f"--{option.replace('_', '-')}", value] if way == "flag" else []
    return arguments, {variable: value} if way == "variable" else {}


@pytest.mark.parametrize("way", ["flag", "variable", ".env"])
def test_the_query_is_sent_and_shown_nowhere(way, http_server, playhead, tmp_path):
    http_server.echo_url, http_server.retry_after = True, None
    for fault in ("throttle", "drop", 500, "redirect"):
        http_server.faults.next(fault, after=1)
    arguments, env = given_by(way, "endpoint_url", f"{http_server.url}?sig={SECRET}", tmp_path)
    done = playhead(
        *("replay", "--scenario", scenario(tmp_path, streams="a"), "--target", "eventstream"),
        *("--checkpoint", "position", *arguments),
        env=env | {"PLAYHEAD_CACHE_DIR": tmp_path / "cache"},
    )
    assert done.returncode == 1
    assert f"{http_server.url} answered 307" in done.stderr
    assert SECRET in http_server.events[0].path
    assert SECRET not in done.stdout + done.stderr
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != ".env"]
    assert tmp_path / "position" in written
    assert not [path for path in written if SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize("way", ["flag", "variable", ".env"])
def test_a_connection_string_is_refused_unechoed(way, playhead, tmp_path):
    arguments, env = given_by(way, "namespace", SHARED_KEY, tmp_path)
    done = playhead("doctor", "--target", "eventhub", "--hub", "h", *arguments, env=env)
    assert done.returncode == 2
    assert "Entra identities only" in done.stderr
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "slip", [["--endpoint-uri"], [], ["--endpoint-url", "a", "--endpoint-url"]]
)
def test_a_slip_on_the_command_line_shows_no_query(slip, playhead):
    done = playhead("doctor", "--target=eventstream", *slip, f"https://standin.test?sig={SECRET}")
    assert done.returncode == 2
    assert SECRET not in done.stdout + done.stderr


_VALID = {
    "file": {"output": "out"},
    "eventhub": {"namespace": "standin.test", "hub": "h"},
    "eventstream": {"endpoint_url": "https://standin.test/in"},
    "http": {"endpoint_url": "https://standin.test/in"},
    "kafka": {"bootstrap_servers": "standin.test:9092", "security": "tls"},
}


@pytest.mark.parametrize(
    "value",
    [
        SHARED_KEY,
        f"https://standin.test/in?sig={SECRET}",
        f"https://standin.test?sig={SECRET}",
        f"https://user:{SECRET}@standin.test/in",
        f"https://standin.test/in#{SECRET}",
        f"http://standin.test/in?sig={SECRET}",
        f"https://standin.test:99999/in?sig={SECRET}",
        f"https://[standin/in?sig={SECRET}",
    ],
)
def test_no_option_of_any_target_echoes_a_secret(value):
    for name, valid in _VALID.items():
        for option in TARGETS[name].model_fields:
            try:
                target = validated(TARGETS[name], valid | {option: value})
            except BadInput as error:
                shown = "".join(traceback.format_exception(error))
            else:
                shown = f"{target.address} {target!r} {target.model_dump_json()}"
            assert SECRET not in shown, (name, option)


class Echo(HttpServer):
    """Quotes the URL in each part of a reply, plainly and encoded."""

    reply = b""

    def answer(self, handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        url = handler.path
        echo = " ".join([url, quote(url, safe=""), base64.b64encode(url.encode()).decode()])
        handler.wfile.write(self.reply.replace(b"ECHO", echo.encode()))
        handler.close_connection = True


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 403 ECHO\r\nConnection: close\r\n\r\nECHO",
        b"HTTP/1.1 503 ECHO\r\nRetry-After: ECHO\r\nConnection: close\r\n\r\n",
        b"HTTP/1.1 400 Bad\r\nECHO\r\nConnection: close\r\n\r\n",
        b"HTTP/1.1 500 Bad\r\nTransfer-Encoding: chunked\r\n\r\nECHO\r\n",
        b"ECHO\r\n\r\n",
    ],
)
def test_an_echo_reaches_no_error_and_no_debug_log(reply, tmp_path, notices):
    notices.set_level(logging.DEBUG)
    notices.set_level(logging.DEBUG, "urllib3")
    with Echo() as server, pytest.raises(DeliveryFailed) as failure:
        server.reply = reply
        target = EventstreamTarget(endpoint_url=f"{server.url}?sig={SECRET}")
        replay(scenario(tmp_path, streams="a"), target, budget=0.1)
    shown = "".join(traceback.format_exception(failure.value)) + notices.text
    assert server.url in shown
    assert SECRET not in shown
    assert base64.b64encode(f"/ingest?sig={SECRET}".encode()).decode()[:24] not in shown
