"""A Fabric eventstream, over the Event Hubs protocol or over HTTP."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from playhead.core.credentials import HUB_SCOPE, SignIn
from playhead.core.errors import BadInput, Invalid, Setting
from playhead.targets.base import Finding, Framing, Opening, Sink
from playhead.targets.eventhub.options import HubOptions, HubTarget, Role
from playhead.targets.http.options import JSON, UrlTarget, with_digest

if TYPE_CHECKING:
    from playhead.core.batch import Batch
    from playhead.core.tokens import Tokens
    from playhead.targets.reader import Reader

_HUB = Setting("namespace", "HOST"), " and ", Setting("hub", "NAME")


class EventstreamTarget(UrlTarget, HubTarget):  # type: ignore[misc, unused-ignore]
    """An eventstream's custom endpoint: a namespace and a hub, or else an HTTP URL."""

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        url = Setting("endpoint_url")
        if self.endpoint_url:
            for name, field in HubOptions.model_fields.items():
                if getattr(self, name) != field.default:
                    raise Invalid(
                        *(url, " posts each event over HTTP, so it does not go with "),
                        *(Setting(name), ", which is for the Event Hubs protocol"),
                    )
        elif not (self.namespace and self.hub):
            raise Invalid("an eventstream needs ", *_HUB, ", or ", Setting("endpoint_url", "URL"))
        elif self.token_scope:
            raise Invalid(Setting("token_scope"), " goes with ", url, ", not with a namespace")
        return self

    @property
    def address(self) -> str:
        place = self.endpoint_url.get_secret_value().partition("?")[0]
        return f"eventstream {place or f'{self.namespace}/{self.hub}'}"

    @property
    def identity(self) -> str:
        query = self.endpoint_url.get_secret_value().partition("?")[2]
        return with_digest(self.address, query) if query else self.address

    @property
    def host(self) -> tuple[str, int]:
        return super().host if self.endpoint_url else super(UrlTarget, self).host

    @property
    def scope(self) -> str:
        """The REST route of Event Hubs takes no event without a token."""
        is_hub = self.host[0].endswith(".servicebus.windows.net")
        return self.token_scope or (HUB_SCOPE if is_hub else "")

    @property
    def framing(self) -> Framing | None:
        return None if self.endpoint_url else Framing(has_keys=not self.pack)

    def post_for(self, event: "Batch", emitted: bytes) -> tuple[bytes, dict[str, str]]:
        """Without a partition key, that route would deal a key's events out to all partitions."""
        from playhead.core.hub_messages import routing_keys

        body = event.tagged(emitted)[0].as_py()
        if re.search("(?i)/(partitions|publishers)/", self.address):  # the URL has chosen already
            return body, JSON
        return body, JSON | {
            "BrokerProperties": json.dumps({"PartitionKey": routing_keys(event)[0]})
        }

    def how_to_get_access(self, role: Role, tokens: "Tokens") -> str:
        access = (
            f"Make {tokens.holder} a Contributor of the Fabric workspace. An application also "
            "needs the tenant setting that lets service principals call Fabric's public APIs."
        )
        reading = " An eventstream is read through a custom endpoint that is its destination."
        return access + (reading if role == "Receiver" else "")

    def open(self, opening: Opening) -> Sink:
        if self.endpoint_url:
            from playhead.targets.http.sink import HttpSink

            return HttpSink(self, opening.sign_in)
        from playhead.targets.eventhub.encoder import HubEncoder
        from playhead.targets.eventhub.sink import HubSink

        encoder = HubEncoder(opening.catalogue, pack=self.pack, in_body=True)
        return HubSink(self, opening.sign_in, encoder)

    def open_reader(self, topics: Sequence[str], sign_in: SignIn) -> "Reader":
        if self.endpoint_url:
            raise BadInput(f"{self.address} cannot be read back over HTTP. Give ", *_HUB, ".")
        from playhead.targets.eventhub.reader import HubReader

        return HubReader(self, sign_in)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        if self.endpoint_url:
            from playhead.targets.http.check import examine_url

            return examine_url(self, sign_in)
        from playhead.targets.eventhub.check import examine_hub

        return examine_hub(self, sign_in)
