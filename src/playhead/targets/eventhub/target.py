"""Azure Event Hubs."""

from collections.abc import Iterator
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from playhead.core.credentials import SignIn
from playhead.targets.base import Finding, Opening, Sink, Target
from playhead.targets.shared_options import HubOptions, RawOptions


class EventHubTarget(RawOptions, HubOptions, Target):
    """An event hub, reached with an Entra identity."""

    adx_routing: bool = Field(
        False,
        description="Add the properties on which Azure Data Explorer routes each stream to "
        "its own table.",
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.namespace and self.hub):
            raise ValueError("an event hub needs --namespace HOST and --hub NAME")
        if self.pack and self.raw:
            raise ValueError(
                "--pack and --raw do not go together: packed records share one set of "
                "properties, so they would lose their control fields"
            )
        return self

    @property
    def address(self) -> str:
        return f"eventhub {self.namespace}/{self.hub}"

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.eventhub.sink import open_eventhub

        return open_eventhub(self, opening)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.core.tokens import HUB_SCOPE
        from playhead.targets.doctor import examine_remote
        from playhead.targets.eventhub.check import probe_hub

        return examine_remote(self.address, self.host, sign_in, HUB_SCOPE, partial(probe_hub, self))
