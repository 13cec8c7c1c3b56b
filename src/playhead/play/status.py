"""Where a play stands, as any thread may see it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from playhead.core.text import human_duration
from playhead.order.schedule import ENDLESS
from playhead.play.clock import Clock
from playhead.play.delivery import Backlog
from playhead.play.retry import Retrier

State = Literal["connecting", "playing", "paused", "ended", "stopped"]

_NOTICED_LAG, _NOTICED_WAIT = 0.25, 5.0


class Cursor(NamedTuple):
    """What the player publishes of itself after each step."""

    position: int
    end: int
    next_offset: float  # of the event at the position, or of the last one
    clock: Clock
    deadline: float = math.inf  # on the timer, from the option `duration`
    skipped: int = 0  # positions that were passed over, less the events that were sent twice
    last_seek: tuple[int, int] = (0, 0)  # the positions that it left and reached
    command: int = 0  # the number of the last numbered command that was obeyed
    muted: tuple[str, ...] = ()
    is_stopped: bool = False

    def offset_at(self, now: float) -> float:
        """Never past the next event, so that going on from there sends no burst."""
        if self.clock.speed is None and not self.clock.paused:
            return self.next_offset
        return min(self.clock.offset_at(now), self.next_offset)

    def has_ended(self, now: float) -> bool:
        return self.position >= self.end or now >= self.deadline


@dataclass(frozen=True)
class Status:
    state: State
    position: int  # of the next event to play
    acknowledged: int  # everything before this position is acknowledged
    end: int | None  # None while it loops without end
    offset: float  # scenario seconds from the start of play, counting on through the passes
    speed: float | None  # None is as fast as possible
    muted: tuple[str, ...]
    sent: int
    lag: float  # how long the most overdue event has been due
    stalled: float  # how long the target has owed an answer, to a connection or to events
    next_due: float | None  # seconds until the next event, where a pace sets them
    retries: int
    error: str  # what is being retried now
    last_error: str  # what the last retry was for
    command: int
    as_of: float  # on the timer

    @property
    def lag_note(self) -> str:
        """Empty unless a person would notice."""
        if self.lag >= _NOTICED_LAG:
            return f"lag {human_duration(self.lag)}"
        wait = self.next_due or 0
        return f"next event in {human_duration(wait)}" if wait >= _NOTICED_WAIT else ""


def status_of(cursor: Cursor, backlog: Backlog, retrier: Retrier, now: float) -> Status:
    """The cursor must have been taken first: all before its position is then in the backlog."""
    has_ended, is_owed = cursor.has_ended(now), backlog.oldest is not None
    due = math.nan if has_ended or cursor.is_stopped else cursor.clock.due(cursor.next_offset)
    state: State = "connecting" if cursor.clock.time == math.inf else "playing"
    if cursor.is_stopped or cursor.clock.paused:
        state = "stopped" if cursor.is_stopped else "paused"
    return Status(
        state="ended" if has_ended and not is_owed else state,
        position=cursor.position,
        acknowledged=min(cursor.position, ENDLESS if backlog.oldest is None else backlog.oldest),
        end=None if cursor.end == ENDLESS else cursor.end,
        offset=cursor.offset_at(now),
        speed=cursor.clock.speed,
        muted=cursor.muted,
        sent=backlog.sent,
        lag=max([0.0, *(now - it for it in (due, backlog.due) if it < now)]),
        stalled=max(now - backlog.owed_since, 0.0),
        next_due=max(due - now, 0.0) if math.isfinite(due) else None,
        retries=retrier.retries,
        error=retrier.error,
        last_error=retrier.last_error,
        command=cursor.command,
        as_of=now,
    )
