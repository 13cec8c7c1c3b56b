"""What the targets that speak the Event Hubs protocol have in common."""

import re
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from playhead.core.options import Options
from playhead.targets.base import Target
from playhead.targets.shared_options import HOST, TrustOptions

if TYPE_CHECKING:
    from playhead.core.tokens import Tokens

Role = Literal["Sender", "Receiver"]

PORTS = {"amqp": 5671, "websocket": 443}
ROUTING_PROPERTIES = ("Table", "Format", "IngestionMappingReference")
_NAME = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,254}[A-Za-z0-9])?"


# A refused value is never repeated: it may be a secret that was pasted in the wrong place.
def _namespace(host: str) -> str:
    if host and not (re.fullmatch(HOST, host) and ("." in host or host == "localhost")):
        raise ValueError("must be the whole host name alone, like NAME.servicebus.windows.net")
    return host.lower()


def _name(name: str) -> str:
    if name and not re.fullmatch(_NAME, name):
        raise ValueError("must be the name alone: letters and digits, with . - _ between")
    return name


def _group(name: str) -> str:
    return "$Default" if name.lower() in ("", "$default") else _name(name)


def _custom_endpoint(url: str) -> str:
    if url and not (re.fullmatch(rf"sb://{HOST}(:\d{{1,5}})?/?", url) and urlsplit(url).port != 0):
        raise ValueError("must be written sb://HOST:PORT")
    return url.rstrip("/")


class HubOptions(Options):
    namespace: Annotated[str, AfterValidator(_namespace)] = Field(
        "", description="Host name of the namespace, like NAME.servicebus.windows.net."
    )
    hub: Annotated[str, AfterValidator(_name)] = Field(
        "", description="Name of the event hub. An eventstream's often begins with es_."
    )
    custom_endpoint: Annotated[str, AfterValidator(_custom_endpoint)] = Field(
        "", description="sb://HOST:PORT of a gateway to the namespace."
    )
    transport: Literal["amqp", "websocket"] = Field(
        "amqp", description="AMQP on port 5671, or WebSockets on 443, which a proxy lets through."
    )
    pack: bool = Field(False, description="Put many records in one event, as JSON lines.")
    by_key: bool = Field(
        False, description="Let the hub choose each key's partition. Slower where keys are many."
    )
    consumer_group: Annotated[str, AfterValidator(_group)] = Field(
        "$Default", description="The hub's consumer group in which to record and verify."
    )


class HubTarget(TrustOptions, HubOptions, Target):
    @property
    def host(self) -> tuple[str, int]:
        """The name and port to connect to."""
        endpoint = urlsplit(self.custom_endpoint)
        return endpoint.hostname or self.namespace, endpoint.port or PORTS[self.transport]

    @abstractmethod
    def how_to_get_access(self, role: Role, tokens: "Tokens") -> str: ...
