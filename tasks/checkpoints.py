"""Checkpoints in Prefect variables, where any worker finds them."""

import json
import time
from typing import Any, Self
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from playhead.core.errors import BadInput, PlayheadError
from playhead.deployments.api import delete_variable, read_variable, retry_api, write_variable
from playhead.tasks.run_watcher import RunWatcher

CHECKPOINT_PREFIX = "playhead-checkpoint-"
_VERSION = 1
# An earlier sender stops within 2 s of losing its run. One that takes longer is dead.
_HANDOVER_SECONDS = 4.0
_CLAIM_SECONDS = 0.5
_SLOWEST_SECONDS = 5.0


class CheckpointInUse(PlayheadError):
    """Another run, which is not over, has the checkpoint."""


def own_checkpoint(run_id: UUID) -> str:
    return f"run-{run_id}"


def forget_checkpoint(name: str) -> None:
    retry_api(lambda client: delete_variable(client, CHECKPOINT_PREFIX + name))


def holder_of(client: SyncPrefectClient, stored: Any) -> FlowRun | None:
    """The run that last had a checkpoint, if Prefect still knows it."""
    try:
        return client.read_flow_run(UUID(stored["run"]))
    except (ObjectNotFound, KeyError, TypeError, ValueError):
        return None


class VariableCheckpoint:
    """A `CheckpointStore` with one sender at a time. Entering claims it, or raises."""

    def __init__(self, name: str, watcher: RunWatcher) -> None:
        self._is_shared, self._watcher = bool(name), watcher
        self._run = str(watcher.run.id)
        self._variable = CHECKPOINT_PREFIX + (name or own_checkpoint(watcher.run.id))
        self._checkpoint: Any = None
        self._is_claimed = False
        self._began = self._next_write = time.monotonic()

    def __str__(self) -> str:
        return f"The Prefect variable {self._variable}"

    def __enter__(self) -> Self:
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while (stored := self._read_unless_taken()).get("sending") and time.monotonic() < deadline:
            self._watcher.sleep(0.1)
        self._checkpoint = stored.get("checkpoint")
        if self._is_shared:
            # Variables have no compare-and-set. Of two runs that claim at once, the later stays.
            try:
                self._write(sending=True)
            except ObjectAlreadyExists:
                raise CheckpointInUse(
                    "Another run has just begun with the same checkpoint."
                ) from None
            self._watcher.sleep(_CLAIM_SECONDS)
            self._read_unless_taken()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_claimed:
            self._write(sending=False)

    def load(self) -> str | None:
        return json.dumps(self._checkpoint) if self._checkpoint else None

    def save(self, checkpoint: str) -> None:
        """Prefect stores an event for each write, so a long run writes less often."""
        self._checkpoint, now = json.loads(checkpoint), time.monotonic()
        if now >= self._next_write:
            self._write(sending=True)
            self._next_write = now + min((now - self._began) / 60, _SLOWEST_SECONDS)

    def start_over(self) -> None:
        self._checkpoint = None

    def _read_unless_taken(self) -> dict[str, Any]:
        stored = retry_api(lambda client: read_variable(client, self._variable))
        if stored is None:
            return {}
        if not isinstance(stored, dict) or stored.get("version") != _VERSION:
            raise BadInput(
                f"{self}: is no checkpoint of version {_VERSION}. Upgrade Playhead, or delete it."
            )
        if stored.get("run") != self._run:
            holder = retry_api(lambda client: holder_of(client, stored))
            if holder and holder.state and not holder.state.is_final():
                raise CheckpointInUse(
                    f"The run {holder.id} has this checkpoint, and is {holder.state_name}."
                )
        return stored

    def _write(self, *, sending: bool) -> None:
        value = {
            "version": _VERSION,
            "run": self._run,
            "sending": sending,
            "checkpoint": self._checkpoint,
        }

        def write(client: SyncPrefectClient) -> None:
            # A run that was given up for dead must not take it back from its successor.
            stored = self._is_shared and self._is_claimed and read_variable(client, self._variable)
            if not stored or stored.get("run") == self._run:
                write_variable(client, self._variable, value)

        retry_api(write)
        self._is_claimed = True
