"""Finds the part of a target that can hold a replay, and reads it."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from playhead.core.errors import PassingError
from playhead.play.report import Receipt
from playhead.play.retry import Retrier
from playhead.targets.reader import Fetched, Partition, Reader

Offsets: TypeAlias = dict[Partition, int]

# Seconds around the time of sending, since the target has a clock of its own.
_MARGINS = (2.0, 900.0)
# Where that time is not known, seconds back from now.
_LOOKBACKS = (900.0, 6 * 3600.0, 3 * 86_400.0, math.inf)


class Part(NamedTuple):
    start: Offsets
    stop: Offsets
    may_have_expired: bool  # retention has cut into it


def widening_parts(reader: Reader, retrier: Retrier, receipt: Receipt | None) -> Iterator[Part]:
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
            yield Part(start, stop, any(0 < first >= start[it] for it, first in firsts.items()))


def read_part(reader: Reader, retrier: Retrier, part: Part) -> Iterator[Fetched | None]:
    """None while nothing comes. Each failure on the way has the whole retry budget."""
    left, reading = dict(part.start), None

    def step() -> Fetched | None:
        nonlocal reading
        if reading is None:
            start = {it: offset for it, offset in left.items() if offset < part.stop[it]}
            reading = reader.read(start, {it: part.stop[it] for it in start}) if start else iter(())
        try:
            return next(reading)
        except PassingError:
            reading = None
            raise

    while True:
        try:
            fetched = retrier.call(step)
        except StopIteration:
            return
        if fetched and len(fetched.offsets):
            left[fetched.partition] = fetched.offsets[-1] + 1
        yield fetched
