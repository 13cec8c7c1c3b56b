"""How the facts and the list read on a terminal."""

import math
from collections import defaultdict
from collections.abc import Sequence

from playhead.core.text import counted, flag, human_duration, listing
from playhead.inspection.demand import Demand
from playhead.inspection.facts import ColumnFacts, Facts, StreamFacts
from playhead.inspection.overview import Overview
from playhead.inspection.page import Page
from playhead.inspection.streams import BINS

_BARS = "·▁▂▃▄▅▆▇█"
_STANDARD_TIER_UNITS = 40
_LONG_WAIT_SECONDS = 60
_MOST_FILES = 10


def facts_page(facts: Facts, *, shortens_silences: bool) -> Page:
    page = Page()
    page.line((facts.scenario, "bold"), f"  {facts.title}".rstrip())
    _labelled(page, _summary(facts, shortens_silences))
    page.line()
    header = "Stream", "Events", "Time field", "Out of order", "Silence", "Largest"
    page.table(header, map(_stream_row, facts.streams), numbers=(1, 3, 4, 5))
    _columns(page, facts)
    _passed_over(page, facts)
    if facts.events:
        page.line()
        _chart(page, facts)
        page.line()
        page.line((_pace(facts.replay), "bold"))
        _labelled(page, _demand(facts.replay))
    return page


def _labelled(page: Page, lines: dict[str, str]) -> None:
    for label, text in lines.items():
        page.line((f"  {label:<16} ", "dim"), text)


def _summary(facts: Facts, shortens_silences: bool) -> dict[str, str]:
    streams = counted(len(facts.streams), "stream")
    lines = {"Events": f"{facts.events:,} in {streams}, {_size(facts.bytes)}"}
    if facts.events:
        lines["Time"] = f"{facts.first} to {facts.last}"
        lines["Length"] = human_duration(facts.seconds)
        lines["Largest event"] = f"{_size(facts.largest_event_bytes)}, {facts.largest_event_place}"
    if silence := facts.longest_silence:
        lines["Longest silence"] = f"{human_duration(silence.seconds)}, from {silence.start}"
        wait = silence.seconds / (facts.replay.speed or 1)
        if wait >= _LONG_WAIT_SECONDS and not shortens_silences:
            lines[""] = f"In a paced replay, {flag('max_gap')} shortens it."
    if facts.skipped:
        lines["Skipped"] = f"{counted(facts.skipped, 'bad record')}, kept in {facts.rejects_file}"
    if facts.files_outside_window:
        lines["Not read"] = f"{counted(facts.files_outside_window, 'file')} outside the window"
    return lines


def _columns(page: Page, facts: Facts) -> None:
    rows = [
        (stream.name, column.name, column.type, _why(column))
        for stream in facts.streams
        for column in stream.columns
    ]
    if rows:
        page.line()
        page.table(("Stream", "Column", "Type", "Decided by"), rows)
    for stream in facts.streams:
        if stream.decimal_mark == "comma":
            page.line(f"The numbers of {stream.name} have a decimal comma.")
        if stream.day_order:
            page.line(f"The dates of {stream.name} have the {stream.day_order.replace('_', ' ')}.")


def _why(column: ColumnFacts) -> str:
    if column.stated:
        return "scenario.yaml"
    return f"{column.cell!r} at {column.place}" if column.place else "-"


def _passed_over(page: Page, facts: Facts) -> None:
    by_reason = defaultdict(list)
    for it in facts.passed_over:
        by_reason[it.reason].append(it.file)
    if by_reason:
        page.line()
        rows = [(reason, listing(files, _MOST_FILES)) for reason, files in by_reason.items()]
        page.table(("Passed over", "Files"), rows)


def _stream_row(stream: StreamFacts) -> list[str]:
    return [
        stream.name,
        f"{stream.events:,}",
        ", ".join(stream.time_fields) or "-",
        f"{stream.out_of_order:,}",
        human_duration(stream.longest_silence.seconds) if stream.longest_silence else "-",
        _size(stream.largest_event_bytes) if stream.events else "-",
    ]


def _chart(page: Page, facts: Facts) -> None:
    is_one_day = (facts.first or "")[:10] == (facts.last or "")[:10]

    def brief(moment: str | None) -> str:
        if moment is None or moment.startswith("+"):
            return moment or "-"
        return moment[11:19] if is_one_day else moment[:16].replace("T", " ")

    rows = [(it.name, brief(it.first), _bars(it.histogram), brief(it.last)) for it in facts.streams]
    scale = f"Events per {human_duration(facts.seconds / BINS)}" if facts.seconds else "Events"
    page.table(("Stream", "First", scale, "Last"), rows, bars=(2,))


def _bars(counts: Sequence[int]) -> str:
    """Only a bin with no event at all is a dot."""
    most = max(*counts, 1)
    return "".join(_BARS[math.ceil(count * (len(_BARS) - 1) / most)] for count in counts)


def _pace(demand: Demand) -> str:
    pace = "As fast as possible" if demand.speed is None else f"At {demand.speed:,g}x"
    return pace + ", packed" * demand.packed


def _demand(demand: Demand) -> dict[str, str]:
    takes = "as long as the target needs"
    if demand.endless or demand.seconds is not None:
        takes = "until it is stopped" if demand.seconds is None else human_duration(demand.seconds)
    if (units := demand.throughput_units) is None:
        on_one_unit = human_duration(demand.seconds_per_pass_on_one_unit)
        return {
            "Takes": takes,
            "Event Hubs": f"{on_one_unit} a pass on 1 throughput unit",
            "": f"For a peak and the units it needs, add {flag('pace')} or {flag('max_rate')}.",
        }
    events, size = demand.peak_events_per_second or 0, demand.peak_bytes_per_second or 0
    beyond = f", more than the Standard tier's {_STANDARD_TIER_UNITS}"
    return {
        "Takes": takes,
        "Peak": f"{counted(events, 'event')}/s, {_size(size)}/s",
        "Event Hubs": counted(units, "throughput unit") + beyond * (units > _STANDARD_TIER_UNITS),
    }


def _size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def list_page(overviews: Sequence[Overview]) -> Page:
    page = Page()
    for overview in overviews:
        page.line((overview.id, "bold"), f"  {overview.title}".rstrip())
        if overview.problem:
            for line in overview.problem.split("\n"):
                page.line((f"  {line}", "red"))
        else:
            page.line(f"  {_extent(overview)}")
            page.line((f"  {listing(overview.streams, 8)}", "cyan"))
        page.line()
    total = counted(len(overviews), "scenario")
    page.line((f"{total}. For more: playhead inspect {flag('scenario')} ID", "dim"))
    return page


def _extent(overview: Overview) -> str:
    if overview.events is None:
        return f"{_size(overview.file_bytes or 0)} of files, not read here"
    if overview.seconds is None:
        return "No events"
    start = "" if (overview.first or "").startswith("+") else f" from {overview.first}"
    return f"{counted(overview.events, 'event')} over {human_duration(overview.seconds)}{start}"
