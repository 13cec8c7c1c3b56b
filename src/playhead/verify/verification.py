"""Finds the part of a target that can hold a replay, reads it, and gives the verdict."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from typing import TypeAlias

import numpy as np

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, Setting
from playhead.core.text import EPOCH
from playhead.order.schedule import ENDLESS, Schedule
from playhead.play.checkpoint import CheckpointStore, resumed
from playhead.play.report import Receipt
from playhead.play.retry import OPENING_BUDGET, Retrier
from playhead.shape.retime import Retiming, begin_retiming
from playhead.shape.rewriter import Rewriter
from playhead.targets.base import Framing, Target
from playhead.targets.reader import Partition, Reader
from playhead.verify.arrivals import Arrivals, Finding
from playhead.verify.expected import Expected
from playhead.verify.marks import hashes_of
from playhead.verify.verdict import DayCounts, Fault, Verdict

Offsets: TypeAlias = dict[Partition, int]

_MOST_FAULTS = 10
# Seconds around the time of sending, since the target has a clock of its own.
_MARGINS = (2.0, 900.0)
# Where that time is not known, seconds back from now.
_LOOKBACKS = (900.0, 6 * 3600.0, 3 * 86_400.0, math.inf)


def refuse_unreadable(target: Target) -> Framing:
    if target.framing is None:
        raise BadInput(
            f"{target.address} cannot be read back, so nothing can be verified there. "
            "Event hubs, Kafka and files can.",
            option="target",
        )
    return target.framing


def receipt_from(store: CheckpointStore, schedule: Schedule, target: Target) -> Receipt:
    _, saved = resumed(store, schedule, target)
    if saved is None:
        raise BadInput(f"{store} holds no checkpoint of this replay.", option="checkpoint")
    return Receipt(saved.retiming, saved.position, saved.began, saved.ended)


def verify(
    schedule: Schedule,
    target: Target,
    receipt: Receipt | None = None,
    *,
    sign_in: SignIn | None = None,
    on_events: Callable[[int], None] = lambda count: None,
) -> Verdict:
    """`receipt` is that of the play's report or checkpoint. `on_events` hears of each read.

    It raises `DeliveryFailed` if the target cannot be read.
    """
    framing, catalogue = refuse_unreadable(target), schedule.timeline.catalogue
    rewriter, count = Rewriter(schedule, _retiming(schedule, receipt)), _count(schedule, receipt)
    retrier = Retrier(catalogue.options.retry_budget or math.inf, threading.Event())
    names = [name for name, events in schedule.timeline.counts().items() if events]
    verdict = Verdict(scenario=catalogue.scenario, target=target.address)
    if not count:
        return verdict

    def batches() -> Iterator[Batch]:
        position = 0
        while position < count:
            yield (batch := rewriter.read(position, count))
            position += len(batch)
            on_events(0)

    def open_reader() -> Reader:
        return target.open_reader(names, sign_in or default_chain())

    unstamp = rewriter.unstamped if rewriter.stamps else None
    topics = columns.from_bytes([it.encode() for it in target.topics_of(catalogue.names)])
    with (
        closing(retrier.call(open_reader, OPENING_BUDGET)) as reader,
        closing(Expected(batches(), count, hashes_of(topics), framing, unstamp)) as expected,
    ):
        for start, stop, may_have_expired in _parts(reader, retrier, receipt):
            arrivals = Arrivals(expected, framing, unstamp)
            _read(reader, retrier, start, stop, arrivals, on_events)
            verdict = _verdict(schedule, target, rewriter, arrivals, may_have_expired)
            del arrivals  # before the next takes as much memory
            if verdict.ok:
                break
    return verdict


def _retiming(schedule: Schedule, receipt: Receipt | None) -> Retiming:
    if receipt:
        return receipt.retiming
    if schedule.options.retime != "off":
        words = "a retimed run has times and ids of its own. Give its ", Setting("checkpoint"), "."
        raise BadInput(*words, option="retime")
    return begin_retiming(schedule)


def _count(schedule: Schedule, receipt: Receipt | None) -> int:
    if schedule.end < ENDLESS and not schedule.options.duration:
        return schedule.end
    if receipt is None:
        raise BadInput(
            "Nothing tells how far this loop came. Give its ",
            Setting("checkpoint"),
            ", or the ",
            Setting("passes"),
            " that it played.",
        )
    return receipt.position


def _parts(
    reader: Reader, retrier: Retrier, receipt: Receipt | None
) -> Iterator[tuple[Offsets, Offsets, bool]]:
    """Ever wider parts of the target, each with whether retention has cut into it."""
    extents = retrier.call(reader.extents)

    def offsets_at(seconds: float, otherwise: Offsets) -> Offsets:
        if not 0 < seconds < time.time():
            return otherwise
        found = retrier.call(lambda: reader.offsets_at(int(seconds * 1e9)))
        return {it: min(found.get(it, otherwise[it]), extents[it].end) for it in extents}

    firsts = {partition: extent.first for partition, extent in extents.items()}
    ends = {partition: extent.end for partition, extent in extents.items()}
    spans = [(time.time() - seconds, math.inf) for seconds in _LOOKBACKS]
    if receipt and receipt.began:
        spans = [(receipt.began - it, (receipt.ended or math.inf) + it) for it in _MARGINS]
    tried = None
    for since, until in spans:
        start, stop = offsets_at(since, firsts), offsets_at(until, ends)
        if (start, stop) != tried:
            tried = start, stop
            yield start, stop, any(0 < first >= start[it] for it, first in firsts.items())


def _read(
    reader: Reader,
    retrier: Retrier,
    start: Offsets,
    stop: Offsets,
    arrivals: Arrivals,
    on_events: Callable[[int], None],
) -> None:
    left = {partition: offset for partition, offset in start.items() if offset < stop[partition]}

    def read_on() -> None:
        for fetched in reader.read(dict(left), {partition: stop[partition] for partition in left}):
            on_events(len(fetched.offsets) if fetched else 0)
            if fetched and len(fetched.offsets):
                arrivals.add(fetched)
                left[fetched.partition] = fetched.offsets[-1] + 1

    if left:
        retrier.call(read_on)


def _verdict(
    schedule: Schedule,
    target: Target,
    rewriter: Rewriter,
    arrivals: Arrivals,
    may_have_expired: bool,
) -> Verdict:
    catalogue = schedule.timeline.catalogue
    totals: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(Finding), np.int64))
    faults: list[tuple[int, int]] = []
    for positions, rows, findings in arrivals.judged(may_have_expired=may_have_expired):
        cells = rows["day"].astype(np.int64) * len(catalogue.names) + rows["stream"]
        for code, count in zip(*np.unique(cells * 8 + findings, return_counts=True), strict=True):
            totals[int(code) // 8][code % 8] += count
        wrong = np.flatnonzero(findings != Finding.FOUND)[: _MOST_FAULTS - len(faults)]
        faults += zip(positions[wrong].tolist(), findings[wrong].tolist(), strict=True)
    return Verdict(
        **_counts(sum(totals.values(), np.zeros(len(Finding), np.int64))),
        scenario=catalogue.scenario,
        target=target.address,
        repeats=arrivals.repeats,
        others=arrivals.others,
        faults=[_fault(schedule, rewriter, *fault) for fault in faults],
        days=[
            DayCounts(
                **_counts(counts),
                stream=catalogue.names[cell % len(catalogue.names)],
                day=f"{EPOCH + timedelta(cell // len(catalogue.names)):%Y-%m-%d}",
            )
            for cell, counts in sorted(totals.items())
        ],
    )


def _counts(by_finding: np.ndarray) -> dict[str, int]:
    counts = {finding.name.lower(): int(by_finding[finding]) for finding in Finding}
    found = counts["found"] + counts["out_of_order"]
    return counts | {"expected": sum(counts.values()), "found": found}


def _fault(schedule: Schedule, rewriter: Rewriter, position: int, finding: int) -> Fault:
    event = rewriter.read(position, position + 1)
    return Fault(
        Finding(finding).name.lower().replace("_", " "),
        schedule.timeline.place(position % len(schedule.timeline)),
        event.stream_names()[0].as_py().decode(),
        event.event_ids()[0].as_py().decode(),
    )
