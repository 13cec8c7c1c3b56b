"""Converts between a play's offsets and its scenario's.

They differ once a play has a window, only some topics, shortened silences or a second pass.
Callers see the scenario's alone, which is a message's `timestampMsec` in seconds.
"""

from playhead.console.messages import event_at
from playhead.console.snapshot import Snapshot
from playhead.core.times.time_format import SECOND
from playhead.order.schedule import Schedule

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
        return passes, self._event_offset(index) - (schedule.offset_at(index) - within)

    def in_play(self, passes: int, offset: float) -> tuple[int, float]:
        """The position and the play offset of a scenario offset."""
        timeline, time = self._timeline, self._snapshot.time_at(offset)
        index = timeline.position_at(time)
        position = passes * len(timeline) + index
        if index == len(timeline):
            return position, self._schedule.offset_at(position - 1)
        before = self._schedule.offset_at(position - 1) if index else passes * self._schedule.period
        silence = (int(event_at(timeline, index)["time"]) - time) / SECOND
        return position, max(self._schedule.offset_at(position) - silence, before)

    def _event_offset(self, index: int) -> float:
        return self._snapshot.offset_of(int(event_at(self._timeline, index)["time"]))
