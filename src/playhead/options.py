"""Every option of a replay, declared once. The CLI, the flow's form and REST are built on these."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from playhead.errors import BadInput
from playhead.secrets import redact, refuse_shared_keys
from playhead.text import flag, shortened
from playhead.times.durations import parse_duration
from playhead.times.spelling import EPOCH_UNITS


def _seconds(value: object) -> object:
    if isinstance(value, str):
        return parse_duration(value) / 1e9 if value.strip() else None
    return value


def _zone(name: str) -> str:
    if name.upper() in ("", "UTC", "Z"):
        return name and "UTC"
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        raise ValueError(f"{shortened(name)!r} is no zone: name one like Europe/Helsinki") from None


def _time_format(pattern: str) -> str:
    if not pattern or pattern in EPOCH_UNITS:
        return pattern
    try:
        sample = datetime(2025, 11, 24, tzinfo=ZoneInfo("UTC"))
        if "%" in pattern and datetime.strptime(sample.strftime(pattern), pattern):  # noqa: DTZ007
            return pattern
    except (ValueError, re.error):
        pass
    raise ValueError(
        f"{shortened(pattern)!r} is neither a strptime pattern, like '%d.%m.%Y %H:%M', "
        f"nor one of {', '.join(EPOCH_UNITS)}"
    )


def _location(value: str) -> str:
    if "://" in value and redact(value) != value:
        raise ValueError(
            "a URL with a query or a password would be stored in logs and flow parameters. "
            "Give the plain URL: Azure storage is opened with the Entra identity"
        )
    return value


def _as_text(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)


Positive = Annotated[float, Field(gt=0, le=1e12, allow_inf_nan=False)]
Duration = Annotated[
    Positive | None,
    BeforeValidator(_seconds),
    PlainSerializer(
        lambda seconds: f"{seconds:.9f}".rstrip("0").rstrip(".") + "s" if seconds else ""
    ),
    WithJsonSchema({"type": "string"}),
]
Zone = Annotated[str, AfterValidator(_zone)]
Moment = Annotated[str, BeforeValidator(_as_text)]
Location = Annotated[str, BeforeValidator(_as_text), AfterValidator(_location)]


class Options(BaseModel):
    """A group of options. Unknown ones and shared keys are refused, and no input is echoed."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _no_shared_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            refuse_shared_keys(values.values())
        return values


class ReadingOptions(Options):
    """How records are read. scenario.yaml takes the same keys, and flags override it."""

    time_field: str = Field(
        "",
        description="Field that holds the event time, as a dotted path. "
        "Default: the first present of timestamp, processingTimestamp, ts_epoch_ms.",
    )
    time_format: Annotated[str, AfterValidator(_time_format)] = Field(
        "", description="A strptime pattern, or epoch_s, epoch_ms, epoch_us or epoch_ns."
    )
    timezone: Zone = Field(
        "", description="Zone of times that carry none, such as Europe/Helsinki. Default: UTC."
    )
    time_origin: Moment = Field(
        "", description="ISO 8601 time that durations and plain numbers count from."
    )
    key: str = Field(
        "",
        description="Field whose events must stay in order, such as mmsi. "
        "Without it each stream stays in order.",
    )
    decimal_mark: Literal["auto", "point", "comma"] = Field(
        "auto", description="Decimal mark of numbers in CSV files."
    )


class IdentityOptions(Options):
    client_id: str = Field("", description="Client id of a user-assigned managed identity.")


class FolderOptions(Options):
    scenarios_dir: Location = Field(
        "",
        description="Folder or URL that holds scenarios. "
        "Default: ./scenarios, else the bundled ones.",
    )


class _ScenarioChoice(Options):
    scenario: Annotated[Location, Field(min_length=1)] = Field(
        description="A scenario's id, or the path or URL of a folder or of one data file."
    )
    stream: list[str] = Field([], description="Play only this stream. Repeatable.")
    exclude_stream: list[str] = Field([], description="Leave this stream out. Repeatable.")


class LoadOptions(ReadingOptions, FolderOptions, _ScenarioChoice):
    """What the load stage takes."""

    on_bad_record: Literal["fail", "skip"] = Field(
        "fail",
        description="fail stops before anything is sent; skip counts bad records and keeps them "
        "in the rejects file.",
    )
    rejects: str = Field(
        "", description="File for skipped records. Default: <scenario>.rejects.ndjson."
    )


class WindowOptions(Options):
    """What the window stage takes."""

    start: Moment = Field(
        "",
        description="First event time to play: ISO 8601, or an offset from the first event "
        "such as +90s.",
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
            remedy = f"With {self.pace}, give none" if self.speed else "Try --pace accelerated 10"
            raise ValueError(f"--speed: a speed and the accelerated pace go together. {remedy}.")
        return self


class RetryOptions(Options):
    retry_budget: Duration = Field(
        900.0,
        description="How long a target may keep failing before the replay gives up. "
        "Time spent throttled does not count.",
    )


class SharedCheckpoint(Options):
    """For flow runs, whose checkpoints are in Prefect."""

    checkpoint: str = Field(
        "",
        pattern=r"^[a-z0-9-]{0,100}$",
        description="Runs that give the same name here never send at once, and each goes on where "
        "the last stopped. Lower-case letters, digits and dashes.",
    )


class ReplayOptions(RetryOptions, PaceOptions, WindowOptions, LoadOptions):
    """Everything about a replay but its target."""


Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, object]) -> Model:
    """Build a model from those values that it declares. Errors name the flag."""
    try:
        return model.model_validate({k: v for k, v in values.items() if k in model.model_fields})
    except ValidationError as error:
        problems = [
            (f"{flag(str(where[0]))}: " if where else "") + why for where, why in problems_in(error)
        ]
        raise BadInput("\n".join(problems)) from None


def problems_in(error: ValidationError) -> list[tuple[tuple[int | str, ...], str]]:
    """Each place and cause in a validation error, in plain words."""
    return [
        (
            problem["loc"],
            "this is required"
            if problem["type"] == "missing"
            else problem["msg"].removeprefix("Value error, ").replace("Input should", "must"),
        )
        for problem in error.errors()
    ]
