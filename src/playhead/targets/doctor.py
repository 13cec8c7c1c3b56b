"""What the checks of all network targets share: the identity, the port, and a refusal."""

import socket
from collections.abc import Callable, Iterator

from playhead.core import network
from playhead.core.batch import Catalogue
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, PassingError, PlayheadError, Refused
from playhead.core.tokens import Tokens
from playhead.targets.base import Finding

NO_STREAMS = Catalogue("", ())
_REACH = "Check the name and the port, and that no firewall or private endpoint is in the way."
_NOT_REACHED = "The target must answer first."


Probe = Callable[[SignIn], list[Finding]]


def examine_remote(
    address: str,
    host: tuple[str, int],
    sign_in: SignIn,
    scope: str,
    probe: Probe,
) -> Iterator[Finding]:
    if not scope:
        yield Finding("Identity", "ok", "None is used for this target.")
        yield from _guarded(probe, sign_in)
        return
    try:
        tokens = Tokens(sign_in, scope)
    except PlayheadError as error:
        yield Finding("Identity", "failed", str(error))
        yield _probe_port(address, host)
        yield Finding("Permission", "not checked", "An identity must be found first.")
        return
    yield Finding("Identity", "ok", _described(tokens))
    yield from _guarded(probe, lambda: tokens)


def _described(tokens: Tokens) -> str:
    named = {"object id": tokens.claims.get("oid"), "tenant": tokens.claims.get("tid")}
    lines = [f"{label} {value}" for label, value in named.items() if value]
    return "\n".join([f"Signed in as {tokens.holder}", *lines])


def _guarded(probe: Probe, sign_in: SignIn) -> list[Finding]:
    try:
        return probe(sign_in)
    except BadInput:
        raise
    except Refused as refusal:
        return refused(refusal)
    except PlayheadError as error:
        return [_unreachable(error), Finding("Permission", "not checked", _NOT_REACHED)]


def refused(refusal: Refused) -> list[Finding]:
    answered = Finding("Network", "ok", "The target answers.")
    return [answered, Finding("Permission", "failed", str(refusal))]


def _unreachable(error: PlayheadError) -> Finding:
    text = f"{error}.\n{_REACH}" if isinstance(error, PassingError) else str(error)
    return Finding("Network", "failed", text)


def _probe_port(address: str, host: tuple[str, int]) -> Finding:
    try:
        socket.create_connection(host, network.CONNECT_SECONDS).close()
    except OSError as error:
        return _unreachable(network.connection_failure(address, error))
    return Finding("Network", "ok", f"{host[0]} takes connections on port {host[1]}.")
