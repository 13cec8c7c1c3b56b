"""The one retry policy, for every target."""

import logging
import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from playhead.core.errors import DeliveryFailed, PassingError
from playhead.core.text import human_duration

Result = TypeVar("Result")
log = logging.getLogger("playhead")

_FIRST_WAIT, _LONGEST_WAIT = 0.1, 15.0
_LONGEST_ASKED_WAIT = 3600.0
_NOTICE_EVERY = 5.0


class Abandoned(Exception):
    """The replay stopped while a call was waiting to be tried again."""


class Retrier:
    """Repeats a call after each passing error, with growing, jittered waits.

    It gives up when one call has failed for `budget` seconds. Throttling renews the budget.
    """

    def __init__(self, budget: float, abandon: threading.Event) -> None:
        self.budget, self._abandon = budget, abandon
        self.retries = 0
        self.last_error = ""
        self._quiet_until = 0.0

    def call(self, attempt: Callable[[], Result], budget: float | None = None) -> Result:
        budget = min(budget or self.budget, self.budget)
        ceiling, since = _FIRST_WAIT, time.monotonic()
        while not self._abandon.is_set():
            try:
                return attempt()
            except PassingError as error:
                asked = min(error.wait, _LONGEST_ASKED_WAIT)
                wait = (
                    asked + random.uniform(0, _FIRST_WAIT)
                    if asked
                    else random.uniform(ceiling / 2, ceiling)
                )
                ceiling = min(ceiling * 2, _LONGEST_WAIT)
                if error.throttled:
                    since = time.monotonic() + wait
                elif (left := since + budget - time.monotonic()) <= 0:
                    cause = str(error).rstrip(".")
                    raise DeliveryFailed(
                        f"{cause}. Gave up after {human_duration(budget)}."
                    ) from None
                elif not asked:
                    wait = min(wait, left)
                self._notice(error, wait)
            self._abandon.wait(wait)
        raise Abandoned

    def _notice(self, error: PassingError, wait: float) -> None:
        self.retries += 1
        self.last_error = str(error)
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _NOTICE_EVERY
            log.warning("%s. Trying again in %s.", str(error).rstrip("."), human_duration(wait))
