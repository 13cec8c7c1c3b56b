"""A Fabric eventstream, over the Event Hubs protocol or over HTTP."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from playhead.core.credentials import SignIn
from playhead.core.options import Location
from playhead.core.secrets import refuse_shared_keys
from playhead.targets.base import Finding, Opening, Sink, Target
from playhead.targets.shared_options import HOST, HubOptions


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _endpoint_url(secret: SecretStr) -> SecretStr:
    if not (url := secret.get_secret_value().strip()):
        return SecretStr("")
    refuse_shared_keys([url])
    shape = rf"(?i)https?://({HOST}|\[[0-9a-f:.]+\])(:\d{{1,5}})?([/?][^\s#\\\x00-\x1f\x7f]*)?"
    if not (re.fullmatch(shape, url) and (parts := urlsplit(url)).port != 0):
        raise ValueError(
            "must be written https://HOST/PATH?QUERY, with no user name, password, space or #"
        )
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise ValueError("must begin with https://, unless the host is this machine")
    return SecretStr(url)


class EventstreamTarget(HubOptions, Target):
    """An eventstream's custom endpoint: a namespace and a hub, or else an HTTP URL."""

    endpoint_url: Annotated[SecretStr, AfterValidator(_endpoint_url)] = Field(
        SecretStr(""), description="URL that takes one POST for each event. Its query is a secret."
    )
    token_scope: Location = Field(
        "",
        description="Send the URL an Entra token for this scope, like "
        "https://eventhubs.azure.net/.default. Without it, no token is sent.",
    )

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if not self.endpoint_url:
            if not (self.namespace and self.hub):
                raise ValueError(
                    "an eventstream needs --namespace HOST and --hub NAME, or --endpoint-url URL"
                )
            if self.token_scope:
                raise ValueError("--token-scope goes with --endpoint-url, not with --namespace")
        elif self.namespace or self.hub or self.custom_endpoint or self.pack:
            raise ValueError(
                "--endpoint-url posts each event over HTTP, so it does not go with --namespace, "
                "--hub, --custom-endpoint or --pack, which are for the Event Hubs protocol"
            )
        return self

    @property
    def address(self) -> str:
        place = self.endpoint_url.get_secret_value().partition("?")[0]
        return f"eventstream {place or f'{self.namespace}/{self.hub}'}"

    @property
    def host(self) -> tuple[str, int]:
        if not self.endpoint_url:
            return super().host
        url = urlsplit(self.endpoint_url.get_secret_value())
        return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)

    def open(self, opening: Opening) -> Sink:
        if self.endpoint_url:
            from playhead.targets.http.sink import HttpSink

            return HttpSink(self, opening)
        from playhead.targets.eventhub.sink import open_eventstream

        return open_eventstream(self, opening)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.core.tokens import HUB_SCOPE
        from playhead.targets.doctor import examine_remote
        from playhead.targets.eventhub.check import probe_hub
        from playhead.targets.http.check import probe_url

        scope = self.token_scope if self.endpoint_url else HUB_SCOPE
        probe = partial(probe_url, self) if self.endpoint_url else partial(probe_hub, self)
        return examine_remote(self.address, self.host, sign_in, scope, probe)
