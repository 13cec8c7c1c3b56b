"""Durations as people type them: 90s, 1h30m, 250ms, PT1H."""

import re
from decimal import Decimal

from playhead.core.text import shortened

_SECONDS = {
    unit: Decimal(seconds)
    for units, seconds in {
        "ms": "0.001",
        "s sec secs second seconds": "1",
        "m min mins minute minutes": "60",
        "h hr hrs hour hours": "3600",
        "d day days": "86400",
        "w week weeks": "604800",
    }.items()
    for unit in units.split()
}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,18})?|\.[0-9]{1,18}"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_ISO = re.compile(r"p([0-9.]+[wd])?(?:t((?:[0-9.]+[hms])+))?")
_LONGEST_SECONDS = 100 * 366 * 86400


def parse_duration(text: str) -> int:
    """A duration in nanoseconds. A bare number is seconds."""
    spelled = text.strip().lower()
    if re.fullmatch(_NUMBER, spelled):
        spelled += "s"
    elif iso := _ISO.fullmatch(spelled):
        spelled = "".join(iso.groups(""))
    parts = _PART.findall(spelled)
    if not parts or _PART.sub("", spelled) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"{shortened(text)!r} is no duration: write it like 90s, 5m or 1h30m")
    seconds = sum(Decimal(amount) * _SECONDS[unit] for amount, unit in parts)
    if seconds > _LONGEST_SECONDS:
        raise ValueError(f"{shortened(text)!r} is longer than the limit of 100 years")
    return int(seconds * 10**9)
