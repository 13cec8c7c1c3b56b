"""A play as REST and the websocket show it."""

from typing import Literal

from pydantic import BaseModel, Field


class NextMessage(BaseModel):
    id: str
    topic: str


class Controls(BaseModel):
    """What a play has in common with the settings from which the next one begins."""

    offset: float = Field(0, description="Seconds from the scenario's start, within the pass.")
    next: NextMessage | None = None
    at_end: bool = False
    speed: float | None = Field(1, description="Null is as fast as possible.")
    loop: bool = False
    exclude_stream: list[str] = []
    start: float | None = Field(None, description="The offset at which the window begins.")
    end: float | None = Field(None, description="The offset before which the window ends.")
    where: list[str] = []
    prime: bool = False
    as_of: float = Field(0, description="Of two states, the later has the higher value.")


class PlayState(Controls):
    id: int
    session: str
    revision: int = Field(description="Of the session's files, as they were when play began.")
    target: str = Field(description="Its address.")
    target_name: str
    stream: list[str] = Field(description="The only topics that it holds, if it was given any.")
    state: Literal["connecting", "playing", "paused", "ended", "stopped", "failed"]
    closed: bool = Field(description="Whether it can no longer be steered.")
    passes: int = Field(description="How many passes lie behind.")
    position: int = Field(description="Of the next event, counting on through the passes.")
    follow_clock: bool
    sent: int = Field(description="Events that the target has acknowledged.")
    rate: float = Field(description="Events a second, over the last two seconds.")
    lag: float = Field(description="Seconds for which the most overdue event has been due.")
    stalled: int = Field(description="Whole seconds for which the target has owed an answer.")
    retries: int
    retrying: bool
    error: str = Field(description="Why it failed, or what the last retry was for.")
    problems: int = Field(description="How many faulty files it leaves out, in whole or in part.")
