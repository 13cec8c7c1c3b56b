"""The parts that one server is made of, as its routes receive them."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from playhead.console.clock import ExternalClock
from playhead.console.library import Library
from playhead.console.sending import Sender
from playhead.console.settings import SettingsStore
from playhead.core.options import IdentityOptions


@dataclass(frozen=True)
class Parts:
    library: Library
    settings: SettingsStore
    sender: Sender
    clock: ExternalClock
    identity: IdentityOptions
    has_prefect: bool = False


async def _parts(connection: HTTPConnection) -> Parts:
    parts: Parts = connection.app.state.parts
    return parts


Service = Annotated[Parts, Depends(_parts)]
