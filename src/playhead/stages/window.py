"""Window: a timeline is narrowed to a half-open range of event time."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from playhead.core.errors import BadInput, Setting
from playhead.core.options import WindowOptions
from playhead.core.text import EPOCH, iso_time
from playhead.core.times.durations import parse_duration
from playhead.core.times.instants import parse_instant
from playhead.core.times.time_format import LATEST, SECOND, is_clock
from playhead.order import Timeline, Window


def window(timeline: Timeline, options: WindowOptions | None = None, zone: str = "") -> Window:
    """`zone` is that of a start or end which carries none."""
    loaded = timeline.catalogue.options
    options, zone = options or loaded, zone or loaded.timezone
    start = _bound(options.start, "start", timeline, zone)
    end = _bound(options.end, "end", timeline, zone)
    if start is not None and end is not None and end < start:
        raise BadInput(
            Setting("end"),
            f" {iso_time(end)} is before ",
            Setting("start"),
            f" {iso_time(start)}. Swap them, or move one.",
        )
    return Window(timeline, start, end)


def _bound(text: str, option: str, timeline: Timeline, zone: str) -> int | None:
    if not (text := text.strip()):
        return None
    if is_clock(text.removesuffix("Z")):
        first = EPOCH + timedelta(seconds=timeline.origin // SECOND)
        day = first.astimezone(ZoneInfo("UTC" if text.endswith("Z") else zone or "UTC")).date()
        text = f"{day} {text}"
    if not text.startswith("+"):
        return parse_instant(text, zone, option)
    try:
        return min(timeline.origin + parse_duration(text[1:]), LATEST)
    except ValueError as error:
        raise BadInput(f"{error}.", option=option) from None
