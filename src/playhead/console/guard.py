"""Lets in only the console's own page and programs, on the websocket as on HTTP."""

import hmac
import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from playhead.console.options import ServerOptions
from playhead.core.errors import Setting, as_flag
from playhead.targets.shared_options import is_loopback

BODY_BYTES = 256 * 1024
DOCS_PATH = "/api-docs/"
# A page cannot set headers on a websocket, and a query would end up in logs.
_TOKEN_PROTOCOL = "token."
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_DOCS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Guard:
    def __init__(self, app: ASGIApp, options: ServerOptions) -> None:
        self._app, self._token = app, options.token
        self._is_public = not is_loopback(options.host.lower())
        own = [options.host, socket.gethostname()] if self._is_public else []
        self._names = {name.lower() for name in (*own, *options.allow_host)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                is_docs = scope["path"] == DOCS_PATH
                headers["content-security-policy"] = _DOCS_POLICY if is_docs else _POLICY
                headers["x-content-type-options"] = "nosniff"
                headers["cache-control"] = "no-cache"
            await send(message)

        answer = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            status, detail = refusal
            challenge = {"www-authenticate": "Bearer"} if status == 401 else None
            is_http = scope["type"] == "http"
            answer = (
                JSONResponse({"detail": detail}, status, challenge) if is_http else WebSocketClose()
            )
        await answer(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_own_name(host):
            remedy = as_flag(Setting("allow_host"))
            return 403, f"This server does not go by that name. Add it with {remedy}."
        # The pages hold no data, and a link from anywhere may lead to them.
        is_page = scope["type"] == "http" and not scope["path"].startswith("/api/")
        origin = headers.get("origin", f"http://{host}").lower()
        if origin not in (f"http://{host}", f"https://{host}") or not (
            is_page or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        ):
            return 403, "Requests from other web pages are refused."
        if not (is_page or self._has_token(scope, headers)):
            return 401, "This server needs its token, as `Authorization: Bearer TOKEN`."
        if int(headers.get("content-length", 0)) > BODY_BYTES:
            return 413, f"The request is larger than the limit of {BODY_BYTES:,} bytes."
        return None

    def _is_own_name(self, host: str) -> bool:
        """Another site can point its name at this machine, but it cannot be an IP address."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            if is_loopback(name) or name in self._names:
                return "@" not in host
            return bool(ip_address(name)) and self._is_public
        return False

    def _has_token(self, scope: Scope, headers: Headers) -> bool:
        if not self._token:
            return True
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        as_protocol = _TOKEN_PROTOCOL + self._token.encode().hex()
        return (scheme.lower() == "bearer" and _same(bearer, self._token)) or any(
            _same(offered, as_protocol) for offered in scope.get("subprotocols", ())
        )


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
