"""Starting plays, and steering them. Every control answers with the play's new state."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Depends

from playhead.console.bodies import Follow, Loop, PlayRequest, Seek, Speed, Topics
from playhead.console.messages import MessageId
from playhead.console.play import Play
from playhead.console.play_state import PlayState
from playhead.console.service import Service
from playhead.core.errors import BadInput

router = APIRouter(tags=["Plays"])


async def _play(play: int, service: Service) -> Play:
    return service.sender.get(play)


Chosen = Annotated[Play, Depends(_play)]
OptionalRequest = Annotated[PlayRequest | None, Body()]


@router.post("/sessions/{session}")
def play_session(session: str, service: Service, request: OptionalRequest = None) -> PlayState:
    """Play it, in real time unless a pace is named. Excluded topics can be switched on later."""
    version = service.library.version(session, fresh=True)
    request = request or PlayRequest.model_validate({})
    play = service.sender.start(version, request)
    play.wait_until_open()
    return play.state()


@router.post("/sessions/{session}/{topic:path}")
def play_topic(
    session: str, topic: str, service: Service, request: OptionalRequest = None
) -> PlayState:
    request = request or PlayRequest.model_validate({})
    if request.stream:
        raise BadInput("the route names the topic. For several, play the session.", option="stream")
    return play_session(session, service, request.model_copy(update={"stream": [topic]}))


@router.get("/plays")
def list_plays(service: Service) -> list[PlayState]:
    return [play.state() for play in service.sender.all()]


@router.get("/plays/{play}")
def get_play(chosen: Chosen) -> PlayState:
    return chosen.state()


# Stops have threads of their own: those of other requests may all be waiting for a target.
@router.delete("/plays/{play}")
async def stop_play(chosen: Chosen, service: Service) -> PlayState:
    await asyncio.to_thread(service.sender.stop, chosen)
    return chosen.state()


@router.delete("/reset", status_code=204)
async def stop_all_plays(service: Service) -> None:
    """Also ends what is being sent by hand, and forgets the clock's last message."""
    await asyncio.to_thread(service.sender.reset)


@router.post("/plays/{play}/pause")
def pause(chosen: Chosen) -> PlayState:
    chosen.pause()
    return chosen.state()


@router.post("/plays/{play}/resume")
def resume(chosen: Chosen) -> PlayState:
    chosen.resume()
    return chosen.state()


@router.post("/plays/{play}/step")
def step(chosen: Chosen) -> PlayState:
    """Pause, and send the next message of a topic that is on."""
    chosen.step()
    return chosen.state()


@router.post("/plays/{play}/seek")
def seek(chosen: Chosen, place: Seek) -> PlayState:
    """Go on from another place in this pass. Nothing that lies between is sent."""
    if place.offset is None:
        chosen.seek_message(MessageId.parse(place.message or ""))
    else:
        chosen.seek_offset(place.offset)
    return chosen.state()


@router.post("/plays/{play}/speed")
def set_speed(chosen: Chosen, body: Speed) -> PlayState:
    chosen.set_speed(body.speed)
    return chosen.state()


@router.post("/plays/{play}/loop")
def set_loop(chosen: Chosen, body: Loop) -> PlayState:
    """Repeat without end, or end with the pass that is playing."""
    chosen.set_loop(body.loop)
    return chosen.state()


@router.post("/plays/{play}/topics")
def switch_topics(chosen: Chosen, body: Topics) -> PlayState:
    chosen.switch_off(body.exclude_stream)
    return chosen.state()


@router.post("/plays/{play}/follow")
def follow_clock(chosen: Chosen, body: Follow) -> PlayState:
    """Let the external clock drive the play, or take it back, paused."""
    chosen.follow(body.follow_clock)
    return chosen.state()
