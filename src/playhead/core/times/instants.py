"""Instants that users give in options."""

from playhead.core.errors import BadInput
from playhead.core.text import shortened
from playhead.core.times.time_format import DayOrderUnknown, TimeFormat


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
