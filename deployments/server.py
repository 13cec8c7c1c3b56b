"""Prefect's server on loopback, closed to other web pages. Run it with a port as its argument."""

import asyncio
import os
import sys

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from playhead.deployments.block_check import CheckBlocks, replaying
from playhead.deployments.environment import LOOPBACK, home

_BUSY_WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
# The UI would fetch logos from other hosts, and another page could frame it.
_POLICY = (
    "default-src 'self' {own} 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
)


class OwnPagesOnly:
    """CORS alone would stop neither a plain POST, a websocket nor a rebound name."""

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
        return host in self._hosts and headers.get("origin", f"http://{host}") == f"http://{host}"


class LocalWorkerTypes:
    """The server would fetch its catalogue of worker types from GitHub."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("path", "").startswith("/api/collections/views/"):
            return await self._app(scope, receive, send)
        from prefect.workers.process import ProcessWorker

        process = {
            "type": ProcessWorker.type,
            "description": ProcessWorker.get_description(),
            "default_base_job_configuration": ProcessWorker.get_default_base_job_template(),
        }
        return await JSONResponse({"prefect": {"process": process}})(scope, receive, send)


class AgainWhenBusy:
    """SQLite rolls back a write that meets another, and the answer is 503. Clients would wait
    2 s before they ask again, and the UI would show an error, so it is tried again here.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            return await self._app(scope, receive, send)
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())
        for wait in _BUSY_WAITS:
            if await self._is_answered(scope, replaying(request, receive), send):
                return None
            await asyncio.sleep(wait)
        return await self._app(scope, replaying(request, receive), send)

    async def _is_answered(self, scope: Scope, receive: Receive, send: Send) -> bool:
        is_busy = False

        async def send_unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy = is_busy or message.get("status") == 503
            if not is_busy:
                await send(message)

        try:
            await self._app(dict(scope), receive, send_unless_busy)
        except Exception:  # the app raises the database's error after it has answered
            if not is_busy:
                raise
        return not is_busy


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
        OwnPagesOnly(AgainWhenBusy(CheckBlocks(LocalWorkerTypes(create_app(final=True)))), port),
        host=LOOPBACK,
        port=port,
        headers=[("content-security-policy", _POLICY.format(own=f"http://{LOOPBACK}:{port}"))],
        log_level="warning",
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
