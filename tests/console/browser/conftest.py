import socket
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.console.serving import Console, chromium
from tests.standins.command import Playhead
from tests.standins.http import HttpServer

SIZE = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def _browsing():
    """One tab for all tests: with its caches warm, a page loads in half the time."""
    expect.set_options(timeout=30_000)
    faults, own = [], ("http://127.0.0.1:", "https://127.0.0.1:", "data:")
    # The one HTTPS server is a test's proxy, whose authority no browser knows.
    with chromium() as browser, browser.new_context(viewport=SIZE, ignore_https_errors=True) as it:
        it.on("weberror", lambda fault: faults.append(fault.error))
        it.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        it.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        yield it.new_page(), faults


@pytest.fixture
def page(_browsing):
    """It, and any tab opened beside it, must raise no error and ask nothing of any other host."""
    page, faults = _browsing
    faults.clear()
    yield page
    for other in page.context.pages[1:]:
        other.close()
    page.goto("about:blank")
    page.unroute_all()
    page.set_viewport_size(SIZE)
    assert faults == []


@pytest.fixture(scope="package")
def _troubled(tmp_path_factory):
    home = tmp_path_factory.mktemp("troubled")
    (home / "scenarios").mkdir()
    with closing(Playhead(home)) as command, HttpServer() as endpoint, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listening, so that nothing else can
        options = [
            *("--target", "eventstream", "--endpoint-url", endpoint.url),
            *("--target", "file", "--output", "out.ndjson", "--clock-silence", "1h"),
            *("--target", "kafka", "--bootstrap-servers", f"127.0.0.1:{closed.getsockname()[1]}"),
        ]
        yield Console(command, home / "scenarios", *options), endpoint


@pytest.fixture
def troubled(_troubled):
    """A server that sends to `endpoint`, a file or a closed port. Its clock is never silent."""
    console, endpoint = _troubled
    yield console
    assert console.http.delete("/reset").status_code == 204
    endpoint.faults.clear()
    endpoint.faults.fired.clear()


@pytest.fixture
def endpoint(_troubled):
    return _troubled[1]
