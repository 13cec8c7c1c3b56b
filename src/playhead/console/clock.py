"""An exercise's clock, as its last message told it."""

import threading
import time
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Milliseconds = Annotated[int | float, Field(ge=0, le=1e15)]
Source = Literal["rest", "kafka"]


class ClockMessage(BaseModel):
    updatedAt: Milliseconds = Field(0, description="When the sender made it, in epoch ms.")
    trialTime: Milliseconds = Field(0, description="The time in the trial, in epoch ms.")
    timeElapsed: Milliseconds = Field(description="Milliseconds since the trial began.")
    trialTimeSpeed: float = Field(
        ge=0, le=1e6, allow_inf_nan=False, description="A factor. 0 is a pause."
    )


class ClockState(ClockMessage):
    """The last message, and what follows from it."""

    source: Source | None = Field(description="Where it came from. Null before the first.")
    offset: float = Field(description="Seconds elapsed now, having run on at the stated speed.")
    age: float | None = Field(description="Seconds since it arrived.")
    silent: bool = Field(description="Whether the next message is overdue.")
    listening: bool = Field(description="Whether a Kafka topic is being read.")
    problem: str = Field(description="What is wrong with that topic or its last message.")


class ExternalClock:
    """It runs on from each message's arrival: the sender's wall clock may be off from ours."""

    def __init__(self, silence: float) -> None:
        # Held while followers are told, so that they hear of messages in order.
        self.lock = threading.RLock()
        self.on_message: Callable[[], None] = lambda: None
        self.listening, self.problem = False, ""
        self._silence = silence
        self._last: tuple[ClockMessage, float, Source] | None = None

    def set(self, message: ClockMessage, source: Source) -> None:
        with self.lock:
            self._last = message, time.monotonic(), source
            self.on_message()

    def clear(self) -> None:
        with self.lock:
            self._last = None

    def state(self) -> ClockState:
        message, arrived, source = self._last or (_BEFORE_THE_FIRST, 0.0, None)
        age = time.monotonic() - arrived
        return ClockState(
            **message.model_dump(),
            source=source,
            offset=message.timeElapsed / 1000 + age * message.trialTimeSpeed,
            age=age if source else None,
            silent=bool(source) and age > self._silence,
            listening=self.listening,
            problem=self.problem,
        )


_BEFORE_THE_FIRST = ClockMessage(updatedAt=0, trialTime=0, timeElapsed=0, trialTimeSpeed=0)
