"""What a backfill says that it found and did."""

from collections.abc import Sequence
from itertools import groupby

from playhead.backfill.attempts import Attempt
from playhead.backfill.plan import Plan, Standing
from playhead.core.errors import as_field
from playhead.core.text import counted, iso_time, listing
from playhead.core.times.time_format import LATEST, SECOND
from playhead.tasks.markdown import plain, table


def headline(
    plan: Plan, standings: Sequence[Standing], attempts: Sequence[Attempt] | None, target: str
) -> str:
    """Without attempts, it was a dry run."""
    in_range = counted(sum(it.events for it in standings), "event")
    if not plan.to_send:
        if not any(it.events for it in standings):
            return "Nothing to send: the range holds no events."
        last = max(it.acknowledged for it in standings)
        when = f", the last of them at {iso_time(last * SECOND)}" if last else " earlier"
        return f"Nothing to send: {target} acknowledged the {in_range} of the range{when}."
    if attempts is None:
        events = counted(sum(map(plan.events_in, plan.to_send)), "event")
        return f"Dry run: {events} in {counted(len(plan.to_send), 'slice')} are due to {target}."
    sent = [it for it in attempts if it.is_sent]
    events = counted(sum(it.events for it in sent), "event")
    addresses = list(dict.fromkeys(it.address for it in sent)) or [target]
    text = f"Sent {events} in {counted(len(sent), 'slice')} to {listing(addresses, 3)}."
    if verified := sum(it.is_verified for it in attempts):
        text += f" Read back and verified: {counted(verified, 'slice')}."
    if left := sum(not it.is_delivered for it in attempts):
        text += f" Still to send: {counted(left, 'slice')}."
    return text


def remarks(
    plan: Plan, standings: Sequence[Standing], unfinished: Sequence[str], *, holds_back: bool
) -> list[str]:
    """What was not sent, and why."""
    lines = []
    runs = [list(run) for state, run in groupby(standings, lambda it: it.state) if state == "empty"]
    if empty := [f"{iso_time(run[0].start)} to {iso_time(run[-1].end)}" for run in runs]:
        lines.append(f"Empty slices: {listing(empty, 5)}.")
    if holds_back and (later := len(plan.timeline.between(plan.end, LATEST))):
        lines.append(
            f"Held back until their slice is over: {counted(later, 'event')} "
            f"from {iso_time(plan.end)} on."
        )
    if unfinished:
        lines.append(
            f"An unfinished last line is left for the next run, in: {listing(unfinished)}. "
            "If such a file is finished, end it with a line break."
        )
    return lines


def listed(standings: Sequence[Standing]) -> list[str]:
    return [
        f"{slice_:<44} {state.lower():<10} {counted(events, 'event'):>17}  {when}".rstrip()
        for slice_, events, state, when in map(_row, standings)
    ]


def _row(it: Standing) -> tuple[str, int, str, str]:
    when = f"acknowledged {iso_time(it.acknowledged * SECOND)}" if it.acknowledged else ""
    return f"{iso_time(it.start)} to {iso_time(it.end)}", it.events, it.state.title(), when


def page(notes: Sequence[str], standings: Sequence[Standing], attempts: Sequence[Attempt]) -> str:
    """The slices that need attention come first, as a page shows only so many."""
    rows: list[Sequence[object]] = [
        (it.slice, it.events, it.state, it.error.worded(as_field) if it.error else it.address)
        for it in sorted(attempts, key=lambda it: it.is_delivered)
    ]
    rows += [
        _row(it) for it in standings[::-1] if not attempts or it.state in ("delivered", "empty")
    ]
    slices = [table(["Slice", "Events", "State", "Where, when or why"], rows)] if rows else []
    return "\n\n".join([*map(plain, notes), *slices])
