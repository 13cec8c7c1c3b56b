"""Compares a recording with the record, and says how each slice of the range stands."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from playhead.backfill.ledger import Entry, Ledger, Sending, mark_of
from playhead.backfill.options import DAY, SliceOptions
from playhead.backfill.slicing import Grid, Slice, missing_slices, slices_with_events
from playhead.core.errors import BadInput
from playhead.core.text import iso_time
from playhead.core.times.durations import parse_duration
from playhead.order import Window
from playhead.shape.views import shape_mark, shaped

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
    those slices are looked for before they are sent again.
    """

    def __init__(self, window: Window, ledger: Ledger, options: SliceOptions) -> None:
        timeline = self.timeline = window.whole
        if timeline.has_own_origin:
            raise BadInput(
                "messages that count from the start of play have no days.", option="scenario"
            )
        assert window.end is not None
        shaped(window, timeline.catalogue.options)  # refuses here what every slice would
        self._grid, self._shape = grid_of(options), shape_mark(timeline.catalogue)
        first = self._grid.around(timeline.first)[0] if window.start is None else window.start
        self.start, self.end = min(first, window.end) if timeline else window.end, window.end
        self._ledger, self._recorded = ledger, ledger.entries()
        self._entries = [
            entry
            for entry in self._recorded
            if not options.force and (entry.sending or Sending()).shape == self._shape
        ]
        self._lacking = self.to_send = self._missing([it.slice for it in self._entries])
        self._unverified: list[Slice] = []
        if options.verify:
            verified = [it.slice for it in self._entries if it.sending and it.sending.is_verified]
            self._unverified = self._missing(verified + self._lacking)
            self.to_send = sorted(self._lacking + self._unverified, key=lambda it: it.start)

    def _missing(self, delivered: Sequence[Slice]) -> list[Slice]:
        return missing_slices(self.timeline, delivered, self.start, self.end, self._grid)

    def window_of(self, piece: Slice) -> Window:
        return Window(self.timeline.only(piece.digests), piece.start, piece.end)

    def events_in(self, piece: Slice) -> int:
        return piece.events * self.timeline.catalogue.options.copies

    def checkpoint_of(self, window: Window, begun: Collection[str], forced_by: object) -> str:
        """The name under which any run of these very events resumes. `begun` has those in use."""
        assert window.start is not None
        assert window.end is not None
        bounds = iso_time(window.start), iso_time(window.end)
        key = self.timeline.catalogue.options.key

        def name(record: str, fingerprint: str) -> str:
            return f"slice-{mark_of([[record, key, forced_by], *bounds, fingerprint])}"

        if begun and not self._shape:
            older = name(self._ledger.name_in_version_1, window.timeline.as_released().fingerprint)
            if older in begun:
                return older
        return name(self._ledger.generation + self._shape, window.timeline.fingerprint)

    def entries_for(self, piece: Slice, began: float, ended: float, verified: bool) -> list[Entry]:
        """One for each day of a long slice, so that its old days can be deleted one by one."""
        sending = Sending(int(began), int(ended) + bool(ended), verified, self._shape)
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

    def sent_between(self, piece: Slice) -> tuple[int, int] | None:
        """When a slice that is only unverified was sent, with zeros if that is not known."""
        nearest = bisect_left(self._unverified, piece.start, key=lambda it: it.start)
        if piece not in self._unverified[nearest : nearest + 1]:
            return None
        sendings = [
            entry.sending or Sending()
            for entry in self._entries
            if entry.slice.start < piece.end and entry.slice.end > piece.start
        ]
        return min(it.began for it in sendings), max(it.ended for it in sendings)

    def standings(self) -> list[Standing]:
        lacking = {self._grid.around(it.start)[0] for it in self._lacking}
        unverified = {self._grid.around(it.start)[0] for it in self._unverified}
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
