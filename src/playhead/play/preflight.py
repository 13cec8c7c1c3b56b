"""What is checked before the first event is sent."""

from playhead.core.batch import emit_time
from playhead.core.errors import BadInput, Setting
from playhead.order import Timeline
from playhead.order.schedule import ENDLESS, Schedule
from playhead.targets.base import Sink, Target


def refuse_flood(schedule: Schedule, target: Target) -> None:
    options = schedule.options
    is_endless = schedule.end == ENDLESS and not options.duration
    if (
        is_endless
        and target.is_remote
        and not (options.max_rate or "pace" in options.model_fields_set)
    ):
        raise BadInput(
            f"an endless loop would flood {target.address}. State a ",
            Setting("pace"),
            " (asfast, if you mean it) or a ",
            Setting("max_rate"),
            ".",
            option="loop",
        )


def refuse_oversized(timeline: Timeline, sink: Sink, target: Target) -> None:
    if not (limit := sink.max_event_bytes):
        return
    # No sink doubles an event that is large enough to matter.
    for event in timeline.larger_than(max(limit // 2 - 1024, 0)):
        if (size := sink.size_of(event, emit_time())) > limit:
            place = timeline.place(int(event.events["position"][0]))
            raise BadInput(
                f"{place}: this event is {size:,} bytes, and {target.address} takes at most "
                f"{limit:,}.\nNothing was sent. Shorten it, or leave it out with a window."
            )
