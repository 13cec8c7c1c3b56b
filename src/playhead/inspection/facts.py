"""All that `playhead inspect` tells. `--json` prints these as they are."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from playhead.core.text import iso_time
from playhead.core.times.time_format import SECOND
from playhead.inspection.demand import Demand, demand_of
from playhead.inspection.streams import Sizes, Tally, tally
from playhead.order import Timeline
from playhead.order.schedule import Schedule
from playhead.stages import Loaded

_BY_FILE_NAME = "(file name)"


@dataclass(frozen=True)
class Silence:
    seconds: float
    start: str
    end: str


@dataclass(frozen=True, kw_only=True)
class Contents:
    """Of one stream, or of all. Times are spelled as `--start` takes them."""

    events: int
    bytes: int
    first: str | None
    last: str | None
    seconds: float
    longest_silence: Silence | None
    largest_event_bytes: int
    histogram: list[int]


@dataclass(frozen=True, kw_only=True)
class StreamFacts(Contents):
    name: str
    time_fields: list[str]
    out_of_order: int  # in its whole files, whatever the window


@dataclass(frozen=True, kw_only=True)
class Facts(Contents):
    scenario: str
    title: str
    largest_event_place: str | None
    skipped: int
    rejects_file: str | None
    replay: Demand
    streams: list[StreamFacts]


def facts_of(loaded: Loaded, schedule: Schedule, *, packed: bool = False) -> Facts:
    """It reads the tapes' indexes and footers, and no event."""
    timeline = schedule.timeline
    sizes = Sizes(timeline.catalogue, packed=packed)
    streams, whole = tally(timeline, sizes)
    time_fields, displaced = _how_timed(loaded)
    return Facts(
        **vars(_contents(timeline, whole, 0)),
        scenario=loaded.scenario,
        title=loaded.title,
        largest_event_place=timeline.place(int(whole.largest_position[0])) if timeline else None,
        skipped=loaded.skipped,
        rejects_file=loaded.rejects_file or None,
        replay=demand_of(schedule, sizes, int(whole.bytes[0]), packed=packed),
        streams=[
            StreamFacts(
                **vars(_contents(timeline, streams, row)),
                name=name,
                time_fields=list(dict.fromkeys(time_fields[name])),
                out_of_order=displaced[name],
            )
            for row, name in enumerate(timeline.catalogue.names)
        ],
    )


def _how_timed(loaded: Loaded) -> tuple[dict[str, list[str]], Counter[str]]:
    time_fields: dict[str, list[str]] = defaultdict(list)
    displaced: Counter[str] = Counter()
    for recording in loaded.tapes:
        name, footer = recording.settings.stream.name, recording.tape.footer
        time_fields[name] += [_BY_FILE_NAME] if recording.messages else footer.time_fields
        # The files of a folder have no order to be out of.
        displaced[name] += 0 if recording.messages else footer.displaced
    return time_fields, displaced


def _contents(timeline: Timeline, tally: Tally, row: int) -> Contents:
    histogram = tally.histogram[row].tolist()
    events, first, last = sum(histogram), int(tally.first[row]), int(tally.last[row])
    length, end = int(tally.silence[row]), int(tally.silence_end[row])
    silence = Silence(length / SECOND, moment(timeline, end - length), moment(timeline, end))
    return Contents(
        events=events,
        bytes=int(tally.bytes[row]),
        first=moment(timeline, first) if events else None,
        last=moment(timeline, last) if events else None,
        seconds=(last - first) / SECOND if events else 0.0,
        longest_silence=silence if length else None,
        largest_event_bytes=int(tally.largest[row]),
        histogram=histogram,
    )


def moment(timeline: Timeline, time: int) -> str:
    """An instant or, where play starts at an offset of 0, an offset."""
    if not timeline.has_own_origin:
        return iso_time(time)
    return f"+{time // SECOND}.{time % SECOND:09}".rstrip("0").rstrip(".") + "s"
