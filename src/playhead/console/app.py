"""Puts the routes, the pages and the guard together, and turns errors into JSON."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from playhead.console.errors import Conflict, NotFound, for_requests
from playhead.console.guard import BODY_BYTES, DOCS_PATH, Guard
from playhead.console.options import ServerOptions
from playhead.console.routes import clock, live, messages, plays, settings, summaries
from playhead.console.service import Parts
from playhead.core.errors import BadInput, PlayheadError, worded
from playhead.core.options import problems_in
from playhead.core.text import printable, shortened

_STATIC = Path(__file__).with_name("static")
_STATUSES: dict[type[Exception], int] = {NotFound: 404, Conflict: 409, BadInput: 422}


class Error(BaseModel):
    detail: str


def create_app(parts: Parts, options: ServerOptions) -> FastAPI:
    app = FastAPIOffline(
        title="Playhead",
        summary="Browse scenarios and steer replays. A session is a scenario, a topic a stream.",
        version=version("playhead"),
        docs_url=DOCS_PATH,
        redoc_url=None,
        openapi_url=f"{DOCS_PATH}openapi.json",
        static_url=f"{DOCS_PATH}static",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.parts = parts
    app.include_router(_api(parts, options))
    app.include_router(live.router)
    # On Windows the registry may say otherwise, and a browser then refuses the modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.get("/", name="console", include_in_schema=False)(
        lambda: FileResponse(_STATIC / "index.html")
    )
    # For a body of no stated length. The guard refuses the others sooner.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=BODY_BYTES)
    app.add_middleware(Guard, options=options)
    app.add_exception_handler(PlayheadError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse_malformed)
    app.add_exception_handler(Exception, _admit_fault)
    return app


def _api(parts: Parts, options: ServerOptions) -> APIRouter:
    api = APIRouter(
        prefix="/api/v1",
        responses={
            "4XX": {"model": Error, "description": "Refused"},
            502: {"model": Error, "description": "The target, or Prefect, failed"},
        },
        # The guard checks the token. This only tells the API pages to ask for it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if options.token else [],
    )
    for module in (messages, plays, settings, clock, summaries):
        api.include_router(module.router)
    if parts.has_prefect:
        from playhead.console.routes import runs

        api.include_router(runs.router)
    return api


def _error(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": printable(detail)}, status)


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, PlayheadError)
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 502)
    return _error(status, error.worded(for_requests))


async def _refuse_malformed(_: Request, error: Exception) -> JSONResponse:
    """Unlike FastAPI's own answer, this does not repeat the input, which may be a secret."""
    problems = [
        f"{shortened('.'.join(map(str, where[1:] or where)))}: {worded(why, for_requests)}"
        for where, why in problems_in(error)[:10]  # type: ignore[arg-type]
    ]
    return _error(422, "\n".join(problems))


async def _admit_fault(_: Request, error: Exception) -> JSONResponse:
    return _error(500, f"Playhead failed with {type(error).__name__}. Its log has the details.")
