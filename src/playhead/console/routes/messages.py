"""Browsing sessions and their messages, and sending messages by hand."""

from bisect import bisect_left
from collections.abc import Sequence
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
from playhead.core.options import Moment
from playhead.core.times.instants import parse_instant
from playhead.order import Timeline

router = APIRouter(tags=["Messages"])

MOST_PER_PAGE = 1000


class Message(BaseModel):
    id: str
    label: str
    topic: str
    session: str
    timestampMsec: int = Field(description="Milliseconds from the scenario's start.")
    untimed: bool = Field(description="Whether it is a message file whose name has no offset.")
    place: str = Field(description="Its file, and its line or row there.")
    key: Any
    headers: list[list[Any]] = Field(description="Pairs of name and value, in their order.")
    value: Any = Field(description="The payload as recorded. XML is a string.")


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_PER_PAGE)
    cursor: str = Field("", description="Begin at the message with this id.")
    offset: Offset = Field(0, description="Without a cursor, begin this many seconds in.")
    at: Moment = Field("", description="Without a cursor, begin at this ISO 8601 time.")
    q: str = Field(
        "", max_length=200, description="Only messages that hold this text, in any case."
    )
    where: list[str] = Field([], description="Only messages for which this holds. Repeatable.")
    back: int = Field(0, ge=0, le=MOST_PER_PAGE, description="Begin this many messages earlier.")


class SessionPaging(Paging):
    stream: list[str] = Field([], description="Only this topic. Repeatable.")
    exclude_stream: list[str] = Field([], description="Without this topic. Repeatable.")


class Sent(BaseModel):
    sent: int = Field(description="How many messages the target acknowledged.")


@router.get("/sessions")
def list_sessions(service: Service) -> list[str]:
    return list(service.library.versions)


@router.get("/sessions/{session}/topics")
def list_topics(session: str, service: Service) -> list[str]:
    return service.library.version(session).open().topics


@router.get("/sessions/{session}", response_model=list[Message])
def page_session(
    session: str, paging: Annotated[SessionPaging, Query()], request: Request, service: Service
) -> Response:
    """Messages in play order. The `Link` header leads to the next and the previous page."""
    snapshot = service.library.version(session).filtered(paging.where)
    return _page(snapshot, snapshot.only(paging.stream, paging.exclude_stream), paging, request)


@router.get("/sessions/{session}/{topic:path}", response_model=list[Message])
def page_topic(
    session: str, topic: str, paging: Annotated[Paging, Query()], request: Request, service: Service
) -> Response:
    snapshot = service.library.version(session).filtered(paging.where)
    return _page(snapshot, snapshot.only([topic]), paging, request)


@router.get("/messages/{id}", response_model=Message)
def get_message(id: str, service: Service) -> Response:
    message = MessageId.parse(id)
    snapshot = _snapshot_of(message, service.library)
    (text,) = page(snapshot, snapshot.timeline, [message.position_in(snapshot.timeline)])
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
        raise BadInput(
            "these are of several sessions. Send each session's on their own.", option="ids"
        )
    snapshot = _snapshot_of(next(iter(ids)), service.library)
    return Sent(sent=service.sender.send(snapshot, ids, selection.target))


def _snapshot_of(message: MessageId, library: Library) -> Snapshot:
    for session, version in library.versions.items():
        if mark_of(session) == message.session_mark:
            return version.open()
    raise NotFound("That message is no longer there: its session is gone.")


def _page(snapshot: Snapshot, timeline: Timeline, paging: Paging, request: Request) -> Response:
    listed: Sequence[int] = (
        snapshot.search(timeline, paging.q) if paging.q else range(len(timeline))
    )
    start = max(bisect_left(listed, _start(snapshot, timeline, paging)) - paging.back, 0)
    messages = page(snapshot, timeline, listed[start : start + paging.limit])
    # The path as it was sent: a name may hold characters that mean something in a URL.
    path, query = request.scope["raw_path"].decode(), request.scope["query_string"].decode()
    url = request.base_url.replace(path=path, query=query)
    url = url.remove_query_params(["offset", "at", "back"])

    def link(row: int, relation: str) -> str:
        cursor = id_at(snapshot.session, timeline, listed[row])
        return f'<{url.include_query_params(cursor=cursor)}>; rel="{relation}"'

    stop = start + len(messages)
    links = [link(stop, "next")] if stop < len(listed) else []
    if start:
        links.append(link(max(start - paging.limit, 0), "prev"))
    headers = {"x-total-count": str(len(listed))} | ({"link": ", ".join(links)} if links else {})
    return Response(b"[%b]" % b",".join(messages), 200, headers, "application/json")


def _start(snapshot: Snapshot, timeline: Timeline, paging: Paging) -> int:
    if paging.cursor:
        cursor = MessageId.parse(paging.cursor)
        # If its message is gone, paging goes on from its time, and so misses nothing.
        return cursor.find(timeline) or timeline.position_at(cursor.time)
    if not paging.at:
        return timeline.position_at(snapshot.time_at(paging.offset))
    if timeline.has_own_origin:
        raise BadInput("these messages count from the start of play. Give an offset.", option="at")
    return timeline.position_at(parse_instant(paging.at, timeline.catalogue.options.timezone, "at"))
