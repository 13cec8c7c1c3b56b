"""How much a run asks of Prefect's API, counted on the way there."""

import re
import socket
import threading
import time
from contextlib import closing, suppress

import pytest

from playhead.deployments import runs
from playhead.play.commands import Speed
from tests.orchestration.recordings import numbers, steady
from tests.orchestration.stack import LOOP, poll
from tests.standins import wait_until

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.slow]


class Relay:
    """Passes connections on to the server, and notes each request's time and first line."""

    def __init__(self, port, *, websockets=True):
        self.requests, self._port, self._websockets = [], port, websockets
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._own = self._listener.getsockname()[1]
        self.job_variables = {"env": {"PREFECT_API_URL": f"http://127.0.0.1:{self._own}/api"}}
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, destination):
        with suppress(OSError), source:
            while chunk := source.recv(1 << 16):
                if line := re.match(rb"[A-Z]+ /api\S*", chunk):
                    self.requests.append((time.monotonic(), line[0].decode()))
                    if b"/events/out" in line[0] and not self._websockets:
                        break
                    chunk = chunk.replace(b":%d" % self._own, b":%d" % self._port, 1)
                destination.sendall(chunk)
            destination.shutdown(socket.SHUT_RDWR)


def test_a_sending_run_makes_90_requests_in_its_first_minute_and_then_60(
    stack, hub, hub_block, tmp_path
):
    with closing(Relay(stack.port)) as relay:
        loop = {"scenario": steady(tmp_path, 100), "target_block": hub_block}
        run = stack.start(LOOP, job_variables=relay.job_variables, **loop)
        began = wait_until(lambda: relay.requests, 90)[0][0]
        time.sleep(began + 90 - time.monotonic())
        stack.cancel(run)
        assert stack.ended(run)["name"] == "Cancelled"

    def between(start, end):
        return [line for at, line in relay.requests if start <= at - began < end]

    print(f"Requests: {len(between(0, 60))} in the first minute, {len(between(30, 90))} later")
    assert hub.count > 60 * 50
    assert 30 < len(between(0, 60)) <= 90, between(0, 60)
    assert 20 < len(between(30, 90)) <= 60, between(30, 90)


def test_a_run_is_steered_where_no_websocket_gets_through(stack, hub, hub_block, tmp_path):
    with closing(Relay(stack.port, websockets=False)) as relay:
        loop = {"scenario": steady(tmp_path, 100), "target_block": hub_block}
        run = stack.start(LOOP, job_variables=relay.job_variables, **loop)
        wait_until(lambda: hub.count, 90)
        runs.obey(run, Speed(2))
        poll(lambda: runs.run_status(run).speed == 2, 15)
        stack.cancel(run)
        assert stack.ended(run, 15)["name"] == "Cancelled"
    assert numbers(hub) == [n % 100 for n in range(hub.count)]
