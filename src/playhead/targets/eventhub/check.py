"""Whether a replay to a hub would work, and whether the hub may be read."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

from playhead.core.credentials import HUB_SCOPE, SignIn
from playhead.core.errors import PassingError, PlayheadError, Refused, Setting
from playhead.core.text import counted
from playhead.targets.base import Finding
from playhead.targets.doctor import NO_STREAMS, examine_remote, refused
from playhead.targets.eventhub.access import Access
from playhead.targets.eventhub.encoder import HubEncoder
from playhead.targets.eventhub.options import PORTS, HubTarget
from playhead.targets.eventhub.reader import HubReader
from playhead.targets.eventhub.sink import HubSink


def examine_hub(target: HubTarget, sign_in: SignIn) -> Iterator[Finding]:
    return examine_remote(target.address, target.host, sign_in, HUB_SCOPE, partial(_probe, target))


def _probe(target: HubTarget, sign_in: SignIn) -> list[Finding]:
    try:
        sending = _sending(target, sign_in)
    except Refused as refusal:
        sending = refused(refusal)
    except PassingError as error:
        if target.transport == "amqp" and not target.custom_endpoint:
            raise _blocked_port(target, sign_in, error) from None
        raise
    return [*sending, _reading(target, sign_in, sending[-1])]


def _sending(target: HubTarget, sign_in: SignIn) -> list[Finding]:
    with closing(HubSink(target, sign_in, HubEncoder(NO_STREAMS))) as sink:
        has = f"has {counted(len(sink.partitions), 'partition')}, and " if sink.partitions else ""
        hub = f"The hub {has}takes {sink.max_event_bytes:,} bytes a send."
        allowed = (
            f"The hub let a sender attach {'by key' if sink.is_by_key else 'to every partition'}.\n"
            "Only sending shows whether it throttles, and whether events reach a table."
        )
    return [Finding("Network", "ok", hub), Finding("Permission", "ok", allowed)]


def _reading(target: HubTarget, sign_in: SignIn, sending: Finding) -> Finding:
    try:
        HubReader(target, sign_in).close()
    except PlayheadError as error:
        is_known = str(error).splitlines()[0] in sending.text
        why = "It is refused in the same words as sending." if is_known else str(error)
        return Finding("Reading", "warning", f"Only recording and verifying need to read.\n{why}")
    return Finding("Reading", "ok", f"A reader may attach in the group {target.consumer_group}.")


def _blocked_port(target: HubTarget, sign_in: SignIn, error: PassingError) -> PlayheadError:
    """A network that blocks AMQP's port mostly lets WebSockets through."""
    other = target.model_copy(update={"transport": "websocket"})
    try:
        with (
            suppress(Refused),
            closing(Access(other, sign_in, "Sender")) as access,
            access.explaining(),
        ):
            access.connection()
    except PlayheadError:
        return error
    return PlayheadError(
        *error.message,
        f".\nPort {PORTS['amqp']} is blocked, and the hub answers over WebSockets: add ",
        Setting("transport", "websocket"),
        ".",
    )
