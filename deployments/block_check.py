"""Prefect saves a block from its UI without checking it. The server of `playhead up` does check."""

import json
import re
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from playhead.core.errors import BadInput
from playhead.core.secrets import refuse_shared_keys

_VALIDATE = "/api/ui/schemas/validate"
_SAVE = re.compile(r"/api/block_documents/[0-9a-f-]*")


class CheckBlocks:
    """The form's own check is told why, so that it shows under the field. Saving is refused."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, answer = scope.get("path", ""), self._app
        if scope.get("method") in ("POST", "PATCH") and (
            path == _VALIDATE or _SAVE.fullmatch(path)
        ):
            request = Request(scope, receive)
            body = await request.body()
            receive = replaying([{"type": "http.request", "body": body}], receive)
            faults = {}
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # Prefect says why
                faults = _faults(json.loads(body)["values" if path == _VALIDATE else "data"])
            if faults and path == _VALIDATE:
                errors = [{"property": name, "errors": [why]} for name, why in faults.items()]
                answer = JSONResponse({"valid": False, "errors": errors})
            elif faults and "origin" in request.headers:
                answer = JSONResponse({"detail": " ".join(faults.values())}, 422)
        await answer(scope, receive, send)


def _faults(values: dict[str, Any]) -> dict[str, str]:
    """A request does not name the block's type, so one of Playhead's is known by its fields."""
    from playhead.deployments.blocks import BLOCKS, NOT_ABSOLUTE, is_absolute, path_options

    faults = {}
    for block in BLOCKS.values():
        if "version" in values and values.keys() <= block.model_fields.keys():
            for name, value in values.items():
                if name in path_options(block.kind) and not is_absolute(value or ""):
                    faults[name] = f"This {NOT_ABSOLUTE}"
                try:
                    refuse_shared_keys([value])
                except BadInput as error:
                    faults[name] = str(error).partition("\n")[0]
    return faults


def replaying(request: list[Message], receive: Receive) -> Receive:
    """For an app that is to read a request which has been read already."""
    unread = iter(request)

    async def replay() -> Message:
        return next(unread, None) or await receive()

    return replay
