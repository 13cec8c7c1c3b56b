"""Prefect's server on loopback, closed to other web pages. Run it with a port as its argument."""

import os
import sys

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from playhead.deployments.environment import LOOPBACK, home


class OwnPagesOnly:
    """CORS alone would stop neither a plain POST, a websocket, a frame nor a rebound name."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._hosts = app, {f"{LOOPBACK}:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan" and not self._is_own(Headers(scope=scope)):
            refusal = PlainTextResponse("Requests from other web pages are refused.", 403)
            answer = refusal if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send)

    def _is_own(self, headers: Headers) -> bool:
        host = headers.get("host", "").lower()
        return (
            host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and headers.get("sec-fetch-dest") not in ("iframe", "frame", "embed", "object")
        )


def _settings(port: int) -> dict[str, str]:
    return {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home() / "ui"),
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port}",
        # In memory, a restart would crash every run that holds a concurrency slot.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
    }


def main(port: int) -> None:
    os.environ.update(_settings(port) | os.environ)

    import uvicorn
    from prefect.server.api.server import create_app

    uvicorn.run(
        OwnPagesOnly(create_app(final=True), port),
        host=LOOPBACK,
        port=port,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
