"""Every option of a race's replay, declared once."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from playhead.core.options import Location, Options, Positive
from playhead.core.text import shortened

_LAPS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def lap_range(text: str) -> range:
    if (found := _LAPS.fullmatch(text.strip())) and (
        laps := range(int(found[1]), int(found[2] or found[1]) + 1)
    ):
        return laps
    raise ValueError(f"{shortened(text)!r} is neither a lap, like 5, nor a range, like 5-8")


def _laps(text: str) -> str:
    lap_range(text)
    return text


class LapsOptions(Options):
    """Which laps of which race are played, and how fast."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    parquet_path: Location = Field(
        "",
        description="Path or URL of a laps table, as FastF1 makes it, with a race_id column. "
        "Default: the bundled synthetic races.",
    )
    race_id: str = Field(
        "", description="The race, such as 2024_1. Needed if the file holds several."
    )
    driver: list[str] = Field(
        [], description="Play only this driver, by number or by code. Repeatable."
    )
    lap: list[Annotated[str, AfterValidator(_laps)]] = Field(
        [], description="Play only this lap, or a range such as 5-8. Repeatable."
    )
    speed: Positive = Field(10.0, description="How many times faster than real time to play.")
    timing: Literal["even", "recorded"] = Field(
        "even",
        description="even plays a lap number every 90 s of race time; "
        "recorded plays each lap at the time it ended.",
    )
