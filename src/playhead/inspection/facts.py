"""All that `playhead inspect` tells. `--json` prints these as they are."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from playhead.core.options.shaping import parse_pair
from playhead.core.stream import Stream
from playhead.core.text import iso_time
from playhead.core.times.time_format import SECOND
from playhead.edit.fields import column_named
from playhead.inspection.demand import Demand, demand_of
from playhead.inspection.streams import Sizes, Totals, totals_of
from playhead.order import Timeline
from playhead.order.schedule import Schedule
from playhead.read.decisions import ColumnType, Decisions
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


@dataclass(frozen=True)
class ColumnFacts:
    """A column that comes as text. The cell that decided its type is not told if it is masked."""

    name: str
    type: str
    stated: bool  # in scenario.yaml
    cell: str | None
    place: str | None


@dataclass(frozen=True)
class PassedOver:
    file: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class StreamFacts(Contents):
    name: str
    time_fields: list[str]
    out_of_order: int  # in its whole files, whatever the window
    columns: list[ColumnFacts]
    decimal_mark: str | None
    day_order: str | None


@dataclass(frozen=True, kw_only=True)
class Facts(Contents):
    scenario: str
    title: str
    largest_event_place: str | None
    skipped: int
    rejects_file: str | None
    passed_over: list[PassedOver]
    files_outside_window: int  # they were not read
    replay: Demand
    streams: list[StreamFacts]


def facts_of(loaded: Loaded, schedule: Schedule, *, packed: bool = False) -> Facts:
    """It reads the tapes' indexes and footers, and no event."""
    timeline = schedule.timeline
    sizes = Sizes(timeline.catalogue, packed=packed)
    streams, whole = totals_of(timeline, sizes)
    new_names = {old: new.strip() for old, new in map(parse_pair, loaded.options.rename_stream)}
    recorded = defaultdict(list)
    for stream in loaded.streams:
        recorded[new_names.get(stream.name, stream.name)].append(stream)
    return Facts(
        **vars(_contents(timeline, whole, 0)),
        scenario=loaded.scenario,
        title=loaded.title,
        largest_event_place=timeline.place(int(whole.largest_position[0])) if timeline else None,
        skipped=loaded.skipped,
        rejects_file=loaded.rejects_file or None,
        passed_over=[PassedOver(*it) for it in loaded.passed_over.items()],
        files_outside_window=loaded.unread,
        replay=demand_of(schedule, sizes, int(whole.bytes[0]), packed=packed),
        streams=[
            _stream_facts(name, _contents(timeline, streams, row), recorded[name], loaded)
            for row, name in enumerate(timeline.catalogue.names)
        ],
    )


def _stream_facts(
    name: str, contents: Contents, recorded: list[Stream], loaded: Loaded
) -> StreamFacts:
    """`recorded` are the streams that are sent under this name."""
    tapes = [tape for stream in recorded for tape in loaded.tapes_by_stream[stream.name]]
    fields = ([_BY_FILE_NAME] if it.messages else it.tape.footer.time_fields for it in tapes)
    decided = [loaded.decisions.get(stream.name, Decisions()) for stream in recorded]
    columns = [
        _column(column, kind, stream)
        for stream, decisions in zip(recorded, decided, strict=True)
        for column, kind in decisions.columns.items()
    ]
    return StreamFacts(
        **vars(contents),
        name=name,
        time_fields=list(dict.fromkeys(chain.from_iterable(fields))),
        # The files of a folder have no order to be out of.
        out_of_order=sum(it.tape.footer.displaced for it in tapes if not it.messages),
        columns=columns,
        decimal_mark=decided[0].decimal_mark if columns else None,
        day_order=decided[0].day_order or None,
    )


def _column(name: str, kind: ColumnType, stream: Stream) -> ColumnFacts:
    is_masked = any(column_named([name], it) or it.startswith(f"{name}.") for it in stream.masked)
    cell = None if is_masked else kind.cell
    text, place = (cell.text, cell.place) if cell else (None, None)
    return ColumnFacts(name, kind.type, kind.stated, text, place)


def _contents(timeline: Timeline, totals: Totals, row: int) -> Contents:
    histogram = totals.histogram[row].tolist()
    events, first, last = sum(histogram), int(totals.first[row]), int(totals.last[row])
    length, end = int(totals.silence[row]), int(totals.silence_end[row])
    silence = Silence(length / SECOND, moment(timeline, end - length), moment(timeline, end))
    return Contents(
        events=events,
        bytes=int(totals.bytes[row]),
        first=moment(timeline, first) if events else None,
        last=moment(timeline, last) if events else None,
        seconds=(last - first) / SECOND if events else 0.0,
        longest_silence=silence if length else None,
        largest_event_bytes=int(totals.largest[row]),
        histogram=histogram,
    )


def moment(timeline: Timeline, time: int) -> str:
    """An instant or, where play starts at an offset of 0, an offset."""
    if not timeline.has_own_origin:
        return iso_time(time)
    return f"+{time // SECOND}.{time % SECOND:09}".rstrip("0").rstrip(".") + "s"
