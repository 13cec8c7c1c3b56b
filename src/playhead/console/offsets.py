"""Converts between a play's offsets and its scenario's.

They differ once a play has a window, only some topics, shortened silences or a second pass.
Callers see the scenario's alone, which is a message's `timestampMsec` in seconds.
"""

from playhead.console.snapshot import Snapshot
from playhead.core.times.time_format import SECOND
from playhead.order.schedule import Schedule
from playhead.play.commands import Seek
from playhead.shape.view import time_at

_ROUNDING = 1e-6


class OffsetMap:
    def __init__(self, snapshot: Snapshot, schedule: Schedule) -> None:
        self._snapshot, self._schedule, self._timeline = snapshot, schedule, schedule.timeline

    def in_scenario(self, play_offset: float) -> tuple[int, float]:
        """The number of passes before a play offset, and the scenario offset within its pass."""
        schedule, timeline = self._schedule, self._timeline
        passes = int((play_offset + _ROUNDING) // schedule.period)
        within = min(max(play_offset - passes * schedule.period, 0), schedule.length)
        if not schedule.options.max_gap:
            return passes, self._snapshot.offset_of(timeline.origin) + within
        index = min(schedule.position_at(within), len(timeline) - 1)
        silence = schedule.offset_at(index) - within
        return passes, self._snapshot.offset_of(time_at(timeline, index)) - silence

    def seek_to(self, offset: float) -> Seek:
        """The command that goes to a scenario offset, which may lie in a silence."""
        schedule, time = self._schedule, self._snapshot.time_at(offset)
        index = self._timeline.position_at(time)
        if index == len(self._timeline):
            return Seek(schedule.length, index)
        before = schedule.offset_at(index - 1) if index else 0.0
        silence = (time_at(self._timeline, index) - time) / SECOND
        return Seek(max(schedule.offset_at(index) - silence, before), index)
