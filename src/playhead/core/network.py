"""What the network clients share: trust, deadlines, and errors that are safe to show."""

import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import certifi

from playhead.core.errors import BadInput, DeliveryFailed, PassingError
from playhead.core.text import human_duration, shortened

Result = TypeVar("Result")

CONNECT_SECONDS, SEND_SECONDS = 20.0, 30.0
UNTRUSTED = "If it is signed by an authority of your own, name that with --ca-file PEM."


def tls_context(ca_file: str) -> ssl.SSLContext:
    """One for all of a sink's connections: loading the authorities is most of a handshake."""
    try:
        context = ssl.create_default_context(cafile=ca_file and Path(ca_file).expanduser())
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise BadInput(f"--ca-file: {ca_file} cannot be used: {why}.") from None
    if not ca_file:
        context.load_verify_locations(certifi.where())
    return context


def in_parallel(calls: Sequence[Callable[[], Result]], address: str) -> list["Future[Result]"]:
    """Run calls that take no timeout of their own. One that overruns is left behind, as failed."""
    futures: list[Future[Result]] = [Future() for _ in calls]
    threads = [
        threading.Thread(target=_settle, args=pair, name="playhead-connect", daemon=True)
        for pair in zip(futures, calls, strict=True)
    ]
    deadline = time.monotonic() + CONNECT_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive() and time.monotonic() < deadline:
            thread.join(0.1)  # Windows notices Ctrl-C only between waits
    overrun: Future[Result] = Future()
    overrun.set_exception(silence(address, CONNECT_SECONDS))
    return [future if future.done() else overrun for future in futures]


def in_time(call: Callable[[], Result], address: str) -> Result:
    return in_parallel([call], address)[0].result()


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
            return DeliveryFailed(
                f"{address}: its certificate is not trusted: {cause.verify_message}.\n{UNTRUSTED}"
            )
        if isinstance(cause, TimeoutError):
            return PassingError(f"{address}: no answer in time")
        if isinstance(cause, OSError) and isinstance(cause.strerror, str):
            return PassingError(f"{address}: the connection failed: {cause.strerror}")
    return PassingError(f"{address}: the connection was lost")


def quoted(text: object) -> str:
    """What a service or an SDK said, cut down to fit in a sentence."""
    return shortened(" ".join(str(text).split()), 300).rstrip(".")
