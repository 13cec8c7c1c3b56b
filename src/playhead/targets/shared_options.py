"""The options that more than one network target takes."""

from contextlib import suppress
from ipaddress import ip_address

from pydantic import Field

from playhead.core.options import Location, Options

HOST = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class TrustOptions(Options):
    ca_file: Location = Field(
        "",
        description="PEM file of the authorities to trust, in place of the public ones.",
        json_schema_extra={"format": "path"},
    )


class RawOptions(Options):
    raw: bool = Field(
        False,
        description="Send each record as it was recorded, with no control field in it. "
        "They go in properties or headers, where the target has those.",
    )
