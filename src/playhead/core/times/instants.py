"""Instants that users give in options."""

from collections.abc import Callable
from datetime import timedelta
from zoneinfo import ZoneInfo

from playhead.core.errors import BadInput
from playhead.core.text import EPOCH, shortened
from playhead.core.times.durations import parse_duration
from playhead.core.times.time_format import LATEST, SECOND, DayOrderUnknown, TimeFormat, is_clock


def parse_instant(text: str, zone: str, option: str) -> int:
    """Nanoseconds since 1970. A time without a zone is in `zone`."""
    try:
        return TimeFormat(zone=zone or "UTC").parse(text)
    except (ValueError, DayOrderUnknown):
        raise BadInput(
            f"{shortened(text)!r} is no time between 1900 and 2149. "
            "Write it like 2025-03-18T05:30:00Z.",
            option=option,
        ) from None


def parse_bound(text: str, option: str, origin: Callable[[], int], zone: str) -> int | None:
    """An end of a window. `origin` gives the first event's time, for +90s and for 05:39."""
    if not (text := text.strip()):
        return None
    if is_clock(text.removesuffix("Z")):
        first = EPOCH + timedelta(seconds=origin() // SECOND)
        day = first.astimezone(ZoneInfo("UTC" if text.endswith("Z") else zone or "UTC")).date()
        text = f"{day} {text}"
    if not text.startswith("+"):
        return parse_instant(text, zone, option)
    try:
        offset = parse_duration(text[1:])
    except ValueError as error:
        raise BadInput(f"{error}.", option=option) from None
    return min(origin() + offset, LATEST)
