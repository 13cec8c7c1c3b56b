"""Posts each event to a URL, in parallel across keys.

The URL and the headers hold secrets, which a server may echo in any encoding. So nothing that a
server or a library says is ever shown: only the status number, and the operating system's errors.
"""

import logging
import os
import ssl
import time
from contextlib import closing, suppress
from contextvars import ContextVar
from http.client import responses
from typing import Any

import numpy as np
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import HTTPError

from playhead.core import network
from playhead.core.batch import Batch, emit_time
from playhead.core.columns import Numbers
from playhead.core.credentials import SignIn
from playhead.core.errors import PassingError, PlayheadError, Refused, Setting, Words
from playhead.core.limits import MEGABYTE
from playhead.core.tokens import Tokens
from playhead.targets.base import Sink
from playhead.targets.http.options import UrlTarget
from playhead.targets.shared_options import is_loopback

_LANES = 64
_LONGEST_REPLY = 64 * 1024
_PASSING = {408, 425, 429, *range(500, 600)} - {501, 505}
_ACCESS = (
    "Check the URL's query and headers or, with ",
    Setting("token_scope"),
    ", the identity's role.",
)
_REMEDIES: dict[int, tuple[Words, ...]] = {
    **dict.fromkeys(range(300, 400), ("Redirects are not followed: give the final URL.",)),
    **dict.fromkeys((401, 403), _ACCESS),
    **dict.fromkeys(
        (400, 413, 415, 422), ("Check what events the endpoint takes, and how large.",)
    ),
}

# urllib3 logs each request's URL, and any reply that it cannot parse.
_is_posting = ContextVar("is_posting", default=False)
for _name in ("urllib3.connection", "urllib3.connectionpool", "urllib3.response"):
    logging.getLogger(_name).addFilter(lambda record: not _is_posting.get())


class _Adapter(HTTPAdapter):
    """Verifies with one context, where requests would load the authorities for each connection."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(pool_maxsize=_LANES)
        self._context = context

    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, _ = super().build_connection_pool_key_attributes(*args, **options)
        return host, {"ssl_context": self._context, "cert_reqs": "CERT_REQUIRED"}

    def cert_verify(self, *args: Any, **options: Any) -> None:
        pass


class HttpSink(Sink):
    """It uses requests' adapter without a session: no redirect, no cookie, and no .netrc."""

    lanes = _LANES
    batch_bytes = 0
    max_event_bytes = MEGABYTE

    def __init__(self, target: UrlTarget, sign_in: SignIn) -> None:
        url, self._address = target.endpoint_url.get_secret_value(), target.address
        ca_file = target.ca_file or os.environ.get("REQUESTS_CA_BUNDLE", "")
        self._adapter = _Adapter(network.tls_context(ca_file))
        self._tokens = Tokens(sign_in, target.scope) if target.scope else None
        self._target = target
        is_local = is_loopback(target.host[0])
        self._proxies = {} if is_local else requests.utils.get_environ_proxies(url)
        self._own_lanes: dict[int, int] = {}
        # The last wait that was asked for. It holds for every lane.
        self._quiet_until, self._quiet_reason = 0.0, PassingError("")
        self._has_renewed = [False] * _LANES
        try:
            self._request = requests.Request("POST", url, {"User-Agent": "playhead"}).prepare()
            self.is_proxied = bool(requests.utils.select_proxy(url, self._proxies))
            if not self.is_proxied:
                network.in_time(self._connect, self._address)
        except (OSError, HTTPError, UnicodeError) as error:
            raise network.connection_failure(self._address, error) from None

    def _connect(self) -> None:
        """With no request: to some endpoints, any request is an event."""
        pool: Any = self._adapter.get_connection_with_tls_context(self._request, True)
        connection = pool._get_conn()
        connection.timeout = network.CONNECT_SECONDS
        connection.connect()
        pool._put_conn(connection)

    def route(self, batch: Batch) -> Numbers:
        """The first keys get a lane each: two that shared one would go at half the rate."""
        hashes, rows = np.unique(batch.order_hashes(), return_inverse=True)
        lanes = self._own_lanes
        for number in hashes.tolist():
            if len(lanes) < _LANES:
                lanes.setdefault(number, len(lanes))
        return np.array([lanes.get(number, number % _LANES) for number in hashes.tolist()])[rows]

    def size_of(self, event: Batch, emitted: bytes) -> int:
        return len(self._target.post_for(event, emitted)[0])

    def send(self, lane: int, batch: Batch) -> int:
        if (wait := self._quiet_until - time.monotonic()) > 0:
            reason = self._quiet_reason
            raise PassingError(*reason.message, wait=wait, throttled=reason.throttled)
        event = batch if len(batch) == 1 else batch[:1]
        request = self._request.copy()
        if self._tokens:
            request.headers["Authorization"] = f"Bearer {self._tokens.get_token().token}"
        body, headers = self._target.post_for(event, emit_time())
        request.body = body or None
        request.headers.update(headers, **{"Content-Length": str(len(body))})
        response = self._post(request)
        if not 200 <= response.status_code < 300:
            what = f"event {event.event_ids()[0].as_py().decode()} ({len(body):,} bytes)"
            raise self._classified(response, lane, what)
        self._has_renewed[lane] = False
        return 1

    def _post(self, request: requests.PreparedRequest) -> requests.Response:
        timeout = network.CONNECT_SECONDS, network.SEND_SECONDS
        posting = _is_posting.set(True)
        try:
            response = self._adapter.send(request, timeout=timeout, proxies=self._proxies)
            # The status is the answer. The rest is read only so that the connection is kept.
            with closing(response), suppress(HTTPError):
                response.raw.read(_LONGEST_REPLY, decode_content=False)
            return response
        except (OSError, HTTPError) as error:
            network.clear_tls_errors()
            raise network.connection_failure(self._address, error) from None
        finally:
            _is_posting.reset(posting)

    def _classified(self, response: requests.Response, lane: int, what: str) -> PlayheadError:
        status = response.status_code
        answer = f"{self._address} answered {status} {responses.get(status, '')}".rstrip()
        if status == 401 and self._tokens and not self._has_renewed[lane]:
            self._has_renewed[lane] = True
            self._tokens.forget()
            return PassingError(answer)
        if status not in _PASSING:
            remedy = _REMEDIES.get(status, ("Check ", Setting("endpoint_url"), "."))
            return Refused(f"{answer} to {what}.\n", *remedy)
        message = f"{self._address} is throttling" if status == 429 else answer
        error = PassingError(message, wait=_asked_wait(response), throttled=status == 429)
        if (until := time.monotonic() + error.wait) > self._quiet_until:
            self._quiet_until, self._quiet_reason = until, error
        return error

    def close(self) -> None:
        self._adapter.close()


def _asked_wait(response: requests.Response) -> float:
    with suppress(HTTPError, ValueError, OverflowError):
        return min(Retry().get_retry_after(response.raw) or 0.0, 3600.0)
    return 0.0
