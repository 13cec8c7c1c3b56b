"""What a schedule asks of its target: for how long, and how much in its busiest second."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from playhead.core.columns import Numbers
from playhead.inspection.streams import Sizes
from playhead.order.schedule import ENDLESS, Schedule

# What one Event Hubs throughput unit takes in a second.
UNIT_EVENTS, UNIT_BYTES = 1000, 1_000_000
_TICKS = 100  # a second slides by this many steps
_SHORT_PASS_SECONDS = 0.1


@dataclass(frozen=True)
class Demand:
    """Figures that the target alone decides, as fast as possible, are None."""

    pace: str
    speed: float | None
    packed: bool
    endless: bool
    seconds: float | None
    peak_events_per_second: int | None
    peak_bytes_per_second: int | None
    throughput_units: int | None
    seconds_per_pass_on_one_unit: float


def demand_of(schedule: Schedule, sizes: Sizes, pass_bytes: int, *, packed: bool) -> Demand:
    options, count = schedule.options, len(schedule.timeline)

    def in_units(events: int, size: int) -> float:
        return max(0 if packed else events / UNIT_EVENTS, size / UNIT_BYTES)

    seconds, peak = schedule.expected_seconds, None
    if count and (schedule.speed or options.max_rate):
        plan = _Plan(schedule, sizes)
        peak = plan.peak(pass_bytes)
        if options.max_rate:  # a late burst that is held back ends later than either alone says
            seconds = plan.seconds()
    return Demand(
        options.pace,
        schedule.speed,
        packed,
        endless=seconds == math.inf,
        seconds=None if seconds == math.inf else seconds,
        peak_events_per_second=peak[0] if peak else None,
        peak_bytes_per_second=peak[1] if peak else None,
        throughput_units=math.ceil(in_units(*peak)) if peak else None,
        seconds_per_pass_on_one_unit=in_units(count, pass_bytes),
    )


class _Plan:
    """When each event would leave, by the pace and the rate cap together."""

    def __init__(self, schedule: Schedule, sizes: Sizes) -> None:
        self._schedule, self._sizes = schedule, sizes
        self._count, self._speed = len(schedule.timeline), schedule.speed or math.inf
        self._rate = schedule.options.max_rate or math.inf
        self._limit = schedule.options.duration or math.inf
        self._passes = math.inf if schedule.end == ENDLESS else schedule.end // self._count
        self._pass_seconds = max(schedule.period / self._speed, self._count / self._rate)

    def _departures(self, passes: int) -> Iterator[tuple[Numbers, Numbers]]:
        """Per span, the wall seconds and the size of each event."""
        schedule, held_back = self._schedule, -math.inf
        for number in range(passes):
            for span in schedule.timeline.spans():
                due = (schedule.offsets(span) + number * schedule.period) / self._speed
                # No event leaves sooner than 1 / rate after the one before it.
                slots = (span.events["position"] + number * self._count) / self._rate
                waits = np.maximum(np.maximum.accumulate(due - slots), held_back)
                held_back = waits[-1]
                yield waits + slots, self._sizes.of(span)

    def seconds(self) -> float:
        first_pass = max(float(times[-1]) for times, _ in self._departures(1))
        return min(first_pass + (self._passes - 1) * self._pass_seconds, self._limit)

    def peak(self, pass_bytes: int) -> tuple[int, int]:
        """The most events, and the most bytes, in any one second."""
        if self._pass_seconds < _SHORT_PASS_SECONDS and self._passes > 1:
            # So many passes share a second that their shape no longer matters.
            passes = min(min(self._limit, 1) / self._pass_seconds, self._passes)
            return max(round(passes * self._count), 1), math.ceil(passes * pass_bytes)
        passes = min(self._passes, math.ceil(1 / self._pass_seconds) + 2)
        busiest = _BusiestSecond()
        for times, sizes in self._departures(int(passes)):
            busiest.add(times[times < self._limit], sizes[times < self._limit])
        return busiest.events, busiest.bytes


class _BusiestSecond:
    """Keeps totals for the last second's ticks only, however many events those hold."""

    def __init__(self) -> None:
        self.events = self.bytes = 0
        self._ticks, self._totals = np.zeros(0), np.zeros((0, 2), np.int64)

    def add(self, times: Numbers, sizes: Numbers) -> None:
        if not len(times):
            return
        # The nudge keeps an event that is due on a tick from rounding into the one before.
        ticks = np.r_[self._ticks, np.floor(times * _TICKS + 1e-6)]
        totals = np.vstack([self._totals, np.column_stack([np.ones_like(sizes), sizes])])
        starts = np.flatnonzero(np.diff(ticks, prepend=-1))
        ticks, totals = ticks[starts], np.add.reduceat(totals, starts)
        running = np.vstack([[0, 0], totals.cumsum(axis=0)])
        oldest = ticks.searchsorted(ticks - (_TICKS - 1))
        events, size = (running[1:] - running[oldest]).max(axis=0).tolist()
        self.events, self.bytes = max(self.events, events), max(self.bytes, size)
        self._ticks, self._totals = ticks[oldest[-1] :], totals[oldest[-1] :]
