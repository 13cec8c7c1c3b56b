"""The websocket. Each client looks at the state for itself, so a slow one holds up nothing."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from playhead.console.service import Parts, Service

router = APIRouter()

_PROTOCOL = "playhead"
_LOOK_SECONDS = 0.1
_IDLE: list[dict[str, object]] = [
    {"type": "settings", "settings": {}},
    {"type": "player", "plays": []},
    {"type": "clock", "clock": None},
]


@router.websocket("/ws")
async def live(socket: WebSocket, service: Service) -> None:
    revision, told = service.library.revision, _IDLE
    await socket.accept(_PROTOCOL if _PROTOCOL in socket.scope["subprotocols"] else None)
    leaving = asyncio.create_task(_hear_out(socket))
    with suppress(WebSocketDisconnect):
        while True:
            # On a thread, because finding a play's next message may read the disk.
            news = await asyncio.to_thread(_news, service)
            if leaving.done():
                break
            if revision != service.library.revision:
                revision = service.library.revision
                await socket.send_json({"type": "session_update"})
            for message, before in zip(news, told, strict=True):
                if _gist(message) != _gist(before):
                    await socket.send_json(message)
            told = news
            await asyncio.wait([leaving], timeout=_LOOK_SECONDS)
    leaving.cancel()


def _gist(message: dict[str, Any]) -> object:
    """A play that was only looked at again has not changed."""
    return [play | {"as_of": 0} for play in message["plays"]] if "plays" in message else message


async def _hear_out(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass


def _news(service: Parts) -> list[dict[str, object]]:
    clock = service.clock.state()
    is_in_use = clock.source or clock.listening or clock.problem
    # Taken before the settings and told after them: when a play is gone, its settings are there.
    plays = [play.state().model_dump() for play in service.sender.all()]
    settings = {name: it.model_dump() for name, it in service.settings.all.items()}
    return [
        {"type": "settings", "settings": settings},
        {"type": "player", "plays": plays},
        {"type": "clock", "clock": clock.model_dump() if is_in_use else None},
    ]
