"""Prefect's events say when a flow run has changed, so that it need not be polled often."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Self
from uuid import UUID

from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter

log = logging.getLogger("playhead")

COMMAND_EVENT = "playhead.flow-run.commanded"
# The server may announce a state just before it has stored it.
_SECOND_LOOK_SECONDS = 0.5
POLL_SECONDS, _POLL_WITHOUT_EVENTS_SECONDS = 20.0, 1.5


def resource_id(run_id: UUID | str) -> str:
    return f"prefect.flow-run.{run_id}"


class RunChanges:
    """`wait` returns when one of the runs may have a new state or command.

    That is at an event, and now and then in case one was lost. While the server's websocket
    cannot be reached, it is every second or two.
    """

    def __init__(self, run_ids: Iterable[UUID | str]) -> None:
        self._filter = EventFilter.model_validate(
            {
                "resource": {"id": [resource_id(it) for it in run_ids]},
                "event": {
                    "prefix": ["prefect.flow-run.", COMMAND_EVENT],
                    "exclude_name": ["prefect.flow-run.heartbeat"],
                },
            }
        )
        self._changed = threading.Event()
        self._is_subscribed = self._looks_again = False

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        context = contextvars.copy_context()  # it has Prefect's settings
        self._listening = self._loop.create_task(self._listen(), context=context)
        threading.Thread(target=self._run, name="playhead-events", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._listening.cancel)
        self._changed.set()

    def wait(self, longest: float = POLL_SECONDS) -> None:
        if not self._is_subscribed:
            longest = min(longest, _POLL_WITHOUT_EVENTS_SECONDS)
        self._looks_again = self._changed.wait(
            min(longest, _SECOND_LOOK_SECONDS) if self._looks_again else longest
        )
        self._changed.clear()

    def _run(self) -> None:
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._listening)
        self._loop.close()

    async def _listen(self) -> None:
        while True:
            try:
                # It begins with the events of the last minute, so none falls into a gap.
                async with get_events_subscriber(self._filter, reconnection_attempts=0) as events:
                    self._is_subscribed = True
                    async for _ in events:
                        self._changed.set()
            except Exception as error:
                log.debug("Prefect's events cannot be followed: %s", error)
            if self._is_subscribed:
                self._is_subscribed = False
                self._changed.set()
            await asyncio.sleep(5)
