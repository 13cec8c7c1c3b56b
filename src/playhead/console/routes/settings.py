"""Each session's settings, and the play, the command or the flow run that they describe."""

import threading
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from playhead.console.bodies import ReplayRequest, SettingsChange
from playhead.console.command_line import command_line, secret_variables
from playhead.console.errors import Conflict
from playhead.console.messages import MessageId
from playhead.console.play_state import Controls, PlayState
from playhead.console.service import Service
from playhead.console.settings import Settings, off_topics, request_for
from playhead.console.version import ScenarioVersion
from playhead.core.errors import BadInput
from playhead.core.options import ReadingOptions, validated

router = APIRouter(tags=["Settings"])

_starting = threading.Lock()  # so that two tabs that press Play start one play


class Replay(BaseModel):
    command: str
    secrets: list[str] = Field(description="The variables that the command needs beside it.")
    options: dict[str, Any] = Field(description="The same, as the body that starts a flow run.")


@router.get("/settings")
def list_settings(service: Service) -> dict[str, Settings]:
    """Those of the sessions that were set or played. All others have the default ones."""
    return service.settings.all


@router.patch("/settings/{session}")
def change_settings(session: str, change: SettingsChange, service: Service) -> Settings:
    """It sends nothing, and changes no play that is under way."""
    version, changes = service.library.version(session), change.model_dump(exclude_unset=True)
    if "offset" in changes:
        changes |= {"next": None, "at_end": False}
    if "target" in changes:
        changes["target"] = service.sender.target_name(change.target)
    if change.where:
        version.filtered(change.where)
    _refuse_unoffered(change.reading, version)
    settings = service.settings.change(session, **changes)
    if "reading" in changes:
        service.library.refresh(session)
    return settings


def _refuse_unoffered(reading: dict[str, str], version: ScenarioVersion) -> None:
    """Any other value could show a masked field as a key or a time."""
    choices = version.advice.choices if version.advice else []
    offered = {(it.option, it.value) for it in choices} | set(version.chosen.items())
    if not offered.issuperset(reading.items()):
        raise BadInput("reading: takes only what the session's advice offers. Use scenario.yaml.")
    validated(ReadingOptions, reading)


@router.post("/settings/{session}/play")
def play_as_set(session: str, service: Service) -> PlayState:
    """The session's play, or a new one that stands paused as its settings say."""
    version = service.library.version(session, fresh=True)
    snapshot = version.filtered(service.settings.of(session).where)
    with _starting:
        for play in (it for it in service.sender.all() if it.session == session):
            if not (state := play.state()).closed and state.state != "stopped":
                return state
            service.sender.stop(play)  # which waits until its settings are noted
        settings = service.settings.of(session)
        start, goes_on = settings.start or 0, _has_more(settings, snapshot.length)
        if goes_on and settings.prime and settings.offset > start:
            # Priming comes before a window's first event, so the window begins at the playhead.
            settings, goes_on = settings.model_copy(update={"start": settings.offset}), False
        play = service.sender.start(version, request_for(settings, snapshot, settings.target))
        if goes_on and (settings.offset > start or (settings.next and not settings.prime)):
            message = MessageId.parse(settings.next.id) if settings.next else None
            play.go_on_from(settings.offset, message)
        return play.state()


def _has_more(settings: Settings, length: float) -> bool:
    """If the playhead is outside the window or at its end, play begins at the window's start."""
    if settings.at_end or settings.offset < (settings.start or 0):
        return False
    if settings.end is not None:
        return settings.offset < settings.end
    return settings.offset < length or settings.next is not None


@router.get("/settings/{session}/replay")
def get_replay(session: str, service: Service, play: int | None = None) -> Replay:
    """The replay that the session's settings describe, or those of one of its plays."""
    version, settings = service.library.version(session), service.settings.of(session)
    snapshot = version.open()
    controls: Controls = settings
    name = settings.target
    if play is not None:
        if (state := service.sender.get(play).state()).session != session:
            raise Conflict(f"Play {play} is one of {state.session}.")
        off = off_topics(state, snapshot.topics)
        controls, name = state.model_copy(update={"exclude_stream": off}), state.target_name
    request, target = request_for(controls, snapshot, name), service.sender.targets[name]
    options = version.replay_options(request)
    secrets = secret_variables(target, is_masked=bool(snapshot.masked))
    stated = request.model_dump(include=set(ReplayRequest.model_fields), exclude_unset=True)
    command = command_line(options, name, target, service.identity)
    return Replay(command=command, secrets=secrets, options=stated)
