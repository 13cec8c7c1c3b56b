"""Holds what a target has against what a replay sends."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, Setting, Words
from playhead.order.schedule import ENDLESS, Schedule
from playhead.play.checkpoint import CheckpointStore, resumed
from playhead.play.report import Receipt
from playhead.play.retry import OPENING_BUDGET, Retrier
from playhead.shape.retime import Retiming, begin_retiming
from playhead.shape.rewriter import Rewriter
from playhead.targets.base import Framing, Target
from playhead.targets.reader import Reader
from playhead.verify.arrivals import Arrivals
from playhead.verify.counting import verdict_of
from playhead.verify.expected import Expected
from playhead.verify.marks import hashes_of
from playhead.verify.search import read_part, widening_parts
from playhead.verify.verdict import Verdict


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
        for batch in rewriter.batches(count):
            yield batch
            on_events(0)

    def open_reader() -> Reader:
        return target.open_reader(names, sign_in or default_chain())

    unstamp = rewriter.unstamped if rewriter.stamps else None
    topics = columns.from_bytes([it.encode() for it in target.topics_of(catalogue.names)])
    with (
        closing(retrier.call(open_reader, OPENING_BUDGET)) as reader,
        closing(Expected(batches(), count, hashes_of(topics), framing, unstamp)) as expected,
    ):
        for part in widening_parts(reader, retrier, receipt):
            arrivals = Arrivals(expected, framing, unstamp)
            for fetched in read_part(reader, retrier, part):
                on_events(len(fetched.offsets) if fetched else 0)
                if fetched and len(fetched.offsets):
                    arrivals.add(fetched)
            verdict = verdict_of(
                arrivals, rewriter, target.address, may_have_expired=part.may_have_expired
            )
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
        words: list[Words] = [
            "Nothing tells how far this replay came. Give its ",
            Setting("checkpoint"),
        ]
        if not schedule.options.duration:
            words += ", or the ", Setting("passes"), " that it played"
        raise BadInput(*words, ".")
    return receipt.position
