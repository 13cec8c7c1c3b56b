"""Whether a play kept the rate that was asked of it, and what held it back if not."""

import math
from dataclasses import dataclass
from typing import Literal

from playhead.order.schedule import Schedule
from playhead.play.rates import at_full_rate
from playhead.play.tally import Tally

# A play is on time within this share, and the time that its last send takes.
_TOLERANCE, _LAST_SEND_SECONDS = 0.01, 0.1


@dataclass(frozen=True)
class Throughput:
    """In events a second. A ramp's time counts by the share of the full rate that it allows."""

    asked: float
    reached: float
    held_back_by: Literal["target", "playhead"] | None


def throughput_of(
    schedule: Schedule, start: int, tally: Tally, played: tuple[float, float]
) -> Throughput | None:
    """`played` has the seconds of play at which this run began and ended. None: no rate was set."""
    options, count = schedule.options, tally.sent
    paced = 0.0
    if schedule.speed and count:
        first = schedule.offset_at(start) if start else 0.0
        paced = (schedule.offset_at(start + count - 1) - first) / schedule.speed
        if played[1] >= (options.duration or math.inf):  # it ended in a silence, or behind
            paced = min((schedule.offset_at(start + count) - first) / schedule.speed, played[1])
    seconds, capped = played[1] - played[0], count / (options.max_rate or math.inf)
    if capped > paced:
        ramp = options.ramp or 0.0
        seconds = at_full_rate(played[1], ramp) - at_full_rate(played[0], ramp)
    if count < 2 or not (planned := max(paced, capped)) or seconds <= 0:
        return None
    asked, reached = count / planned, count / max(seconds, planned)
    if seconds <= planned * (1 + _TOLERANCE) + _LAST_SEND_SECONDS:
        return Throughput(asked, reached, None)
    # A lane that is held back by its target spends its time waiting, and not computing.
    is_waiting = max(tally.waited.values()) > min(0.8 * (seconds - planned), 0.6 * seconds)
    return Throughput(asked, reached, "target" if is_waiting else "playhead")
