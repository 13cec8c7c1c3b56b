"""Window: a timeline is narrowed to a half-open range of event time."""

from playhead.core.errors import BadInput, Setting
from playhead.core.options import WindowOptions
from playhead.core.text import iso_time
from playhead.core.times.instants import parse_bound
from playhead.order import Timeline, Window


def window(timeline: Timeline, options: WindowOptions | None = None, zone: str = "") -> Window:
    """`zone` is that of a start or end which carries none."""
    loaded = timeline.catalogue.options
    options, zone = options or loaded, zone or loaded.timezone
    start = parse_bound(options.start, "start", lambda: timeline.origin, zone)
    end = parse_bound(options.end, "end", lambda: timeline.origin, zone)
    if start is not None and end is not None and end < start:
        raise BadInput(
            Setting("end"),
            f" {iso_time(end)} is before ",
            Setting("start"),
            f" {iso_time(start)}. Swap them, or move one.",
        )
    return Window(timeline, start, end)
