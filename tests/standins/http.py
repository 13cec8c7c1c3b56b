"""An HTTP ingest endpoint."""

import json
import time
from email.message import Message
from typing import NamedTuple

from tests.standins.faults import Faults
from tests.standins.serving import Certificate, ThreadedServer

_FAULTS = {"throttle", "redirect", "drop", "store_then_drop", "store_no_ack", "stall"}


class Request(NamedTuple):
    method: str
    path: str  # with its query
    headers: Message
    body: bytes
    arrived: float  # time.time()
    client_port: int  # tells connections apart

    def json(self):
        return json.loads(self.body)


class HttpServer(ThreadedServer):
    """Takes POSTs at `url`, or at any other path, on kept-alive connections.

    `events` holds the POSTs that were stored and `requests` all that came, in order of arrival.
    `connections` counts those ever accepted, `open_connections` those open now. With `tls`,
    clients trust `ca_file`.

    Settable at any time: `delay` (seconds before each reply), `retry_after` (the header's
    value, or None), `max_body_size` (413 above it) and `echo_url` (replies quote the URL).

    `faults` (see Faults) takes:
      throttle         429 with Retry-After
      400 to 599       that status, as an int
      redirect         307 to /moved on this server, with the same query
      drop             hang up without storing
      store_then_drop  store, then hang up
      store_no_ack     store, and stay silent until the client hangs up
      stall            hold the request for `faults.stall_seconds`, then store and answer
    """

    def __init__(self, *, delay=0.0, tls=False):
        self.delay = delay
        self.retry_after = 1
        self.max_body_size = 1024 * 1024
        self.echo_url = False
        self.events, self.requests = [], []
        self.faults = Faults({*_FAULTS, *range(400, 600)})
        self._closed = False
        self._certificate = Certificate() if tls else None
        self.ca_file = self._certificate.ca_file if tls else None
        super().__init__(self._certificate.context if tls else None)
        self._origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self._origin}/ingest"

    def close(self):
        self._closed = True
        super().close()
        if self._certificate:
            self._certificate.close()

    def answer(self, handler):
        length = int(handler.headers.get("Content-Length", 0))
        body = handler.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("the client died in mid-request")
        port = handler.client_address[1]
        request = Request(handler.command, handler.path, handler.headers, body, time.time(), port)
        self.requests.append(request)
        fault = 413 if length > self.max_body_size else self.faults.draw()
        self._store(request, fault)
        if fault == "store_no_ack":
            handler.rfile.read()
        if fault in ("drop", "store_then_drop", "store_no_ack"):
            handler.close_connection = True
            return
        time.sleep(self.delay)
        status, headers = self._outcome(request, fault)
        echo = f"Request to {self._origin}{request.path}" if self.echo_url else ""
        handler.reply(status, echo.encode(), headers)

    def _store(self, request, fault):
        if fault == "stall":
            stalled = self.faults.begin_stall()
            while stalled() and not self._closed:
                time.sleep(0.01)
        if request.method == "POST" and fault in (None, "stall", "store_then_drop", "store_no_ack"):
            self.events.append(request)

    def _outcome(self, request, fault):
        if fault == "throttle":
            return 429, {} if self.retry_after is None else {"Retry-After": self.retry_after}
        if fault == "redirect":
            return 307, {"Location": f"{self._origin}/moved?{request.path.partition('?')[2]}"}
        if isinstance(fault, int):
            return fault, {}
        return 201 if request.method == "POST" else 405, {}
