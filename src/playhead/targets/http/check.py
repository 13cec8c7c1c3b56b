"""Whether a replay to a URL would work."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from playhead.core.credentials import SignIn
from playhead.targets.base import Finding
from playhead.targets.doctor import examine_remote
from playhead.targets.http.options import UrlTarget
from playhead.targets.http.sink import HttpSink


def examine_url(target: UrlTarget, sign_in: SignIn) -> Iterator[Finding]:
    probe = partial(_probe, target)
    return examine_remote(target.address, target.host, sign_in, target.scope, probe)


def _probe(target: UrlTarget, sign_in: SignIn) -> list[Finding]:
    with closing(HttpSink(target, sign_in)) as sink:
        reached = (
            Finding("Network", "not checked", "A proxy is set, which only a request goes through.")
            if sink.is_proxied
            else Finding("Network", "ok", "The server takes connections.")
        )
    unknown = "Only sending an event shows whether the URL and the headers are accepted."
    return [reached, Finding("Permission", "not checked", unknown)]
