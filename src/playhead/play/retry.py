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

# A target that never answered is more likely misnamed than down.
OPENING_BUDGET = 30.0
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 15.0
_LONGEST_ASKED_WAIT = 3600.0
# Every sink times out sooner, so an attempt that took longer was slept through.
_LONGEST_ATTEMPT = 60.0
_NOTICE_EVERY = 5.0


class Abandoned(Exception):
    """The replay stopped while a call was waiting to be tried again."""


class Retrier:
    """Repeats a call after each passing error, with growing, jittered waits.

    It gives up when one call has failed for `budget` seconds. Throttling renews the budget. Time
    in which the process was asleep is not held against the target.
    """

    def __init__(self, budget: float, abandon: threading.Event) -> None:
        self._budget, self._abandon = budget, abandon
        self.retries = 0
        self.last_error = ""
        self._errors: dict[int, str] = {}  # by thread
        self._quiet_until = 0.0

    @property
    def error(self) -> str:
        """Why a call is being tried again now."""
        return next(iter(self._errors.copy().values()), "")

    def call(self, attempt: Callable[[], Result], budget: float | None = None) -> Result:
        try:
            return self._call(attempt, min(budget or self._budget, self._budget))
        finally:
            self._errors.pop(threading.get_ident(), None)

    def _call(self, attempt: Callable[[], Result], budget: float) -> Result:
        ceiling, spent = _FIRST_WAIT, 0.0
        while not self._abandon.is_set():
            began = time.monotonic()
            try:
                return attempt()
            except PassingError as error:
                # Only an attempt that began after the budget ran out is sure to be a fair one.
                if spent >= budget and not error.throttled:
                    gave_up = f"{'' if str(error).endswith('.') else '.'} Gave up after "
                    raise DeliveryFailed(
                        *error.message, f"{gave_up}{human_duration(budget)}."
                    ) from None
                spent += min(time.monotonic() - began, _LONGEST_ATTEMPT)
                wait = min(random.uniform(ceiling / 2, ceiling), max(budget - spent, 0.0))
                if error.wait or error.throttled:
                    asked = min(error.wait, _LONGEST_ASKED_WAIT) or ceiling
                    wait = asked + random.uniform(0, _FIRST_WAIT)
                ceiling = min(ceiling * 2, _LONGEST_WAIT)
                spent = 0.0 if error.throttled else spent + wait + 1e-9
                self._notice(error, wait)
            self._abandon.wait(wait)
        raise Abandoned

    def _notice(self, error: PassingError, wait: float) -> None:
        self.retries += 1
        self._errors[threading.get_ident()] = self.last_error = str(error)
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _NOTICE_EVERY
            log.warning("%s. Trying again in %s.", str(error).rstrip("."), human_duration(wait))
