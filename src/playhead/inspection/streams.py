"""Counts, times, silences and sizes per stream, in one walk over a timeline's index."""

from dataclasses import dataclass

import numpy as np

from playhead.core import columns
from playhead.core.batch import EVENT, Batch, Catalogue, emit_time
from playhead.core.columns import Numbers
from playhead.order import Timeline
from playhead.order.span import Span

BINS = 40
_NEVER = np.iinfo(np.int64).min


class Sizes:
    """The bytes of each event as a target gets it: its payload and the control fields."""

    def __init__(self, catalogue: Catalogue, *, packed: bool) -> None:
        events = np.zeros(len(catalogue.streams), EVENT)
        events["stream"] = np.arange(len(events))
        blank = Batch(catalogue, events, columns.from_bytes([b"{}"] * len(events)))
        self._control = columns.sizes_of(blank.tagged(emit_time(), b"\n" * packed)) - len(b"{")

    def of(self, span: Span) -> Numbers:
        sizes: Numbers = span.sizes_of("payload") + self._control[span.events["stream"]]
        return sizes


@dataclass
class Totals:
    """A row per group of events. Times are in ns, and mean nothing where a group is empty."""

    histogram: Numbers
    bytes: Numbers
    first: Numbers
    last: Numbers
    silence: Numbers
    silence_end: Numbers
    largest: Numbers
    largest_position: Numbers

    @classmethod
    def blank(cls, groups: int) -> "Totals":
        totals = cls(np.zeros((groups, BINS), np.int64), *np.zeros((7, groups), np.int64))
        totals.last[:] = _NEVER
        return totals

    def add(self, span: Span, group: Numbers, bins: Numbers, sizes: Numbers) -> None:
        counts = np.bincount(group * BINS + bins, minlength=self.histogram.size)
        self.histogram += counts.reshape(-1, BINS)
        order = np.argsort(group, kind="stable")
        group, times, sizes = group[order], span.times[order], sizes[order]
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        here = group[starts]
        is_new = self.last[here] == _NEVER
        self.first[here[is_new]] = times[starts[is_new]]
        before = np.roll(times, 1)
        before[starts] = np.where(is_new, times[starts], self.last[here])
        self.last[here] = np.maximum.reduceat(times, starts)
        self.bytes[here] += np.add.reduceat(sizes, starts)
        _keep_greatest(self.silence, self.silence_end, group, times - before, times)
        _keep_greatest(self.largest, self.largest_position, group, sizes, span.position + order)


def _keep_greatest(
    greatest: Numbers, where: Numbers, group: Numbers, values: Numbers, places: Numbers
) -> None:
    """Raise each group's greatest value, and note the first place that has it."""
    before = greatest.copy()
    np.maximum.at(greatest, group, values)
    rows = np.flatnonzero((values == greatest[group]) & (values > before[group]))
    raised, firsts = np.unique(group[rows], return_index=True)
    where[raised] = places[rows[firsts]]


def totals_of(timeline: Timeline, sizes: Sizes) -> tuple[Totals, Totals]:
    """One with a row per stream, and one with a single row for all of them."""
    streams, whole = Totals.blank(len(timeline.catalogue.streams)), Totals.blank(1)
    length = max(timeline.last - timeline.first, 1)
    edges = np.array([timeline.first - (-length * it // BINS) for it in range(1, BINS)])
    for span in timeline.spans():
        bins, in_bytes = edges.searchsorted(span.times, "right"), sizes.of(span)
        streams.add(span, span.events["stream"].astype(np.int64), bins, in_bytes)
        whole.add(span, np.zeros(len(span), np.int64), bins, in_bytes)
    return streams, whole
