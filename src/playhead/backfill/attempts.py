"""The slices that one run tries to deliver, and how each has fared."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from playhead.backfill.options import SliceOptions
from playhead.backfill.plan import Plan
from playhead.backfill.slicing import Slice
from playhead.core.errors import PlayheadError

State = Literal["Not started", "Sent", "Sent and verified", "Verified", "Failed", "Cancelled"]

# A small slice is sent again whole if it fails, which must cost little.
_SMALL_EVENTS, _SMALL_SECONDS = 5000, 2.0


@dataclass
class Attempt:
    slice: Slice
    events: int
    is_small: bool
    state: State = "Not started"
    address: str = ""  # where it went, which for a file is one of its own
    error: PlayheadError | None = None

    @property
    def is_sent(self) -> bool:
        return self.state in ("Sent", "Sent and verified")

    @property
    def is_verified(self) -> bool:
        return self.state in ("Verified", "Sent and verified")

    @property
    def is_delivered(self) -> bool:
        return self.is_sent or self.is_verified


def attempts_of(plan: Plan, options: SliceOptions) -> list[Attempt]:
    most = min(_SMALL_EVENTS, (options.max_rate or math.inf) * _SMALL_SECONDS)
    counts = map(plan.events_in, plan.to_send)
    return [Attempt(it, n, n <= most) for it, n in zip(plan.to_send, counts, strict=True)]


def grouped(attempts: Sequence[Attempt], parallel: int) -> Iterator[list[Attempt]]:
    """For child runs: a large slice alone, and small ones in a row together."""
    most = math.ceil(len(attempts) / parallel)
    group: list[Attempt] = []
    for attempt in attempts:
        if group and not (attempt.is_small and group[0].is_small and len(group) < most):
            yield group
            group = []
        group.append(attempt)
    if group:
        yield group
