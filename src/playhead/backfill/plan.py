"""Compares a recording with the record, and says how each slice of the range stands."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from playhead import stages
from playhead.backfill.ledger import Entry, Ledger, Sending
from playhead.backfill.options import DAY, SliceOptions
from playhead.backfill.slicing import Grid, Slice, missing_slices, slices_with_events
from playhead.core.errors import BadInput
from playhead.core.times.durations import parse_duration
from playhead.order import Window
from playhead.order.schedule import Schedule
from playhead.shape.views import shape_mark

State = Literal["delivered", "changed", "missing", "unverified", "empty"]

_MOST_EMPTY_ROWS = 100  # a longer run of empty slices is listed as one


@dataclass(frozen=True)
class Standing:
    """One slice of the range, with all its streams."""

    start: int
    end: int
    state: State
    events: int
    acknowledged: int  # when it last was, in seconds since 1970, or 0


def grid_of(options: SliceOptions) -> Grid:
    return Grid(parse_duration(options.slice_length), ZoneInfo(options.slice_timezone))


class Plan:
    """`to_send` has what the target lacks, in order. With `verify`, also what was never read back:
    those slices are in `acknowledged`, and are looked for before they are sent again.
    """

    def __init__(self, window: Window, ledger: Ledger, options: SliceOptions) -> None:
        timeline = self.timeline = window.whole
        if timeline.has_own_origin:
            raise BadInput(
                "messages that count from the start of play have no days.", option="scenario"
            )
        assert window.end is not None
        self._grid, self.shape = grid_of(options), shape_mark(timeline.catalogue)
        first = self._grid.around(timeline.first)[0] if window.start is None else window.start
        self.start, self.end = min(first, window.end) if timeline else window.end, window.end
        self._recorded = ledger.entries()
        self._entries = [
            entry
            for entry in self._recorded
            if not options.force and (entry.sending or Sending()).shape == self.shape
        ]
        self._lacking = self.to_send = self._missing([it.slice for it in self._entries])
        self.acknowledged: list[Slice] = []
        if options.verify:
            verified = [it.slice for it in self._entries if it.sending and it.sending.is_verified]
            self.acknowledged = self._missing(verified + self._lacking)
            self.to_send = sorted(self._lacking + self.acknowledged, key=lambda it: it.start)

    def _missing(self, delivered: Sequence[Slice]) -> list[Slice]:
        return missing_slices(self.timeline, delivered, self.start, self.end, self._grid)

    def window_of(self, piece: Slice) -> Window:
        return Window(self.timeline.only(piece.digests), piece.start, piece.end)

    def schedule_of(self, piece: Slice) -> Schedule:
        return stages.pace(self.window_of(piece))

    def entries_for(self, piece: Slice, began: float, ended: float, verified: bool) -> list[Entry]:
        """One for each day of a long slice, so that its old days can be deleted one by one."""
        sending = Sending(int(began), int(ended) + bool(ended), verified, self.shape)
        days = [piece]
        if self._grid.length > DAY:
            grid = Grid(DAY, self._grid.zone)
            days = list(slices_with_events(piece.of(self.timeline), piece.start, piece.end, grid))
        return [Entry(day, sending) for day in days]

    def migrated(self) -> list[Entry]:
        """What only version 1 of the record tells of, anew: by day, file and today's names."""
        if all(entry.sending for entry in self._entries):
            return []
        known = [entry.slice for entry in self._entries if entry.sending] + self._lacking
        return [it for piece in self._missing(known) for it in self.entries_for(piece, 0, 0, False)]

    def sent_between(self, piece: Slice) -> tuple[int, int]:
        """When an acknowledged slice was sent, or zeros if that is not known."""
        sendings = [
            entry.sending or Sending()
            for entry in self._entries
            if entry.slice.start < piece.end and entry.slice.end > piece.start
        ]
        return min(it.began for it in sendings), max(it.ended for it in sendings)

    def standings(self) -> list[Standing]:
        lacking = {self._grid.around(it.start)[0] for it in self._lacking}
        unverified = {self._grid.around(it.start)[0] for it in self.acknowledged}
        bounds = list(self._bounds())
        ends, sent = [end for _, end, _ in bounds], dict[int, int]()
        for entry in self._recorded:
            ended = entry.sending.ended if entry.sending else 0
            for row in range(bisect_left(ends, entry.slice.start + 1), len(bounds)):
                if bounds[row][0] >= entry.slice.end:
                    break
                sent[row] = max(sent.get(row, 0), ended)
        standings = []
        for row, (start, end, events) in enumerate(bounds):
            state: State = "delivered" if events else "empty"
            if (cell := self._grid.around(start)[0]) in lacking:
                state = "changed" if row in sent else "missing"
            elif cell in unverified:
                state = "unverified"
            standings.append(Standing(start, end, state, events, sent.get(row, 0)))
        return standings

    def _bounds(self) -> Iterator[tuple[int, int, int]]:
        """The start, end and count of events of each slice in the range."""
        start = self.start
        while start < self.end:
            end = min(self._grid.around(start)[1], self.end)
            if not (events := len(self.timeline.between(start, end))):
                rest = self.timeline.between(end, self.end)
                filled = self._grid.around(rest.first)[0] if rest else self.end
                end = filled if filled - start > _MOST_EMPTY_ROWS * self._grid.length else end
            yield start, end, events
            start = end
