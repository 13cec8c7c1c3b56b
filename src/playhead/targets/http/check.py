"""Whether a replay to a URL would work."""

from contextlib import closing

from playhead.core.credentials import SignIn
from playhead.targets.base import Finding, Opening
from playhead.targets.doctor import NO_STREAMS
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.http.sink import HttpSink


def probe_url(target: EventstreamTarget, sign_in: SignIn) -> list[Finding]:
    with closing(HttpSink(target, Opening(NO_STREAMS, sign_in))) as sink:
        reached = (
            Finding("Network", "not checked", "A proxy is set, which only a request goes through.")
            if sink.is_proxied
            else Finding("Network", "ok", "The server takes connections.")
        )
    unknown = "Only sending an event shows whether the URL's path and query are accepted."
    return [reached, Finding("Permission", "not checked", unknown)]
