"""The pages that runs leave as artifacts."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime

from prefect.client.schemas.objects import FlowRun

from playhead.core.text import printable
from playhead.order import Timeline
from playhead.play.report import Report
from playhead.tasks.chart import events_over_time
from playhead.verify.verdict import Counts, Verdict

_MOST_ROWS = 200


def plain(text: object) -> str:
    """Text that stays text: Prefect's UI renders HTML and links in Markdown."""
    one_line = printable(" ".join(str(text).split()))
    escaped = re.sub(r"[\\`*_{}\[\]<>#|!~&$]", r"\\\g<0>", one_line)
    # An empty comment keeps an address from becoming a link.
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?=@)", "<!-- -->", escaped)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else plain(value)

    rows = list(rows)
    rules = ["--:" if isinstance(value, int) else ":--" for value in (rows or [headings])[0]]
    lines = [headings, rules, *([*map(cell, row)] for row in rows[:_MOST_ROWS])]
    rest = f"\n\nAnd {len(rows) - _MOST_ROWS:,} more." if len(rows) > _MOST_ROWS else ""
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + rest


def _facts(facts: Mapping[str, object]) -> str:
    return "\n".join(f"- **{label}:** {plain(text)}" for label, text in facts.items())


def verdict_page(verdict: Verdict, run: FlowRun) -> str:
    """It stands by itself, to be handed to someone who has not seen the run."""
    facts = {
        "Run": f"{run.name} ({run.id})",
        "Read back": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        "Compared": "every event's payload, key and headers, and the order for each key",
    }
    counts = [field.name for field in fields(Counts)]
    headings = ["Stream", "Day (UTC)", *(it.replace("_", " ").capitalize() for it in counts)]
    # A long table is cut short, and must not lose a fault that way.
    days = sorted(verdict.days, key=lambda it: it.found == it.expected and not it.out_of_order)
    rows = [(it.stream, it.day, *(getattr(it, name) for name in counts)) for it in days]
    parts = [_facts(facts | verdict.details()), table(headings, rows)]
    if faults := [(it.place, it.kind, it.stream, it.event_id) for it in verdict.faults]:
        parts += ["**The first faults**", table(["Record", "Fault", "Stream", "Event id"], faults)]
    return "\n\n".join(parts)


def report_page(report: Report, timeline: Timeline, *, is_whole: bool) -> str:
    """Unless it `is_whole`, the report covers only what was sent since the run was resumed."""
    parts = [_facts({label: it for label, it in report.details().items() if label != "Streams"})]
    if timeline:
        chart = b64encode(events_over_time(timeline).encode()).decode()
        rows = [(name, n, report.streams.get(name, 0)) for name, n in timeline.counts().items()]
        sent = "Sent" if is_whole else "Sent since the last resume"
        parts += [
            f"![Events over time](data:image/svg+xml;base64,{chart})",
            table(["Stream", "Events in the window", sent], rows),
        ]
    return "\n\n".join(parts)
