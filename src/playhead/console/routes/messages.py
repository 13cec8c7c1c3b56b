"""Browsing sessions and their messages, and sending messages by hand."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel, Field

from playhead.console.bodies import Offset, Selection, TargetChoice
from playhead.console.errors import NotFound
from playhead.console.library import Library
from playhead.console.messages import MessageId, id_at, mark_of, page
from playhead.console.service import Service
from playhead.console.snapshot import Snapshot
from playhead.core.errors import BadInput
from playhead.order import Timeline

router = APIRouter(tags=["Messages"])

MOST_PER_PAGE = 1000


class Message(BaseModel):
    id: str
    label: str
    topic: str
    session: str
    timestampMsec: int = Field(description="Milliseconds from the scenario's start.")
    key: Any
    value: Any = Field(description="The payload as recorded. XML is a string.")


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_PER_PAGE)
    cursor: str = Field("", description="Begin at the message with this id.")
    offset: Offset = Field(0, description="Without a cursor, begin this many seconds in.")
    back: int = Field(0, ge=0, le=MOST_PER_PAGE, description="Begin this many messages earlier.")


class SessionPaging(Paging):
    stream: list[str] = Field([], description="Only this topic. Repeatable.")
    exclude_stream: list[str] = Field([], description="Without this topic. Repeatable.")


class Sent(BaseModel):
    sent: int = Field(description="How many messages the target acknowledged.")


@router.get("/sessions")
def list_sessions(service: Service) -> list[str]:
    return list(service.library.editions)


@router.get("/sessions/{session}/topics")
def list_topics(session: str, service: Service) -> list[str]:
    return service.library.edition(session).open().topics


@router.get("/sessions/{session}", response_model=list[Message])
def page_session(
    session: str, paging: Annotated[SessionPaging, Query()], request: Request, service: Service
) -> Response:
    """Messages in play order. The `Link` header leads to the next and the previous page."""
    snapshot = service.library.edition(session).open()
    return _page(snapshot, snapshot.only(paging.stream, paging.exclude_stream), paging, request)


@router.get("/sessions/{session}/{topic:path}", response_model=list[Message])
def page_topic(
    session: str, topic: str, paging: Annotated[Paging, Query()], request: Request, service: Service
) -> Response:
    snapshot = service.library.edition(session).open()
    return _page(snapshot, snapshot.only([topic]), paging, request)


@router.get("/messages/{id}", response_model=Message)
def get_message(id: str, service: Service) -> Response:
    message = MessageId.parse(id)
    snapshot = _snapshot_of(message, service.library)
    (text,) = page(snapshot, snapshot.timeline, message.position_in(snapshot.timeline), 1)
    return Response(text, media_type="application/json")


@router.post("/messages/{id}")
def send_message(
    id: str, service: Service, choice: Annotated[TargetChoice | None, Body()] = None
) -> Sent:
    """Send it now. The answer waits for the target's acknowledgement."""
    return send_selection(Selection(ids=[id], target=choice.target if choice else ""), service)


@router.post("/messages")
def send_selection(selection: Selection, service: Service) -> Sent:
    """Send some messages of one session now, in play order. If one is unknown, none is sent."""
    ids = set(map(MessageId.parse, selection.ids))
    if len({message.session_mark for message in ids}) > 1:
        raise BadInput("ids: these are of several sessions. Send each session's on their own.")
    snapshot = _snapshot_of(next(iter(ids)), service.library)
    return Sent(sent=service.plays.send(snapshot, ids, selection.target))


def _snapshot_of(message: MessageId, library: Library) -> Snapshot:
    for session, edition in library.editions.items():
        if mark_of(session) == message.session_mark:
            return edition.open()
    raise NotFound(f"There is no message {message}: its session is gone.")


def _page(snapshot: Snapshot, timeline: Timeline, paging: Paging, request: Request) -> Response:
    start = max(_start(snapshot, timeline, paging) - paging.back, 0)
    messages = page(snapshot, timeline, start, paging.limit)
    # The path as it was sent: a name may hold characters that mean something in a URL.
    path, query = request.scope["raw_path"].decode(), request.scope["query_string"].decode()
    url = request.base_url.replace(path=path, query=query).remove_query_params(["offset", "back"])
    links = []
    if (stop := start + len(messages)) < len(timeline):
        links.append(f'<{url.include_query_params(cursor=id_at(timeline, stop))}>; rel="next"')
    if start:
        before = id_at(timeline, max(start - paging.limit, 0))
        links.append(f'<{url.include_query_params(cursor=before)}>; rel="prev"')
    headers = {"link": ", ".join(links)} if links else None
    return Response(b"[%b]" % b",".join(messages), 200, headers, "application/json")


def _start(snapshot: Snapshot, timeline: Timeline, paging: Paging) -> int:
    if not paging.cursor:
        return timeline.position_at(snapshot.time_at(paging.offset))
    cursor = MessageId.parse(paging.cursor)
    # If its message is gone, paging goes on from its time, and so misses nothing.
    return cursor.find(timeline) or timeline.position_at(cursor.time)
