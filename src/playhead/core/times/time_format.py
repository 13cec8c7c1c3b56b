"""One time at a time: what a text means, and how a moved time is spelled the same way."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import ROUND_FLOOR, Decimal, localcontext
from functools import cache, lru_cache
from itertools import islice
from zoneinfo import ZoneInfo

from playhead.core.errors import Invalid, Setting
from playhead.core.text import EPOCH, shortened
from playhead.core.times.clocks import (
    ELAPSED,
    billionths_of,
    decimals_like,
    elapsed_of,
    moved_clock,
    moved_decimals,
    moved_elapsed,
)

SECOND = 10**9
EPOCH_UNITS = {"epoch_s": SECOND, "epoch_ms": 10**6, "epoch_us": 10**3, "epoch_ns": 1}
UNITS = {**EPOCH_UNITS, "dotnet_ticks": 100}
DAY_ORDERS = {"day_first": True, "month_first": False}
YEAR_ONE = -62_135_596_800 * SECOND  # from which .NET counts its ticks
TICKS_2000_TO_2100 = range(630_822_816 * 10**9, 662_695_776 * 10**9)
# 1980 to 2100. Narrow enough that a number fits one unit at most, and a counter fits none.
PLAUSIBLE_NUMBERS = [
    (unit, 315_532_800 * SECOND // unit, 4_102_444_800 * SECOND // unit)
    for unit in EPOCH_UNITS.values()
]
# 1900 to 2150, so that the distance between any two times fits in 64 bits.
EARLIEST, LATEST = -2_208_988_800 * SECOND, 5_680_281_600 * SECOND

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NUMBER = re.compile(r"[+-]?\d{1,30}(?:[.,]\d{0,30})?(?:[eE][+-]?\d{1,2})?", re.ASCII)
_PLAIN_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):\d\d:[0-5]\d)(\.\d+|)(Z|[+-]\d\d:?\d\d|)", re.ASCII
)
_DOTNET = re.compile(r"/Date\((-?\d{1,15})(?:[+-]\d{4})?\)/", re.ASCII)
_CLOCK_ONLY = re.compile(r"\d\d?([:.])\d\d(?:\1\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?", re.IGNORECASE)
_SAYS_UTC = re.compile(r"\b(?:UTC|GMT)\b(?![+-])")
# Browsers and Java put a narrow space before AM and PM.
_SPACES = str.maketrans("\u202f\u00a0", "  ")
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
_CLOCK = (
    r"(?:(?:T|_|,? +)(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)"
    r"(?:[:.]?(?P<second>\d\d)(?P<fraction>(?:[.,]\d{1,18})?))?)?(?: ?(?P<half>[AP]M))?"
    r"(?: ?(?P<zone>(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|Z|UTC|GMT))?)?"
)
_DAYS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<left>\d\d?)[-/.](?P<right>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<day>\d\d?)\.?[- /](?P<name>[a-z]{3,9})\.?[- /](?P<year>\d{4})",
    r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
)


@cache
def _dates() -> list[re.Pattern[str]]:
    """Compiled only when they are needed, which for ISO 8601 they are not."""
    return [re.compile(_WEEKDAY + day + _CLOCK, re.IGNORECASE | re.ASCII) for day in _DAYS]


class Undecided(Exception):
    """Only the whole stream can tell what a time means."""


class DayOrderUnknown(Undecided):
    """A date has the year last, so either of its other parts may be the day."""


class RepeatedHour(Exception):
    """A local time is one that clocks showed twice, and only its file's order can tell which."""


def is_clock(text: str) -> bool:
    """Whether it is a time of day with no date."""
    return bool(_CLOCK_ONLY.fullmatch(text.translate(_SPACES))) and not _NUMBER.fullmatch(text)


def day_and_month(text: str) -> tuple[int, int] | None:
    """The two leading numbers of a date that has the year last."""
    found = _dates()[2].fullmatch(text.strip().translate(_SPACES))
    return (int(found["left"]), int(found["right"])) if found else None


def nanoseconds_of(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1) * 1000


@dataclass(frozen=True)
class TimeFormat:
    """How one stream writes its times."""

    format: str = ""
    zone: str = "UTC"
    origin: int | None = None
    day_first: bool | None = None
    is_epoch: bool = False  # numbers are known to be neither the digits of a date nor ticks
    fold: int = 0  # 1 takes a local time that occurs twice as the later one

    @property
    def is_pattern(self) -> bool:
        return bool(self.format) and self.format not in UNITS

    @property
    def zero(self) -> int:
        """The time that the number 0 stands for."""
        if self.origin is not None:
            return self.origin
        return YEAR_ONE if self.format == "dotnet_ticks" else 0

    def parse(self, text: str) -> int:
        """Nanoseconds since 1970, or `Invalid` to say why not."""
        text = text.strip()
        if self.is_pattern:
            time = nanoseconds_of(self._by_pattern(text))
        elif _NUMBER.fullmatch(text):
            number = Decimal(text.replace(",", "."))
            time = math.floor(number * self._unit(number)) + self.zero
        elif self.format:
            raise Invalid(f"{shortened(text)!r} is no number, which {self.format} needs")
        elif dotnet := _DOTNET.fullmatch(text):
            time = int(dotnet[1]) * 10**6
        elif self.origin is not None and (elapsed := ELAPSED.fullmatch(text)):
            time = self.origin + elapsed_of(elapsed)
        else:
            time = self._instant(self._match(text))
        if not EARLIEST <= time < LATEST:
            raise Invalid(f"{shortened(text)!r} lies outside the years 1900 to 2149")
        return time

    def moved_parts(
        self, texts: Sequence[str], by: int, *, exact: bool = False, at: int | None = None
    ) -> list[str]:
        """`moved`, for a time that is several fields joined by a space."""
        texts = [text.strip() for text in texts]
        words = iter(self.moved(" ".join(texts), by, exact=exact, at=at).split(" "))
        leading = [" ".join(islice(words, text.count(" ") + 1)) for text in texts[:-1]]
        return [*leading, " ".join(words)]

    def moved(self, text: str, by: int, *, exact: bool = False, at: int | None = None) -> str:
        """The time `by` nanoseconds later, spelled alike. `exact` may add decimals.

        `at` is the event's own time, which tells the two readings of a repeated hour apart.
        """
        text = text.strip()
        if (
            at is not None
            and self.zone != "UTC"
            and (later := replace(self, fold=1)).parse(text) == at
        ):
            return later.moved(text, by, exact=exact)
        if self.is_pattern:
            moment = self._by_pattern(text)
            shifted = moment.astimezone(UTC) + timedelta(microseconds=by // 1000)
            return shifted.astimezone(moment.tzinfo).strftime(self.format)
        if _NUMBER.fullmatch(text):
            return self._moved_number(text, by, exact)
        if dotnet := _DOTNET.fullmatch(text):
            return text.replace(dotnet[1], str(int(dotnet[1]) + by // 10**6), 1)
        if self.origin is not None and (elapsed := ELAPSED.fullmatch(text)):
            return moved_elapsed(elapsed, by, exact)
        if (iso := _PLAIN_ISO.fullmatch(text)) and (iso[3] or self.zone == "UTC"):
            # The usual spelling, with an offset that never changes: ten times as fast this way.
            clock, decimals, zone = iso.groups()
            seconds, decimals = moved_decimals(decimals, by, exact)
            return moved_clock(clock, seconds) + decimals + zone
        found = self._match(text)
        parts = self._parts(found, self._instant(found) + by, exact)
        for name in sorted(parts, key=found.start, reverse=True):
            text = text[: found.start(name)] + parts[name] + text[found.end(name) :]
        return text

    def _by_pattern(self, text: str) -> datetime:
        lacking, lent = _lacking(self.format), ""
        if lacking:
            if self.origin is None:
                raise _undated(text)
            origin = EPOCH + timedelta(microseconds=self.origin // 1000)
            lent = origin.astimezone(ZoneInfo(self.zone)).strftime(lacking)
        try:
            moment = datetime.strptime(lent + text, lacking + self.format)  # noqa: DTZ007
        except ValueError:
            raise Invalid(f"{shortened(text)!r} does not fit {self.format!r}") from None
        if moment.tzinfo:
            return moment
        # strptime takes a zone's name, and then forgets it.
        zone = UTC if _SAYS_UTC.search(text) else ZoneInfo(self.zone)
        return moment.replace(tzinfo=zone, fold=self.fold)

    def _unit(self, number: Decimal | int) -> int:
        if self.format or self.origin is not None:
            return UNITS[self.format or "epoch_s"]
        for unit, low, high in PLAUSIBLE_NUMBERS:
            if low <= number < high:
                return unit
        raise Invalid(
            f"{number} is no plausible time (1980 to 2099) in s, ms, µs or ns. Name another field "
            "with ",
            Setting("time_field"),
            ", the unit or pattern with ",
            Setting("time_format"),
            ", or what it counts from with ",
            Setting("time_origin"),
        )

    def _moved_number(self, text: str, by: int, exact: bool) -> str:
        if text.isdigit():
            whole = int(text)
            return str(whole + by // self._unit(whole))
        number = Decimal(text.replace(",", "."))
        with localcontext(prec=200):
            later = number + Decimal(by) / self._unit(number)
            return f"{later if exact else later.quantize(number, ROUND_FLOOR):f}"

    def _match(self, text: str) -> re.Match[str]:
        spaced = text if text.isascii() else text.translate(_SPACES)
        for pattern in _dates():
            if found := pattern.fullmatch(spaced):
                return found
        if is_clock(text) or ELAPSED.fullmatch(text):
            raise _undated(text)
        if text.startswith(('{"', '["', "[{")):
            raise Invalid(f"{shortened(text)!r} is an object or a list, not a time")
        raise Invalid(
            f"{shortened(text)!r} is not a time that can be read without doubt. Give its pattern "
            "with ",
            Setting("time_format"),
        )

    def _day_groups(self, found: re.Match[str]) -> tuple[str, str]:
        if "left" not in found.re.groupindex:
            return "day", "month" if "month" in found.re.groupindex else "name"
        if self.day_first is None:
            raise DayOrderUnknown
        return ("left", "right") if self.day_first else ("right", "left")

    def _zone_of(self, found: re.Match[str]) -> tzinfo:
        if not found["zone"]:
            return ZoneInfo(self.zone)
        offset = found["zone"].upper().lstrip("UTCGMZ").replace(":", "")
        if not offset:
            return UTC
        hours, minutes = (offset[1:-2], offset[-2:]) if len(offset) > 3 else (offset[1:], "0")
        size = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-size if offset[0] == "-" else size)

    def _instant(self, found: re.Match[str]) -> int:
        day, month = self._day_groups(found)
        hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
        if found["half"] and hour <= 12:
            hour = hour % 12 + (12 if found["half"].upper() == "PM" else 0)
        try:
            if minute > 59 or second > 60 or (hour, minute, second) > (24, 0, 0):
                raise ValueError
            start = date(int(found["year"]), _month_number(found[month]), int(found[day]))
            midnight = datetime(start.year, start.month, start.day, tzinfo=self._zone_of(found))
            moment = midnight + timedelta(hours=hour, minutes=minute, seconds=second)
        except (ValueError, OverflowError):
            raise Invalid(f"{found[0]!r} is no real date and time") from None
        return nanoseconds_of(moment.replace(fold=self.fold)) + billionths_of(
            found["fraction"] or ""
        )

    def _parts(self, found: re.Match[str], time: int, exact: bool) -> dict[str, str]:
        """New text for each group of the match."""
        seconds, fraction = divmod(time, SECOND)
        moment = (EPOCH + timedelta(seconds=seconds)).astimezone(self._zone_of(found))
        day, month = self._day_groups(found)
        numbers = {
            "year": moment.year,
            month: moment.month,
            day: moment.day,
            "hour": (moment.hour % 12 or 12) if found["half"] else moment.hour,
            "minute": moment.minute,
            "second": moment.second,
        }
        parts = {
            name: str(number).zfill(len(found[name]))
            for name, number in numbers.items()
            if found[name]
        }
        for name, word in (
            (month, _MONTHS[moment.month - 1]),
            ("weekday", _WEEKDAYS[moment.weekday()]),
            ("half", "PM" if moment.hour >= 12 else "AM"),
        ):
            if found[name] and found[name].isalpha():
                parts[name] = word if len(found[name]) > 3 else word[:3]
        if found["fraction"] is not None:
            parts["fraction"] = decimals_like(fraction, found["fraction"], exact)
        return parts


def _undated(text: str) -> Invalid:
    return Invalid(
        f"{shortened(text)!r} has no whole date. Say when it counts from with ",
        Setting("time_origin"),
    )


@lru_cache
def _lacking(pattern: str) -> str:
    """A pattern for the leading parts of a date that this one does not have."""
    directives = set(re.findall(r"%(.)", pattern))
    if directives & set("YyGcx"):
        return ""
    return "%Y " if directives & set("mbBj") else "%Y-%m " if "d" in directives else "%Y-%m-%d "


def _month_number(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [month.lower().startswith(text.lower()) for month in _MONTHS].index(True) + 1
