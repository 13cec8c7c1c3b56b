"""Finds out whether a replay to a target would work, and sends no event."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from playhead import network
from playhead.batch import Catalogue
from playhead.credentials import SignIn
from playhead.errors import BadInput, PassingError, PlayheadError
from playhead.network import Refused
from playhead.targets.base import Opening, Target
from playhead.targets.eventhub import EventHubTarget
from playhead.targets.eventstream import EventstreamTarget
from playhead.targets.file import FileTarget
from playhead.targets.kafka import KafkaTarget
from playhead.targets.kafka_client import token_scope
from playhead.text import counted
from playhead.tokens import HUB_SCOPE, Tokens

_NO_STREAMS = Catalogue("", ())
_REACH = "Check the name and the port, and that no firewall or private endpoint is in the way."
_NOT_REACHED = "The target must answer first."


@dataclass(frozen=True)
class Finding:
    check: Literal["Identity", "Network", "Permission"]
    verdict: Literal["ok", "failed", "not checked"]
    text: str


Probe = Callable[[SignIn], list[Finding]]


def examine(target: Target, sign_in: SignIn) -> Iterator[Finding]:
    match target:
        case EventstreamTarget() if target.endpoint_url:
            yield from _remote(target, sign_in, target.token_scope, partial(_probe_url, target))
        case EventHubTarget() | EventstreamTarget():
            yield from _remote(target, sign_in, HUB_SCOPE, partial(_probe_hub, target))
        case KafkaTarget():
            scope = token_scope(target) if target.security == "entra" else ""
            yield from _remote(target, sign_in, scope, partial(_probe_kafka, target))
        case FileTarget():
            yield _probe_file(Path(target.output).expanduser().resolve())
        case _:
            raise BadInput(f"{target.address} needs no check. Name a target with --target.")


def _remote(
    target: EventHubTarget | EventstreamTarget | KafkaTarget,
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
        yield _probe_port(target.address, target.host)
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
        answered = Finding("Network", "ok", "The target answers.")
        return [answered, Finding("Permission", "failed", str(refusal))]
    except PlayheadError as error:
        return [_unreachable(error), Finding("Permission", "not checked", _NOT_REACHED)]


def _unreachable(error: PlayheadError) -> Finding:
    text = f"{error}.\n{_REACH}" if isinstance(error, PassingError) else str(error)
    return Finding("Network", "failed", text)


def _probe_port(address: str, host: tuple[str, int]) -> Finding:
    try:
        socket.create_connection(host, network.CONNECT_SECONDS).close()
    except OSError as error:
        return _unreachable(network.connection_failure(address, error))
    return Finding("Network", "ok", f"{host[0]} takes connections on port {host[1]}.")


def _probe_hub(target: EventHubTarget | EventstreamTarget, sign_in: SignIn) -> list[Finding]:
    with closing(target.open(Opening(_NO_STREAMS, sign_in))) as sink:
        hub = f"{counted(sink.lanes, 'partition')}, and takes {sink.max_event_bytes:,} bytes a send"
    allowed = (
        "The hub let a sender attach to every partition.\nOnly sending shows whether it "
        "throttles, and whether events reach a table."
    )
    return [Finding("Network", "ok", f"The hub has {hub}."), Finding("Permission", "ok", allowed)]


def _probe_url(target: EventstreamTarget, sign_in: SignIn) -> list[Finding]:
    from playhead.targets.http_sink import HttpSink

    with closing(HttpSink(target, Opening(_NO_STREAMS, sign_in))) as sink:
        reached = (
            Finding("Network", "not checked", "A proxy is set, which only a request goes through.")
            if sink.is_proxied
            else Finding("Network", "ok", "The server takes connections.")
        )
    unknown = "Only sending an event shows whether the URL's path and query are accepted."
    return [reached, Finding("Permission", "not checked", unknown)]


def _probe_kafka(target: KafkaTarget, sign_in: SignIn) -> list[Finding]:
    from playhead.targets.kafka_producer import KafkaProducer

    with closing(KafkaProducer(target, sign_in)) as producer:
        cluster = producer.metadata()  # asking for one topic by name could create it
    seen = f"{counted(len(cluster.brokers), 'broker')} and {counted(len(cluster.topics), 'topic')}"
    unknown = "Only sending a record shows whether a topic may be written to."
    if target.topic and target.topic not in cluster.topics:
        unknown += (
            f"\nThis client sees no topic {target.topic}. Create it, unless the cluster does so "
            "on first use."
        )
    return [
        Finding("Network", "ok", f"The cluster has {seen}."),
        Finding("Permission", "not checked", unknown),
    ]


def _probe_file(path: Path) -> Finding:
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    is_right_kind = nearest.is_file() if nearest == path else nearest.is_dir()
    if not (is_right_kind and os.access(nearest, os.W_OK)):
        return Finding("Permission", "failed", f"{path} cannot be written. Name another --output.")
    if nearest == path and path.stat().st_size:
        taken = f"{path} exists. A replay needs a new file, or the --checkpoint of this one."
        return Finding("Permission", "failed", taken)
    return Finding("Permission", "ok", f"{path} can be written.")
