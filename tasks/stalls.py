"""Emits a Prefect event when a target stops acknowledging, and another when it is back."""

import logging

from prefect.client.schemas.objects import FlowRun
from prefect.events import emit_event

from playhead.core.text import human_duration
from playhead.deployments.changes import resource_id
from playhead.deployments.run_controls import RECOVERED_EVENT, STALLED_EVENT
from playhead.play.status import Status
from playhead.tasks.checkpoints import VariableCheckpoint

log = logging.getLogger("playhead")

STALL_SECONDS = 60.0


class StallAlarm:
    """A stall is noted with the checkpoint, so that a later run can say that it is over."""

    def __init__(self, run: FlowRun, target: str) -> None:
        self._run, self._target = run, target
        self._sent = 0
        self._stalled = self._stalled_earlier = 0.0

    def new_attempt(self) -> None:
        """The wait goes on across the task's retries."""
        self._sent, self._stalled_earlier = 0, self._stalled

    def update(self, status: Status, store: VariableCheckpoint) -> None:
        if status.sent > self._sent:
            self._sent, self._stalled_earlier = status.sent, 0.0
            self.acknowledged(store)
        self._stalled = self._stalled_earlier + status.stalled
        if status.stalled and self._stalled >= STALL_SECONDS and not store.is_stalled:
            store.is_stalled = True
            text = f"{self._target} has acknowledged nothing for {human_duration(self._stalled)}."
            self._tell(STALLED_EVENT, logging.WARNING, f"{text} {status.error}".strip())

    def acknowledged(self, store: VariableCheckpoint) -> None:
        if store.is_stalled:
            store.is_stalled = False
            self._tell(RECOVERED_EVENT, logging.INFO, f"{self._target} takes events again.")

    def _tell(self, event: str, level: int, message: str) -> None:
        log.log(level, "%s", message)
        resource = {
            "prefect.resource.id": resource_id(self._run.id),
            "prefect.resource.name": self._run.name,
            "prefect.state-message": message,
        }
        emit_event(event, resource)
