"""Where a play begins: at nothing, at its checkpoint, or after what its output holds."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec

from playhead.core.errors import BadInput
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import Checkpoint
from playhead.play.clock import Clock
from playhead.play.status import Cursor
from playhead.shape.retime import Retiming
from playhead.shape.rewriter import Rewriter
from playhead.targets.base import ExistingOutput


@dataclass(frozen=True)
class Start:
    """Its fields are those of a `Checkpoint`."""

    retiming: Retiming
    began: float = field(default_factory=time.time)
    seconds: float = 0.0
    position: int = 0
    skipped: int = 0
    last_seek: tuple[int, int] = (0, 0)
    command: int = 0
    is_resuming: bool = False

    @classmethod
    def at(cls, saved: Checkpoint) -> Self:
        place = saved.position, saved.skipped, saved.last_seek, saved.command
        return cls(saved.retiming, saved.began, saved.seconds, *place, is_resuming=True)

    def noted_in(self, checkpoint: Checkpoint) -> Checkpoint:
        names = "retiming", "seconds", "position", "skipped", "last_seek"
        return msgspec.structs.replace(checkpoint, **{it: getattr(self, it) for it in names})

    def seconds_left(self, schedule: Schedule) -> float:
        return (schedule.options.duration or math.inf) - self.seconds

    def is_at_end(self, schedule: Schedule) -> bool:
        return self.position >= schedule.end or self.seconds_left(schedule) <= 0

    def cursor(self, schedule: Schedule, *, paused: bool = False) -> Cursor:
        offset = schedule.offset_at(min(self.position, schedule.end - 1)) if schedule.end else 0.0
        # A resumed play begins at its next event, so nothing is overdue.
        clock = Clock(math.inf, offset if self.position else 0.0, schedule.speed, paused)
        cursor = Cursor(self.position, schedule.end, offset, clock)
        return cursor._replace(skipped=self.skipped, last_seek=self.last_seek, command=self.command)

    def after(self, existing: ExistingOutput, rewriter: Rewriter, address: str) -> Self:
        """Going on from the output's last event, which must be the one that was sent there."""
        if not existing.count:
            return replace(self, seconds=0.0, position=0, skipped=0, last_seek=(0, 0))
        position, (left, reached) = existing.count + self.skipped, self.last_seek
        last = (left if position == reached else position) - 1
        last_id = last >= 0 and rewriter.read(last, last + 1).event_ids()[0].as_py()
        if not last_id or last_id not in existing.last_event:
            raise BadInput(
                f"{address} does not hold what this checkpoint wrote, so it is left as it is. "
                "Move it away to have it written again."
            )
        share = position / self.position if position < self.position else 1.0
        return replace(self, position=position, seconds=self.seconds * share)
