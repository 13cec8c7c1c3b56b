"""Sums up what was found of each event as a verdict, by stream and day."""

from collections import defaultdict
from datetime import timedelta

import numpy as np

from playhead.core.columns import Numbers
from playhead.core.text import EPOCH
from playhead.shape.rewriter import Rewriter
from playhead.verify.arrivals import Arrivals, Result
from playhead.verify.verdict import DayCounts, Fault, Verdict

_MOST_FAULTS = 10


def verdict_of(
    arrivals: Arrivals, rewriter: Rewriter, target: str, *, may_have_expired: bool
) -> Verdict:
    catalogue = rewriter.schedule.timeline.catalogue
    streams, kinds = len(catalogue.names), len(Result)
    totals: dict[int, Numbers] = defaultdict(lambda: np.zeros(kinds, np.int64))
    faults: list[tuple[int, int]] = []
    for positions, rows, results in arrivals.judged(may_have_expired=may_have_expired):
        codes = (rows["day"].astype(np.int64) * streams + rows["stream"]) * kinds + results
        for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
            totals[int(code) // kinds][code % kinds] += count
        wrong = np.flatnonzero(results != Result.FOUND)[:_MOST_FAULTS]
        faults += zip(positions[wrong].tolist(), results[wrong].tolist(), strict=True)
    return Verdict(
        **_counts(sum(totals.values(), np.zeros(kinds, np.int64))),
        scenario=catalogue.scenario,
        target=target,
        repeats=arrivals.repeats,
        others=arrivals.others,
        faults=[_fault(rewriter, *fault) for fault in sorted(faults)[:_MOST_FAULTS]],
        days=[
            DayCounts(
                **_counts(counts),
                stream=catalogue.names[cell % streams],
                day=f"{EPOCH + timedelta(cell // streams):%Y-%m-%d}",
            )
            for cell, counts in sorted(totals.items())
        ],
    )


def _counts(by_result: Numbers) -> dict[str, int]:
    counts = {result.name.lower(): int(by_result[result]) for result in Result}
    found = counts["found"] + counts["out_of_order"]
    return counts | {"expected": sum(counts.values()), "found": found}


def _fault(rewriter: Rewriter, position: int, result: int) -> Fault:
    event, timeline = rewriter.read(position, position + 1), rewriter.schedule.timeline
    return Fault(
        Result(result).name.lower().replace("_", " "),
        timeline.place(position % len(timeline)),
        event.stream_names()[0].as_py().decode(),
        event.event_ids()[0].as_py().decode(),
    )
