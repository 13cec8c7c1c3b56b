"""Which slices of event time a backfill has to send."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from playhead.backfill.digests import Digests, delivered_streams, digests_of
from playhead.backfill.options import DAY
from playhead.core.text import EPOCH, iso_time
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline


@dataclass(frozen=True)
class Slice:
    """The events of some streams with `start <= time < end`, and their digests."""

    start: int
    end: int
    digests: Digests
    events: int = field(default=0, compare=False)  # the record does not keep it

    def of(self, timeline: Timeline) -> Timeline:
        return timeline.between(self.start, self.end).only(self.digests)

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
    recorded: dict[tuple[int, int], list[Digests]] = defaultdict(list)
    for past in delivered:
        if past.start < end and past.end > start:
            recorded[past.start, past.end].append(past.digests)
    intact = {
        bounds: delivered_streams(timeline.between(*bounds), digests)
        for bounds, digests in recorded.items()
    }
    edges = {edge for bounds, streams in intact.items() if streams for edge in bounds}
    cuts = sorted({start, end, *(edge for edge in edges if start < edge < end)})
    wanted = [set(timeline.catalogue.names) for _ in cuts]
    for (low, high), streams in intact.items():
        for piece in range(bisect_left(cuts, low), bisect_left(cuts, high)):
            wanted[piece] -= streams
    return [
        found
        for (low, high), streams in zip(pairwise(cuts), wanted, strict=False)
        if streams
        for found in slices_with_events(timeline.between(low, high).only(streams), low, high, grid)
    ]


def slices_with_events(timeline: Timeline, start: int, end: int, grid: Grid) -> Iterator[Slice]:
    moment = timeline.first
    while timeline and moment <= timeline.last:
        low, high = grid.around(moment)
        low, high = max(low, start), min(high, end)
        if events := timeline.between(low, high):
            yield Slice(low, high, digests_of(events), len(events))
            moment = high
        else:
            moment = timeline.between(high, end).first
