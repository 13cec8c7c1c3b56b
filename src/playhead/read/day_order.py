"""Decides from a whole stream whether its dates have the day or the month first."""

from collections.abc import Iterable

from playhead.core.errors import BadInput
from playhead.core.times.time_format import day_and_month
from playhead.read.records import ReadSettings, Records
from playhead.read.timing import time_texts


def day_order_evidence(
    name: str, pieces: Iterable[Records], settings: ReadSettings
) -> dict[str, str]:
    """One example each of a date that must be day first, month first, or could be either."""
    evidence: dict[str, str] = {}
    for records in pieces:
        for field, rows, texts in time_texts(records, settings) if records.offsets is None else ():
            if field is None:
                continue
            dates = texts.view("large_binary").to_pylist()
            # The date is in the first ten characters, which repeat far more than whole times do.
            firsts = {date[:10]: row for row, date in reversed(list(enumerate(dates)))}
            for row in sorted(firsts.values()):
                text = dates[row].decode()
                if (
                    (numbers := day_and_month(text))
                    and len(set(numbers)) > 1
                    and min(numbers) <= 12
                ):
                    kind = "day" if numbers[0] > 12 else "month" if numbers[1] > 12 else "either"
                    evidence.setdefault(kind, f"{name}:{records.places[rows[row]]}: {text!r}")
    return evidence


def is_day_first(evidence: dict[str, str]) -> bool:
    if "day" in evidence and "month" in evidence:
        raise BadInput(
            f"{evidence['day']} has the day first, but {evidence['month']} has the month first. "
            "One format holds for a stream: state it with --time-format."
        )
    if evidence.keys() == {"either"}:
        raise BadInput(
            f"{evidence['either']} could have the day or the month first, and no other date in "
            "the stream tells. State it with --time-format, such as '%d/%m/%Y %H:%M:%S'."
        )
    return "month" not in evidence
