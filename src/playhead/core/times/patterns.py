"""The `strptime` patterns that fit a text, for hints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

_DIGITS = {
    8: ["%Y%m%d"],
    10: ["%Y%m%d%H", "%y%m%d%H%M"],
    12: ["%Y%m%d%H%M", "%y%m%d%H%M%S"],
    14: ["%Y%m%d%H%M%S"],
    17: ["%Y%m%d%H%M%S%f"],
}
# Each is replaced once, in this order. What is left of the numbers is the day, month and year.
_PARTS = [
    (r"(?<=[\d ])(?:[+-]\d\d:?\d\d|Z|UTC|GMT)(?=\]?$| \d{4}$)(?<![-/.]\d\d-\d{4})", "%z"),
    (r"(?<!\d)\d\d?:\d\d:\d\d([.,:])\d{1,6}(?!\d)", r"%H:%M:%S\1%f"),
    (r"(?<!\d)\d\d?:\d\d:\d\d", "%H:%M:%S"),
    (r"(?<!\d)\d\d?:\d\d", "%H:%M"),
    (r"(?<=[ T_])\d\d?([-.])\d\d\1\d\d$", r"%H\1%M\1%S"),
    (r"%H(.*)[AP]M", r"%I\1%p"),
    (r"(?:mon|tues|wednes|thurs|fri|satur|sun)day", "%A"),
    (r"mon|tue|wed|thu|fri|sat|sun", "%a"),
    (r"(?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[a-z]+", "%B"),
    (r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", "%b"),
    (r"(?<!\d)\d{4}(?!\d)", "%Y"),
]


def fitting_patterns(text: str) -> dict[str, datetime]:
    """Each with what the text then means. No two mean the same."""
    meanings: dict[datetime, str] = {}
    for pattern in _candidates(text) if len(text) < 60 else ():
        with suppress(ValueError, re.error):
            moment = datetime.strptime(text, pattern)  # noqa: DTZ007
            is_whole = not text.isdigit() or moment.strftime(pattern).startswith(text)
            if is_whole and 1970 <= moment.year < 2100:
                meanings.setdefault(moment, pattern)
    return {pattern: moment for moment, pattern in meanings.items()}


def _candidates(text: str) -> Iterator[str]:
    if text.isdigit():
        yield from _DIGITS.get(len(text), ())
        return
    shape = text.replace("%", "%%")
    for part, directive in _PARTS:
        # strptime takes no name for %z, and one that stays in the pattern must not be a zone's.
        found = re.search(part, shape, re.IGNORECASE)
        if found and found[0].upper() not in ("UTC", "GMT"):
            shape = shape[: found.start()] + found.expand(directive) + shape[found.end() :]
    if re.search(r"[A-Za-z]{2}", re.sub(r"%.|UTC|GMT", " ", shape)):
        return
    has_month = "%b" in shape or "%B" in shape
    for order in ("md",) if shape.startswith("%Y") else ("dmy", "mdy", "ymd"):
        wanted = [
            it for it in order if not ((it == "m" and has_month) or (it == "y" and "%Y" in shape))
        ]
        pieces = re.split(r"\d\d?", shape)
        if len(pieces) == len(wanted) + 1:
            yield "".join(map("{}%{}".format, pieces, wanted)) + pieces[-1]
