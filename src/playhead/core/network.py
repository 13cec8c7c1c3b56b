"""What the network clients share: trust, deadlines, and errors that are safe to show."""

import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import certifi

from playhead.core.errors import BadInput, DeliveryFailed, PassingError, Setting
from playhead.core.text import human_duration, shortened

Result = TypeVar("Result")

CONNECT_SECONDS, SEND_SECONDS = 20.0, 30.0
# As websocket-client and http.client word it.
_PROXY_STATUS = re.compile(r"(?:failed CONNECT via proxy status|Tunnel connection failed): (\d{3})")


def tls_context(ca_file: str) -> ssl.SSLContext:
    """One for all of a sink's connections: loading the authorities is most of a handshake."""
    try:
        context = ssl.create_default_context(cafile=ca_file and Path(ca_file).expanduser())
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise BadInput(f"{ca_file} cannot be used: {why}.", option="ca_file") from None
    if not ca_file:
        context.load_verify_locations(certifi.where())
    return context


def in_time(call: Callable[[], Result], address: str) -> Result:
    """Run a call that takes no timeout of its own. If it overruns, it is left behind."""
    future: Future[Result] = Future()
    thread = threading.Thread(
        target=_settle, args=(future, call), name="playhead-connect", daemon=True
    )
    deadline = time.monotonic() + CONNECT_SECONDS
    thread.start()
    while thread.is_alive():
        if time.monotonic() > deadline:
            raise silence(address, CONNECT_SECONDS)
        thread.join(0.1)  # Windows notices Ctrl-C only between waits
    return future.result()


def _settle(future: "Future[Result]", call: Callable[[], Result]) -> None:
    try:
        future.set_result(call())
    except Exception as error:
        future.set_exception(error)


def silence(address: str, seconds: float) -> PassingError:
    return PassingError(f"{address}: no answer in {human_duration(seconds)}")


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those that led to it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def clear_tls_errors() -> None:
    """Call it on a thread whose connection has failed, before that thread uses another.

    Python may leave a socket's error in OpenSSL's queue for the thread, and then raise it again for
    healthy connections (python/cpython#148594). A list of ciphers that is refused empties it.
    """
    with suppress(ssl.SSLError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none of them")


def connection_failure(address: str, error: Exception) -> PassingError | DeliveryFailed:
    """Worded by the operating system alone. A library's words may quote a URL or a reply."""
    for cause in causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return untrusted(address, cause.verify_message)
        if status := _PROXY_STATUS.match(str(cause)):
            answer = f"{address}: the proxy answered {status[1]}"
            if status[1] >= "500":
                return PassingError(answer)
            return DeliveryFailed(
                f"{answer}.\nCheck the user name and password in HTTPS_PROXY, and that the proxy "
                "allows this host."
            )
        if isinstance(cause, TimeoutError):
            return PassingError(f"{address}: no answer in time")
        if isinstance(cause, OSError) and isinstance(cause.strerror, str):
            return PassingError(f"{address}: the connection failed: {cause.strerror}")
    return PassingError(f"{address}: the connection was lost")


def untrusted(address: str, why: str = "") -> DeliveryFailed:
    return DeliveryFailed(
        f"{address}: its certificate is not trusted{why and ': '}{why}.\n"
        "If it is signed by an authority of your own, name that with ",
        Setting("ca_file", "PEM"),
        ".",
    )


def quoted(text: object) -> str:
    """What a service or an SDK said, cut down to fit in a sentence."""
    return shortened(" ".join(str(text).split()), 300).rstrip(".")
