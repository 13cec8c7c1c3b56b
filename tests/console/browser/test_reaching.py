"""Reaching the console from elsewhere, and scenarios that lie elsewhere."""

import select
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress

from playwright.sync_api import expect

from tests.console.browser.driving import button, reads, show
from tests.standins.serving import Certificate
from tests.storage.test_web import WebServer

TOKEN = "correct+horse/battery+staple="


@contextmanager
def tls_proxy(port):
    """Ends TLS and passes every byte on, so `Host` is the proxy's."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                certificate.context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", port)) as inner,
            ):
                while data := (ready := select.select([outer, inner], [], [])[0][0]).recv(2**16):
                    (inner if ready is outer else outer).sendall(data)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    server.daemon_threads = True
    with closing(Certificate()) as certificate, server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()


def test_a_token_link_works_behind_a_tls_proxy_and_in_an_open_tab(serve, page):
    console = serve(env={"PLAYHEAD_TOKEN": TOKEN})
    console.http.headers["authorization"] = f"Bearer {TOKEN}"
    for session in ("first", "second"):
        console.record(session, a=[0, 600])
    with tls_proxy(console.port) as url:
        page.goto(url)
        expect(page.get_by_text("This console is locked")).to_be_visible()
        page.goto(f"{url}#token={TOKEN}")
        reads(page, title="first")
        assert "token" not in page.url
        page.goto(f"{url}#session=second")
        reads(page, title="second")
        button(page, "Play").click()
        reads(page, state="Playing", sent="1")


def test_scenarios_at_a_url_are_played(serve, page):
    files = {"a.ndjson": b'{"timestamp":1742275800}\n{"timestamp":1742275801}\n'}
    with WebServer(files) as web:
        console = serve(scenarios_dir=web.folder)
        show(page, console, "far")
        button(page, "Max").click()
        button(page, "Play").click()
        reads(page, state="Ended", sent="2")
        button(page, "Copy as command").click()
        expect(page.locator("#command")).to_contain_text(f"--scenario {web.url} ")
