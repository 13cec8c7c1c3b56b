import asyncio
import socket

import httpx
import pytest
from starlette.responses import PlainTextResponse
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from playhead.console.guard import BODY_BYTES, Guard
from playhead.console.options import ServerOptions

TOKEN = "correct-horse/battery+staple="
PLAY = "/sessions/04-harbour-exercise"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"host": "localhost.example"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_page_or_name_cannot_drive_it(console, headers):
    response = console.http.post(PLAY, headers=headers)
    assert (response.status_code, console.get("/plays")) == (403, [])
    assert response.json()["detail"]


def test_the_websocket_checks_origin_and_host(console):
    with console.socket(origin=console.url.rstrip("/")):
        pass
    with pytest.raises(InvalidStatus, match="403"):
        console.socket(origin="http://other.example")
    with pytest.raises(InvalidStatus, match="403"):
        connect(
            "ws://rebound.example/ws", sock=socket.create_connection(("127.0.0.1", console.port))
        )


def test_no_page_can_frame_it(console):
    assert (
        "frame-ancestors 'none'" in console.http.get(console.url).headers["content-security-policy"]
    )


def test_a_token_guards_rest_and_the_websocket(serve):
    console = serve(env={"PLAYHEAD_TOKEN": TOKEN})
    bearer = {"authorization": f"Bearer {TOKEN}"}
    assert console.http.get("/sessions").status_code == 401
    assert console.http.get("/sessions", headers={"authorization": "Bearer no"}).status_code == 401
    assert console.http.get("/sessions", headers=bearer).json() == []
    with pytest.raises(InvalidStatus, match="403"):
        console.socket()
    with console.socket(additional_headers=bearer):
        pass
    assert TOKEN not in console.log.read_text()


@pytest.mark.parametrize(
    ("host", "status"),
    [("192.0.2.7:4300", 200), ("[2001:db8::7]", 200), ("Stage.example", 200), ("x.example", 403)],
)
def test_on_another_address_it_answers_to_addresses_and_allowed_names(host, status):
    options = ServerOptions(host="0.0.0.0", token=TOKEN, allow_host=["stage.example"])
    in_process = httpx.ASGITransport(Guard(PlainTextResponse("in"), options))
    headers = {"host": host, "authorization": f"Bearer {TOKEN}"}
    request = httpx.Request("GET", "http://127.0.0.1/api/v1/sessions", headers=headers)
    assert asyncio.run(in_process.handle_async_request(request)).status_code == status


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--token", "short"], "16 to 256"),
        (["--output", "x"], "goes with --target file"),
        (["--clock-topic", "clock", "--port", "0"], "needs --target kafka"),
        (["--target", "file", "--output", "kept", "--port", "0"], "never overwritten"),
    ],
)
def test_it_refuses_to_start(playhead, tmp_path, options, words):
    (tmp_path / "kept").write_text("mine")
    result = playhead("serve", *options)
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_a_port_in_use_is_explained(playhead, console):
    result = playhead("serve", "--port", console.port)
    assert (result.returncode, "Choose another" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "field", ["output", "endpoint_url", "bootstrap_servers", "scenario", "rejects", "checkpoint"]
)
def test_a_caller_cannot_name_an_address_or_a_file(console, field):
    response = console.http.post(PLAY, json={field: "somewhere"})
    assert (response.status_code, "somewhere" in response.text) == (422, False)


def test_a_caller_chooses_only_among_the_given_targets(console):
    assert console.http.post(PLAY, json={"target": "stdout"}).status_code == 404
    response = console.http.post(PLAY, json={"target": "Endpoint=sb://x;SharedAccessKey=hush"})
    assert (response.status_code, "hush" in response.text) == (422, False)


def test_no_name_leaves_the_folder(console, tmp_path):
    (tmp_path / "a.ndjson").write_text('{"timestamp":1742275800}')
    for name in ("%2e%2e", "..%2fscenarios", "..%5c", str(tmp_path).replace("/", "%2f"), "%00"):
        assert console.http.get(f"/sessions/{name}").status_code == 404
    assert console.http.get(f"{console.url}static/%2e%2e/app.py").status_code == 404


def test_no_link_leaves_the_folder(console, tmp_path):
    (tmp_path / "private.ndjson").write_text('{"timestamp":1742275800,"at":"hush"}')
    (tmp_path / "scenario.yaml").write_text("title: hush")
    linked = console.folder / console.record("linked", a=[0])
    (linked / "file.ndjson").symlink_to(tmp_path / "private.ndjson")
    (linked / "folder").symlink_to(tmp_path, target_is_directory=True)
    (linked / "inside.ndjson").symlink_to(linked / "a.ndjson")
    (console.folder / "outside").symlink_to(tmp_path, target_is_directory=True)
    assert len(console.settle("linked")["problems"]) == 2
    assert console.get("/sessions/linked/topics") == ["a", "inside"]
    assert console.http.get("/sessions/outside").status_code == 404
    (linked / "scenario.yaml").symlink_to(tmp_path / "scenario.yaml")
    outline = console.settle("linked")
    assert (outline["state"], outline["title"]) == ("broken", "")


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_large_request_is_refused(console, is_chunked):
    body = b'{"target":"%b"}' % (b"x" * BODY_BYTES)
    response = console.http.post(
        PLAY,
        content=iter([body]) if is_chunked else body,
        headers={"content-type": "application/json"},
    )
    assert (response.status_code, list(response.json())) == (413, ["detail"])
