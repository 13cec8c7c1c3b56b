"""Azure Event Hubs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from playhead.core.credentials import SignIn
from playhead.core.errors import Invalid, Setting
from playhead.targets.base import Finding, Framing, Opening, Sink
from playhead.targets.eventhub.options import ROUTING_PROPERTIES, HubTarget, Role
from playhead.targets.shared_options import RawOptions

if TYPE_CHECKING:
    from playhead.core.tokens import Tokens
    from playhead.targets.reader import Reader


class EventHubTarget(RawOptions, HubTarget):
    """An event hub, reached with an Entra identity."""

    adx_routing: bool = Field(
        False,
        description="Add the properties on which Azure Data Explorer routes each stream to "
        "its own table.",
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.namespace and self.hub):
            raise Invalid(
                "an event hub needs ", Setting("namespace", "HOST"), " and ", Setting("hub", "NAME")
            )
        if self.pack and self.raw:
            raise Invalid(
                *(Setting("pack"), " and ", Setting("raw"), " do not go together: packed "),
                "records share one set of properties, so they would lose their control fields",
            )
        return self

    @property
    def address(self) -> str:
        return f"eventhub {self.namespace}/{self.hub}"

    @property
    def framing(self) -> Framing:
        added = ROUTING_PROPERTIES if self.adx_routing else ()
        return Framing(True, self.raw, has_keys=not self.pack, added_headers=added)

    def how_to_get_access(self, role: Role, tokens: "Tokens") -> str:
        name = f"Azure Event Hubs Data {role}"
        return (
            f"Grant {tokens.holder} the role {name}. It takes a few minutes to apply:\n"
            f'  az role assignment create --role "{name}" '
            f"--assignee {tokens.claims.get('oid', 'ID')} --scope HUB_RESOURCE_ID"
        )

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.eventhub.encoder import HubEncoder
        from playhead.targets.eventhub.sink import HubSink

        encoder = HubEncoder(
            opening.catalogue, pack=self.pack, raw=self.raw, routing=self.adx_routing
        )
        return HubSink(self, opening.sign_in, encoder)

    def open_reader(self, topics: Sequence[str], sign_in: SignIn) -> "Reader":
        from playhead.targets.eventhub.reader import HubReader

        return HubReader(self, sign_in)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.targets.eventhub.check import examine_hub

        return examine_hub(self, sign_in)
