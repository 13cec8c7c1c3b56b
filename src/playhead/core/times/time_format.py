"""One time at a time: what a text means, and how a moved time is spelled the same way."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import ROUND_FLOOR, Decimal, localcontext
from functools import lru_cache
from zoneinfo import ZoneInfo

from playhead.core.text import EPOCH, shortened

SECOND = 10**9
EPOCH_UNITS = {"epoch_s": SECOND, "epoch_ms": 10**6, "epoch_us": 10**3, "epoch_ns": 1}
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
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
_CLOCK = (
    r"(?:(?:T|_|,? +)(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)"
    r"(?:[:.]?(?P<second>\d\d)(?P<fraction>(?:[.,]\d{1,18})?))?)?(?: ?(?P<half>[AP]M))?"
    r"(?: ?(?P<zone>(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|Z|UTC|GMT))?)?"
)
_DATES = [
    re.compile(_WEEKDAY + day + _CLOCK, re.IGNORECASE | re.ASCII)
    for day in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<left>\d\d?)[-/.](?P<right>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<day>\d\d?)\.?[- /](?P<name>[a-z]{3,9})\.?[- /](?P<year>\d{4})",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]


class DayOrderUnknown(Exception):
    """A date has the year last, and only the whole stream can tell which part is the day."""


def day_and_month(text: str) -> tuple[int, int] | None:
    """The two leading numbers of a date that has the year last."""
    found = _DATES[2].fullmatch(text.strip())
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

    def parse(self, text: str) -> int:
        """Nanoseconds since 1970, or a ValueError that says why not."""
        text = text.strip()
        if self.format and self.format not in EPOCH_UNITS:
            time = nanoseconds_of(self._by_pattern(text))
        elif _NUMBER.fullmatch(text):
            number = Decimal(text.replace(",", "."))
            time = math.floor(number * self._unit(number)) + (self.origin or 0)
        elif self.format:
            raise ValueError(f"{shortened(text)!r} is no number, which {self.format} needs")
        else:
            time = self._instant(self._match(text))
        if not EARLIEST <= time < LATEST:
            raise ValueError(f"{shortened(text)!r} lies outside the years 1900 to 2149")
        return time

    def moved(self, text: str, by: int, *, exact: bool = False) -> str:
        """The time `by` nanoseconds later, spelled alike. `exact` may add decimals."""
        text = text.strip()
        if self.format and self.format not in EPOCH_UNITS:
            moment = self._by_pattern(text)
            later = moment.astimezone(UTC) + timedelta(microseconds=by // 1000)
            return later.astimezone(moment.tzinfo).strftime(self.format)
        if _NUMBER.fullmatch(text):
            return self._moved_number(text, by, exact)
        if (iso := _PLAIN_ISO.fullmatch(text)) and (iso[3] or self.zone == "UTC"):
            # The usual spelling, with an offset that never changes: ten times as fast this way.
            clock, decimals, zone = iso.groups()
            seconds, decimals = _moved_decimals(decimals, by, exact)
            return _moved_clock(clock, seconds) + decimals + zone
        found = self._match(text)
        parts = self._parts(found, self._instant(found) + by, exact)
        for name in sorted(parts, key=found.start, reverse=True):
            text = text[: found.start(name)] + parts[name] + text[found.end(name) :]
        return text

    def _by_pattern(self, text: str) -> datetime:
        try:
            moment = datetime.strptime(text, self.format)  # noqa: DTZ007
        except ValueError:
            raise ValueError(f"{shortened(text)!r} does not fit {self.format!r}") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.zone))

    def _unit(self, number: Decimal | int) -> int:
        if self.format or self.origin is not None:
            return EPOCH_UNITS[self.format or "epoch_s"]
        for unit, low, high in PLAUSIBLE_NUMBERS:
            if low <= number < high:
                return unit
        raise ValueError(
            f"{number} is no plausible time (1980 to 2099) in s, ms, µs or ns. Name another field "
            "with --time-field, the unit or pattern with --time-format, or what it counts from "
            "with --time-origin"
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
        for pattern in _DATES:
            if found := pattern.fullmatch(text):
                return found
        raise ValueError(
            f"{shortened(text)!r} is not a time that can be read without doubt. "
            "Give its pattern with --time-format, such as '%d/%m/%y %H:%M'"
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
            raise ValueError(f"{found[0]!r} is no real date and time") from None
        return nanoseconds_of(moment) + _billionths(found["fraction"] or "")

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
            parts["fraction"] = _decimals(fraction, found["fraction"], exact)
        return parts


@lru_cache(1024)
def _moved_clock(text: str, seconds: int) -> str:
    return (datetime.fromisoformat(text) + timedelta(0, seconds)).isoformat(text[10])


@lru_cache(1024)
def _moved_decimals(decimals: str, by: int, exact: bool) -> tuple[int, str]:
    """The whole seconds to move by, and the new decimals."""
    seconds, fraction = divmod(_billionths(decimals) + by, SECOND)
    return seconds, _decimals(fraction, decimals, exact)


def _billionths(decimals: str) -> int:
    return int(decimals[1:10].ljust(9, "0"))


def _decimals(billionths: int, like: str, exact: bool) -> str:
    digits = f"{billionths:09}"
    width = max(len(like) - 1, len(digits.rstrip("0")) if exact else 0)
    return (like[:1] or ".") + digits.ljust(width, "0")[:width] if width else ""


def _month_number(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [month.lower().startswith(text.lower()) for month in _MONTHS].index(True) + 1
