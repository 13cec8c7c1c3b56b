"""Clocks and elapsed times as text: their seconds and decimals, read and moved."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

_BILLION = 10**9
ELAPSED = re.compile(r"(?:(\d{1,5})( days?,? |\.))?(\d\d?):([0-5]\d):([0-5]\d)(\.\d+|)", re.ASCII)


def elapsed_of(found: re.Match[str]) -> int:
    days, _, hours, minutes, seconds, decimals = found.groups("0")
    whole = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + int(seconds)
    return whole * _BILLION + billionths_of(decimals)


def moved_elapsed(found: re.Match[str], by: int, exact: bool) -> str:
    seconds, fraction = divmod(elapsed_of(found) + by, _BILLION)
    days, seconds = divmod(seconds, 86400)
    lead = f"{days}{found[2] or ' days '}" if days or found[1] else ""
    clock = f"{seconds // 3600:0{len(found[3])}}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return lead + clock + decimals_like(fraction, found[6], exact)


@lru_cache(1024)
def moved_clock(text: str, seconds: int) -> str:
    return (datetime.fromisoformat(text) + timedelta(0, seconds)).isoformat(text[10])


@lru_cache(1024)
def moved_decimals(decimals: str, by: int, exact: bool) -> tuple[int, str]:
    """The whole seconds to move by, and the new decimals."""
    seconds, fraction = divmod(billionths_of(decimals) + by, _BILLION)
    return seconds, decimals_like(fraction, decimals, exact)


def billionths_of(decimals: str) -> int:
    return int(decimals[1:10].ljust(9, "0"))


def decimals_like(billionths: int, like: str, exact: bool) -> str:
    digits = f"{billionths:09}"
    width = max(len(like) - 1, len(digits.rstrip("0")) if exact else 0)
    return (like[:1] or ".") + digits.ljust(width, "0")[:width] if width else ""
