"""What to record, from when until when, and where to."""

from contextlib import suppress
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from playhead.core.errors import BadInput, Invalid
from playhead.core.options import (
    Duration,
    Location,
    Moment,
    Options,
    RetryOptions,
    Texts,
    ValueName,
)
from playhead.core.text import shortened
from playhead.core.times.durations import parse_duration
from playhead.core.times.instants import parse_instant
from playhead.targets.kafka.options import TOPIC_RULE, is_topic_name

EARLIEST, NOW = "earliest", "now"


def _topics(names: list[str]) -> list[str]:
    if not all(map(is_topic_name, names)):
        raise Invalid(TOPIC_RULE)
    return names


class _What(Options):
    output: Annotated[Location, Field(min_length=1), ValueName("DIR")] = Field(
        description="Folder to write the scenario to. Recording to it again goes on where it "
        "stopped.",
        json_schema_extra={"format": "path"},
    )
    topic: Annotated[Texts, AfterValidator(_topics)] = Field(
        [], description="Kafka topic to record. Repeatable."
    )
    since: Moment = Field(
        NOW,
        description="Where to begin: now, earliest, an ISO 8601 time, or how long ago, like 2h.",
    )
    until: Moment = Field("", description="Stop at this time: now, or an ISO 8601 time.")
    duration: Duration = Field(None, description="Stop after recording for this long, like 10m.")
    count: Annotated[int, Field(ge=0), BeforeValidator(lambda it: it or 0)] = Field(
        0, description="Stop after this many messages."
    )


class RecordOptions(RetryOptions, _What):
    """With no `until`, `duration` or `count`, it records until it is interrupted."""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if "://" in self.output:
            raise Invalid("must be a folder on this machine", option="output")
        return self

    @property
    def has_limit(self) -> bool:
        return bool(self.until or self.duration or self.count)

    def since_at(self, now: int) -> int | None:
        """In ns since 1970. None is the earliest message."""
        return None if self.since == EARLIEST else _instant(self.since or NOW, now, "since")

    def until_at(self, now: int) -> int | None:
        return _instant(self.until, now, "until") if self.until else None


def _instant(text: str, now: int, option: str) -> int:
    if text == NOW:
        return now
    if not text.isdigit():  # it could be a date, an epoch or seconds
        with suppress(ValueError):
            return now - parse_duration(text)
        with suppress(BadInput):
            return parse_instant(text, "UTC", option)
    words = f"{NOW}, {EARLIEST}" if option == "since" else NOW
    raise BadInput(
        f"{shortened(text)!r} is no time. Write {words}, a time like 2025-03-18T05:30:00Z, or how "
        "long ago, like 2h.",
        option=option,
    )
