"""The options of a backfill."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from playhead.core.options import (
    LoadOptions,
    Moment,
    Options,
    PaceOptions,
    RetryOptions,
    ShapeOptions,
    Zone,
)
from playhead.core.times.durations import parse_duration

_MINUTE = 60 * 10**9
DAY = 1440 * _MINUTE


def _slice_length(text: str) -> str:
    length = parse_duration(text)
    if not _MINUTE <= length <= 366 * DAY or (length > DAY and length % DAY):
        raise ValueError("must be from 1m to 24h, or whole days up to 366d")
    return text


class SliceOptions(Options):
    start: Moment = Field("", description="First event time to send. Default: the first there is.")
    end: Moment = Field(
        "",
        description="Event time to stop before. "
        "Default: the end of the last whole slice before the run's scheduled time.",
    )
    dry_run: bool = Field(
        False, description="Send nothing. List each slice as delivered, changed, missing or empty."
    )
    verify: bool = Field(
        False, description="Count a slice as delivered only once it was read back from the target."
    )
    force: bool = Field(False, description="Send the range again, whatever the target has.")
    slice_length: Annotated[str, AfterValidator(_slice_length)] = Field(
        "1d", description="Event time in one slice, such as 6h or 7d."
    )
    slice_timezone: Zone = Field("UTC", description="Zone at whose midnight slices begin.")
    parallel: int = Field(
        1, ge=1, le=64, description="Slices to send at once. Above 1, they arrive in any order."
    )
    max_rate: float | None = PaceOptions.model_fields["max_rate"]  # type: ignore[assignment]


class BackfillOptions(RetryOptions, ShapeOptions, SliceOptions, LoadOptions):
    """Everything about a backfill but its target."""

    @field_validator("prime")
    @classmethod
    def _primes_nothing(cls, prime: bool) -> bool:
        if prime:
            raise ValueError("a backfill sends each event once, so it has nothing to prime")
        return prime
