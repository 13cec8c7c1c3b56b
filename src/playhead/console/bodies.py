"""What callers may ask for. Nothing here can hold an address, a path or a file."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from playhead.core.errors import Invalid
from playhead.core.options import (
    LoadOptions,
    Options,
    PaceOptions,
    Positive,
    ShapeOptions,
    WindowOptions,
)

MOST_SELECTED = 1000

Offset = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
_LOAD = LoadOptions.model_fields


class _Body(Options):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a model that is built late


class ReplayRequest(PaceOptions, ShapeOptions, WindowOptions, _Body):
    """The options of `playhead replay` that concern what is played, and when."""

    stream: list[str] = Field([], description=_LOAD["stream"].description)
    exclude_stream: list[str] = Field([], description=_LOAD["exclude_stream"].description)

    @model_validator(mode="before")
    @classmethod
    def _real_time_by_default(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and "pace" not in values and values.get("speed") is None:
            return {**values, "pace": "realtime"}
        return values

    @model_validator(mode="after")
    def _no_other_topic(self) -> Self:
        if "rename_stream" in self.model_fields_set:
            why = "a caller cannot choose where events go. Put it in scenario.yaml"
            raise Invalid(why, option="rename_stream")
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        described = handler.resolve_ref_schema(handler(schema))
        described["properties"]["pace"]["default"] = "realtime"
        described["properties"].pop("rename_stream", None)
        return described | {"examples": [{"pace": "accelerated", "speed": 10}]}


class TargetChoice(_Body):
    target: str = Field("", description="One of the server's targets. Default: the first.")


class PlayRequest(TargetChoice, ReplayRequest):
    paused: bool = Field(False, description="Begin paused, to step or to seek first.")
    follow_clock: bool = Field(False, description="Let the external clock drive the play.")

    @model_validator(mode="after")
    def _clock_sets_the_pace(self) -> Self:
        if self.follow_clock and (self.paused or self.pace != "realtime"):
            raise ValueError("the clock sets the pace and the pauses: leave those options out")
        return self


class RunRequest(ReplayRequest):
    session: str
    target_block: str = Field("", description="One of the saved target blocks.")
    verify: bool = Field(False, description="Read the target back when the run has sent all.")


class Selection(TargetChoice):
    ids: list[str] = Field(min_length=1, max_length=MOST_SELECTED)


class Seek(_Body):
    """Name either an offset or a message."""

    offset: Offset | None = Field(None, description="Seconds from the scenario's start.")
    message: str | None = Field(None, description="The id of the message to play next.")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.offset is None) == (self.message is None):
            raise ValueError("name either an offset or a message")
        return self


class RunSeek(_Body):
    offset: Offset = Field(description="Seconds from the start of the pass that is playing.")


class RunSpeed(_Body):
    speed: Positive


class Speed(_Body):
    speed: Positive | None = Field(description="1 is real time. Null is as fast as possible.")


class Loop(_Body):
    loop: bool


class Topics(_Body):
    exclude_stream: list[str] = Field(description="The topics that are off. All others are on.")


class Follow(_Body):
    follow_clock: bool


class SettingsChange(TargetChoice):
    """What it leaves out stays as it is."""

    offset: Offset = 0
    speed: Positive | None = 1
    loop: bool = False
    exclude_stream: list[str] = []  # noqa: RUF012 - pydantic copies defaults
    start: Offset | None = None
    end: Offset | None = None
    where: list[str] = []  # noqa: RUF012
    prime: bool = False
    reading: dict[str, str] = {}  # noqa: RUF012
