"""Pace: a window is shaped, and each of its events gets the offset at which it is due."""

import math
from collections.abc import Iterator

from playhead.core.errors import BadInput, Setting, Words
from playhead.core.options import PaceOptions
from playhead.core.options.shaping import ReplayShape
from playhead.core.text import counted, human_duration, listing
from playhead.core.times.time_format import SECOND
from playhead.order import Window
from playhead.order.schedule import ENDLESS, Schedule
from playhead.shape.retime import first_written_time
from playhead.shape.silences import refuse_strays
from playhead.shape.views import shaped

_UNNOTICED_SECONDS = 1.0


def pace(window: Window, options: PaceOptions | None = None) -> Schedule:
    """What `options` do not state of the shape is as it was loaded."""
    loaded = window.whole.catalogue.options
    options = options or loaded
    if options.max_gap and options.pace == "asfast":
        raise BadInput(
            "as fast as possible, there are no silences to shorten. Add ",
            *(Setting("pace", "realtime"), " or ", Setting("speed", "10"), "."),
            option="max_gap",
        )
    stated = options.model_fields_set & ReplayShape.model_fields.keys()
    shape = loaded.model_copy(update={name: getattr(options, name) for name in stated})
    schedule = Schedule(window, options, shaped(window, shape))
    refuse_strays(window, options, schedule.speed)
    if options.retime != "off":
        schedule.notes += [*_streams_without_times(window), *_shift_running_ahead(schedule)]
    if removed := window.whole.catalogue.removed:
        kept = f"and kept {len(window.whole):,}" if window.whole else "which is all of them"
        schedule.notes.append((f"The filter removed {counted(removed, 'record')}, {kept}.",))
    return schedule


def _streams_without_times(window: Window) -> Iterator[tuple[Words, ...]]:
    """A message's time may be the broker's alone, and a record's may have been dropped."""
    timeline = window.timeline
    names = [name for name, count in timeline.counts().items() if count]
    doubtful = {it.name for it in timeline.catalogue.streams if it.is_messages}
    doubtful |= {run.stream for run in timeline.runs if not run.tape.footer.time_fields}
    if timeline.catalogue.options.drop:
        doubtful.update(names)
    untimed = [it for it in names if it in doubtful and not first_written_time(timeline.only([it]))]
    words = (
        f"no time field was found in {listing(untimed)}, whose events stay byte for byte as they "
        "are. If their JSON has one, name it with ",
        Setting("retime_fields", "[FIELD]", in_manifest=True),
        ".",
    )
    if untimed and untimed == names:
        raise BadInput(*words, option="retime")
    if untimed:
        yield Setting("retime"), ": ", *words


def _shift_running_ahead(schedule: Schedule) -> Iterator[tuple[Words, ...]]:
    options, count = schedule.options, len(schedule.timeline)
    if options.retime != "shift" or not count:
        return
    period = schedule.recorded_period / SECOND
    if schedule.end == ENDLESS:
        wall = max(
            schedule.period / (schedule.speed or math.inf), count / (options.max_rate or math.inf)
        )
        ahead, how_far = period - wall > period / 100, "ever further"
    else:
        length = (schedule.timeline.last - schedule.timeline.first) / SECOND
        seconds = (schedule.end // count - 1) * period + length - (schedule.expected_seconds or 0)
        ahead, how_far = seconds > _UNNOTICED_SECONDS, f"up to {human_duration(max(seconds, 0))}"
    if ahead:
        yield (
            Setting("retime", "shift"),
            f" keeps the recorded spacing, so at this pace event times run {how_far} ahead of the "
            "clock. Use ",
            Setting("retime", "wall"),
            " to keep them at the present.",
        )
