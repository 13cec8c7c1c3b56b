"""The options that say which events are played, and when."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from playhead.core.errors import Invalid, Setting, Words
from playhead.core.options.base import Duration, Moment, Options, Positive


class WindowOptions(Options):
    """What the window stage takes."""

    start: Moment = Field(
        "",
        description="First event time to play: ISO 8601, a time on the first day such as 05:39, "
        "or an offset from the first event such as +90s.",
    )
    end: Moment = Field("", description="Event time to stop before, written like the start.")


class PaceOptions(Options):
    """What the pace stage takes."""

    pace: Literal["asfast", "realtime", "accelerated"] = Field(
        "asfast", description="As fast as possible, in real time, or accelerated by a speed."
    )
    speed: Positive | None = Field(
        None, description="How many times faster than real time an accelerated pace is."
    )
    loop: bool = Field(False, description="Repeat without end.")
    passes: Annotated[int, Field(gt=0, le=10**9)] | None = Field(
        None, description="Play this many times."
    )
    duration: Duration = Field(None, description="Repeat for this wall time, such as 10m.")
    max_gap: Duration = Field(
        None, description="Shorten silences to this much scenario time, such as 5s."
    )
    max_rate: Positive | None = Field(None, description="Send at most this many events a second.")
    ramp: Duration = Field(
        None, description="Let the rate rise evenly from nothing to the maximum in this wall time."
    )
    retime: Literal["off", "shift", "wall"] = Field(
        "off",
        description="shift moves all times so that the first event is now; "
        "wall moves each event's times to when it is due.",
    )

    @model_validator(mode="before")
    @classmethod
    def _speed_from_pace(cls, values: Any) -> Any:
        """Accept "accelerated 10" as one value, and a speed alone as an accelerated pace."""
        if not isinstance(values, Mapping):
            return values
        words = str(values.get("pace", "")).split()
        if len(words) == 2:
            return {**values, "pace": words[0], "speed": words[1]}
        if not words and values.get("speed") is not None:
            return {**values, "pace": "accelerated"}
        return values

    @model_validator(mode="after")
    def _speed_goes_with_accelerated(self) -> Self:
        if (self.pace == "accelerated") != (self.speed is not None):
            remedy: list[Words] = (
                [f"With {self.pace}, give none"]
                if self.speed
                else ["Try ", Setting("pace", "accelerated"), " 10"]
            )
            raise Invalid(
                "a speed and the accelerated pace go together. ", *remedy, ".", option="speed"
            )
        return self

    @model_validator(mode="after")
    def _ramp_goes_with_a_rate(self) -> Self:
        if self.ramp and not self.max_rate:
            rate = Setting("max_rate", "1000")
            raise Invalid("a ramp needs a rate to rise to, such as ", rate, ".", option="ramp")
        return self
