"""Which slices of event time a backfill has to send."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from playhead.core.text import EPOCH, iso_time
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline

DAY = 86_400 * SECOND


@dataclass(frozen=True)
class Slice:
    """The events of some streams with `start <= time < end`, and a mark of each stream's."""

    start: int
    end: int
    digests: dict[str, str]

    def __str__(self) -> str:
        return f"{iso_time(self.start)} to {iso_time(self.end)}"


@dataclass(frozen=True)
class Grid:
    """Slices that begin at midnight in a zone, however long the day is there.

    `length` is whole days, which count from a Monday, or less than a day.
    """

    length: int
    zone: ZoneInfo

    def around(self, moment: int) -> tuple[int, int]:
        """The start and end of the slice that holds a moment."""
        day = (EPOCH + timedelta(seconds=moment // SECOND)).astimezone(self.zone).toordinal()
        # Where clocks go back over midnight, the date does so too.
        day += moment >= self._midnight(day + 1)
        day -= moment < self._midnight(day)
        if days := self.length // DAY:
            first = day - (day - 1) % days
            return self._midnight(first), self._midnight(first + days)
        start = moment - (moment - self._midnight(day)) % self.length
        return start, min(start + self.length, self._midnight(day + 1))

    def _midnight(self, day: int) -> int:
        return int(datetime.combine(date.fromordinal(day), time(), self.zone).timestamp()) * SECOND


def missing_slices(
    timeline: Timeline, delivered: Iterable[Slice], start: int, end: int, grid: Grid
) -> list[Slice]:
    """What lies in the range and was not delivered as it is now, in order.

    Delivered slices count wherever they lie, so another range, zone or length repeats nothing.
    """
    intact = [
        (past, _unchanged_streams(timeline, past))
        for past in delivered
        if past.start < end and past.end > start
    ]
    edges = {edge for past, streams in intact if streams for edge in (past.start, past.end)}
    cuts = sorted({start, end, *(edge for edge in edges if start < edge < end)})
    wanted = [set(timeline.catalogue.names) for _ in cuts]
    for past, streams in intact:
        for piece in range(bisect_left(cuts, past.start), bisect_left(cuts, past.end)):
            wanted[piece] -= streams
    return [
        found
        for (low, high), streams in zip(pairwise(cuts), wanted, strict=False)
        if streams
        for found in _slices_with_events(timeline.between(low, high).only(streams), low, high, grid)
    ]


def _unchanged_streams(timeline: Timeline, past: Slice) -> set[str]:
    now = timeline.between(past.start, past.end).digests()
    return {stream for stream, digest in past.digests.items() if now.get(stream) == digest}


def _slices_with_events(timeline: Timeline, start: int, end: int, grid: Grid) -> Iterator[Slice]:
    moment = timeline.first
    while timeline and moment <= timeline.last:
        low, high = grid.around(moment)
        low, high = max(low, start), min(high, end)
        if digests := timeline.between(low, high).digests():
            yield Slice(low, high, digests)
            moment = high
        else:
            moment = timeline.between(high, end).first
