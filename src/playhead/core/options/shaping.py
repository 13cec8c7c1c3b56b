"""The options that change which events are sent, and what they hold."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic.json_schema import SkipJsonSchema

from playhead.core.errors import Invalid
from playhead.core.options.base import Options, Texts
from playhead.core.options.conditions import conditions_of, parse_condition
from playhead.core.stream import CONTROL_FIELDS
from playhead.core.text import shortened
from playhead.core.times.durations import parse_duration

MOST_COPIES = 100_000
_LONGEST_DELAY = 366 * 86400 * 10**9


def parse_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise Invalid(f"{shortened(text)!r} is not written as name=value")
    return name.strip(), value


def parse_share(text: str) -> float:
    """A percentage as a share of 1."""
    if not (found := re.fullmatch(r"\s*(\d{1,9}(?:\.\d{1,9})?|\.\d{1,9})\s*%\s*", text)):
        raise Invalid(f"{shortened(text)!r} is no share: write it like 5% or 0.1%")
    if float(found[1]) > 100:
        raise Invalid(f"{text.strip()} is more than all events: give at most 100%")
    return float(found[1]) / 100


def parse_late(text: str) -> tuple[float, int]:
    """The share of events that are late, and the longest delay in nanoseconds."""
    share, colon, delay = text.partition(":")
    if not colon:
        raise Invalid(f"{shortened(text)!r} needs a share and a longest delay, like 5%:2m")
    if not 0 < (longest := parse_duration(delay)) <= _LONGEST_DELAY:
        raise Invalid(f"the delay {delay.strip()!r} must be more than nothing, and at most a year")
    return parse_share(share), longest


def _field(path: str) -> None:
    if not path.strip():
        raise Invalid("a field needs a name")
    if path in CONTROL_FIELDS:
        raise Invalid(f"{path} is one of Playhead's own fields, which cannot be changed")


def _new_name(text: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,248}", name := parse_pair(text)[1].strip()):
        raise Invalid(f"{shortened(name)!r} cannot name a topic: use letters, digits, ., _ and -")


def _pairs(given: Mapping[str, object]) -> list[str]:
    if any(isinstance(value, dict | list) for value in given.values()):
        raise Invalid("""write an object or a list as JSON in quotes, like tags: '["a", "b"]'""")
    return [f"{name}={value}" for name, value in given.items()]


def _or_mapping(spell: Callable[[Mapping[str, object]], list[str]]) -> BeforeValidator:
    """scenario.yaml may have a mapping in place of a list of texts."""
    return BeforeValidator(lambda it: spell(it) if isinstance(it, Mapping) else it)


def _checked_by(check: Callable[[str], object]) -> AfterValidator:
    def checked(given: Any) -> Any:
        for text in given if isinstance(given, list) else filter(None, [given]):
            check(text)
        return given

    return AfterValidator(checked)


_Fields = Annotated[Texts, _checked_by(_field)]
_Pairs = Annotated[Texts, _or_mapping(_pairs)]


class FieldShape(Options):
    """The options that name fields. scenario.yaml may state them for each stream."""

    where: Annotated[Texts, _or_mapping(conditions_of), _checked_by(parse_condition)] = Field(
        [],
        description="Keep only the events for which this holds, like sog_kn>10 or "
        "status=underway,moored. Repeatable: all must hold.",
    )
    mask: _Fields = Field(
        [],
        description="Replace this field's values by pseudonyms, which a secret mask key decides. "
        "Repeatable.",
    )
    set: Annotated[_Pairs, _checked_by(lambda text: _field(parse_pair(text)[0]))] = Field(
        [],
        description="Give every event this field and value, like env=staging. A value that is "
        "JSON is taken as JSON. Repeatable.",
    )
    drop: _Fields = Field([], description="Take this field out. Repeatable.")
    vary: _Fields = Field(
        [], description="Field that has another value in each copy. Default: the key. Repeatable."
    )

    @property
    def changes_fields(self) -> bool:
        return bool(self.mask or self.set or self.drop)


class ReplayShape(Options):
    """The options that hold for a whole replay. scenario.yaml may state them at its top."""

    rename_stream: Annotated[_Pairs, _checked_by(_new_name)] = Field(
        [], description="Send a stream under another name, like ais=ais-test. Repeatable."
    )
    late: Annotated[str, _checked_by(parse_late)] = Field(
        "", description="Send a share of the events late, by up to some scenario time, like 5%:2m."
    )
    duplicate: Annotated[str, _checked_by(parse_share)] = Field(
        "", description="Send a share of the events twice under one id, like 1%."
    )
    seed: Annotated[int, Field(ge=0, lt=2**63)] = Field(
        0, description="Decides which events are late or sent twice."
    )
    prime: bool = Field(
        False, description="Before the window's first event, send each key's last earlier one."
    )
    copies: Annotated[int, Field(ge=1, le=MOST_COPIES)] = Field(
        1, description="Send this many events for each one, each as if from another device."
    )


class ShapeOptions(ReplayShape, FieldShape):
    """How a replay is shaped."""


class MaskKey(Options):
    """It is no flag and no field of a form, and is never dumped. Default: PLAYHEAD_MASK_KEY."""

    mask_key: SkipJsonSchema[SecretStr | None] = Field(None, exclude=True, repr=False)


class StreamShape(MaskKey, FieldShape):
    """How one stream is shaped."""

    retime_fields: Texts = []  # noqa: RUF012 - pydantic copies defaults


def field_shape(top: FieldShape, stream: FieldShape, options: Options) -> dict[str, object]:
    """What scenario.yaml's top, its entry for a stream and the options say together.

    They add up, so that none takes a mask away. Only a stream's filter replaces the top's.
    """
    layers = [top.model_copy(update={"where": []}) if stream.where else top, stream, options]
    return {
        name: [text for layer in layers for text in getattr(layer, name, [])]
        for name in FieldShape.model_fields
    } | {"mask_key": getattr(options, "mask_key", None)}
