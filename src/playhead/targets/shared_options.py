"""The options that more than one network target takes."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from playhead.core.options import Location, Options

HOST = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?"
_AMQPS_PORT = 5671


# A refused value is never repeated: it may be a secret that was pasted in the wrong place.
def _namespace(host: str) -> str:
    if host and not (re.fullmatch(HOST, host) and ("." in host or host == "localhost")):
        raise ValueError("must be the whole host name alone, like NAME.servicebus.windows.net")
    return host.lower()


def _hub(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,254}[A-Za-z0-9])?", name):
        raise ValueError("must be the hub's name alone: letters and digits, with . - _ between")
    return name


def _custom_endpoint(url: str) -> str:
    if url and not (re.fullmatch(rf"sb://{HOST}(:\d{{1,5}})?/?", url) and urlsplit(url).port != 0):
        raise ValueError("must be written sb://HOST:PORT")
    return url.rstrip("/")


class TrustOptions(Options):
    ca_file: Location = Field(
        "", description="PEM file of the authorities to trust, in place of the public ones."
    )


class RawOptions(Options):
    raw: bool = Field(
        False,
        description="Send each record as it was recorded, with the control fields as "
        "properties or headers.",
    )


class _HubAddress(Options):
    namespace: Annotated[str, AfterValidator(_namespace)] = Field(
        "", description="Host name of the namespace, like NAME.servicebus.windows.net."
    )
    hub: Annotated[str, AfterValidator(_hub)] = Field(
        "", description="Name of the event hub. An eventstream's begins with es_."
    )
    custom_endpoint: Annotated[str, AfterValidator(_custom_endpoint)] = Field(
        "", description="sb://HOST:PORT of a private endpoint or gateway to the namespace."
    )
    pack: bool = Field(False, description="Put many records in one event, as JSON lines.")


class HubOptions(TrustOptions, _HubAddress):
    """Where a hub is, for the targets that speak the Event Hubs protocol."""

    @property
    def host(self) -> tuple[str, int]:
        """The name and port to connect to."""
        endpoint = urlsplit(self.custom_endpoint)
        return endpoint.hostname or self.namespace, endpoint.port or _AMQPS_PORT
