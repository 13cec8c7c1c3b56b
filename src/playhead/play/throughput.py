"""Whether a play kept the rate that was asked of it, and what held it back if not."""

import math
from typing import Literal

import msgspec

from playhead.order.schedule import Schedule
from playhead.play.delivery import Delivery
from playhead.play.rates import at_full_rate
from playhead.play.start import Start

# A play is on time within this share, and the time that its last send takes.
_TOLERANCE, _LAST_SEND_SECONDS = 0.01, 0.1


class Throughput(msgspec.Struct, frozen=True):
    """In events a second. A ramp's time counts by the share of the full rate that it allows."""

    asked: float
    reached: float
    held_back_by: Literal["target", "playhead"] | None


def throughput_of(
    schedule: Schedule, start: Start, delivery: Delivery, seconds: float
) -> Throughput | None:
    """Of a run that took these seconds. None where no rate was asked for."""
    options, tally, count = schedule.options, delivery.tally, delivery.tally.sent
    planned = _paced_seconds(schedule, start, count, seconds)
    if cap := delivery.cap:
        is_the_limit = count / (options.max_rate or math.inf) > planned
        ramp = (options.ramp or 0.0) * is_the_limit
        began = at_full_rate(start.seconds, ramp)
        planned = max(planned, at_full_rate(cap.planned_seconds, ramp) - began)
        seconds = at_full_rate(start.seconds + seconds, ramp) - began
    if count < 2 or not planned or seconds <= 0:
        return None
    asked, reached = round(count / planned, 6), count / max(seconds, planned)
    if seconds <= planned * (1 + _TOLERANCE) + _LAST_SEND_SECONDS:
        return Throughput(asked, reached, None)
    # A lane that is held back by its target spends its time waiting, and not computing.
    is_waiting = max(tally.waited.values()) > min(0.8 * (seconds - planned), 0.6 * seconds)
    return Throughput(asked, reached, "target" if is_waiting else "playhead")


def _paced_seconds(schedule: Schedule, start: Start, count: int, seconds: float) -> float:
    if not (schedule.speed and count):
        return 0.0
    first = schedule.offset_at(start.position) if start.position else 0.0
    # A play that its duration ends is on time as long as the next event is not due.
    is_cut_short = seconds >= start.seconds_left(schedule)
    last = schedule.offset_at(start.position + count - (not is_cut_short))
    return min((last - first) / schedule.speed, seconds if is_cut_short else math.inf)
