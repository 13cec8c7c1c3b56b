"""What all groups of options share: the types of their values, and how they are checked."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, NamedTuple, TypeVar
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
from pydantic_core import ErrorDetails

from playhead.core.errors import BadInput, Invalid, Setting, Words
from playhead.core.secrets import redact, refuse_shared_keys
from playhead.core.text import shortened
from playhead.core.times.durations import parse_duration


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
Texts = Annotated[list[str], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)]


class ValueName(NamedTuple):
    """What help calls an option's value, where another command has an option of the same name."""

    name: str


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


Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, object]) -> Model:
    """Build a model from those values that it declares. Errors name the option."""
    try:
        return model.model_validate({k: v for k, v in values.items() if k in model.model_fields})
    except ValidationError as error:
        words: list[Words] = []
        for where, why in problems_in(error):
            words += ("\n", Setting(str(where[0])), ": ", *why) if where else ("\n", *why)
        raise BadInput(*words[1:]) from None


def problems_in(error: ValidationError) -> list[tuple[tuple[int | str, ...], tuple[Words, ...]]]:
    """Each place and cause in a validation error, in plain words."""
    return [(problem["loc"], _cause(problem)) for problem in error.errors()]


def _cause(problem: ErrorDetails) -> tuple[Words, ...]:
    if isinstance(invalid := problem.get("ctx", {}).get("error"), Invalid):
        return invalid.message
    if problem["type"] == "missing":
        return ("this is required",)
    return (problem["msg"].removeprefix("Value error, ").replace("Input should", "must"),)
