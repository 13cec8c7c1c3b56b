"""A real `playhead serve` process, and a real browser, for tests and benchmarks."""

import json
import re
import subprocess
from contextlib import contextmanager
from urllib.parse import quote

import httpx
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from tests.programs import program
from tests.standins import wait_until

_BROWSER_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Console:
    """Serves `folder` on a free port. `get` and `post` return the JSON of an accepted call."""

    def __init__(self, playhead, folder, *options, port=0, env=None, scenarios_dir=None):
        self.folder, self.log = folder, folder.with_name(f"{folder.name}.log")
        with self.log.open("w", encoding="utf-8") as log:
            arguments = ["serve", "--scenarios-dir", scenarios_dir or folder, "--port", port]
            self.process = playhead.start(
                *arguments, *options, env=env, stdout=subprocess.DEVNULL, stderr=log
            )
        self.url = wait_until(self._announced_url, 120)
        self.port = httpx.URL(self.url).port
        self.http = httpx.Client(base_url=f"{self.url}api/v1", timeout=120)

    def _announced_url(self):
        said = self.log.read_text(encoding="utf-8")
        assert self.process.poll() is None, said
        return (found := re.search(r"Console: (\S+)\n", said)) and found[1]

    def get(self, path, **query):
        return _accepted(self.http.get(path, params=query or None))

    def post(self, path, **body):
        return _accepted(self.http.post(path, json=body or None))

    def set(self, session, **settings):
        return _accepted(self.http.patch(f"/settings/{session}", json=settings))

    def steer(self, play, control, **body):
        return self.post(f"/plays/{play['id']}/{control}", **body)

    def wait_for(self, play, **wanted):
        """The play's state, once it has these values."""

        def state():
            now = self.get(f"/plays/{play['id']}")
            return wanted.items() <= now.items() and now

        return wait_until(state)

    def socket(self, **options):
        return connect(f"ws://127.0.0.1:{self.port}/ws", **options)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Whole at once, under a hidden name first, so that no scan sees half of it.
        draft = path.with_name(".draft")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        return draft.replace(path)

    def record(self, session, **streams):
        """A scenario with events at these seconds, in which each has its second as `at`."""
        for stream, seconds in streams.items():
            events = ({"timestamp": 1_742_275_800 + at, "at": at} for at in seconds)
            self.write(f"{session}/{stream}.ndjson", "\n".join(map(json.dumps, events)))
        self.settle(session)
        return session

    def settle(self, session):
        """Wait until the server has seen the files as they are. A play looks at them afresh."""
        self.http.post(f"/sessions/{quote(session)}", json={"target": "none of them"})
        return self.get(f"/summaries/{quote(session)}")


def _accepted(response):
    assert response.is_success, response.text
    return response.json()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=_BROWSER_FLAGS
        )
        yield browser
        browser.close()
