"""A half-open range of a timeline."""

from playhead.core.times.time_format import EARLIEST, LATEST
from playhead.order.timeline import Timeline


class Window:
    """The events with `start <= time < end`, and the timeline that they were taken from."""

    def __init__(self, whole: Timeline, start: int | None = None, end: int | None = None) -> None:
        self.whole, self.start, self.end = whole, start, end
        self.timeline = whole.between(
            EARLIEST if start is None else start, LATEST if end is None else end
        )
