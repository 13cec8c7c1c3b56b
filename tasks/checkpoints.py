"""Checkpoints in Prefect variables, where any worker finds them."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from itertools import count
from typing import Any, Self
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from playhead.core.errors import BadInput, PlayheadError
from playhead.deployments.api import delete_variable, read_variable, retry_api, write_variable
from playhead.tasks.run_watcher import RunWatcher

CHECKPOINT_PREFIX = "playhead-checkpoint-"
SAVE_SECONDS = 3.0
_VERSION = 1
# An earlier sender stops within 2 s of losing its run. One that is silent for longer is dead.
_HANDOVER_SECONDS = SAVE_SECONDS + 1
_CLAIMS_LIMIT, _LEASE_SECONDS = "playhead-checkpoint-claims", 60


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
    """A `CheckpointStore` with one sender at a time. Entering claims it, or raises.

    It belongs to the run that the variable names until that run is over. A lease could not say
    that, as it ends with its process, and a paused run has none. So the lease only makes runs
    claim one at a time.
    """

    def __init__(self, name: str, watcher: RunWatcher) -> None:
        self._is_shared, self._watcher = bool(name), watcher
        self._run, self._context = str(watcher.run.id), copy_context()
        self._variable = CHECKPOINT_PREFIX + (name or own_checkpoint(watcher.run.id))
        self._checkpoint: dict[str, Any] | None = None
        self.sent_by_others = 0  # earlier runs with this checkpoint
        self.is_stalled = False  # as people were last told

    def __str__(self) -> str:
        return f"The Prefect variable {self._variable}"

    def __enter__(self) -> Self:
        stored, deadline = self.read_unless_taken(), time.monotonic() + _HANDOVER_SECONDS
        while stored.get("sending") and time.monotonic() < deadline:
            self._watcher.sleep(0.5)
            before, stored = stored, self._read()
            if stored != before:
                deadline = time.monotonic() + _HANDOVER_SECONDS
        if not self._is_shared:
            self._take(stored)
            return self
        with _one_at_a_time(self._watcher):
            self._take(self.read_unless_taken())
            retry_api(lambda client: write_variable(client, self._variable, self._value(True)))
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_shared or self._checkpoint or self.is_stalled:
            self._write(sending=False)

    @property
    def sent(self) -> int:
        """By this run, however often it was resumed."""
        saved = self._checkpoint or {}
        return int(saved.get("position", 0) - saved.get("skipped", 0)) - self.sent_by_others

    @property
    def seconds(self) -> float:
        """Of play so far."""
        return float((self._checkpoint or {}).get("seconds", 0))

    def load(self) -> str | None:
        return json.dumps(self._checkpoint) if self._checkpoint else None

    def save(self, checkpoint: str) -> None:
        self._checkpoint = json.loads(checkpoint)
        # The player's threads know nothing of Prefect's settings.
        self._context.copy().run(self._write, sending=True)

    def start_over(self) -> None:
        self._checkpoint, self.sent_by_others = None, 0

    def read_unless_taken(self) -> dict[str, Any]:
        stored = self._read()
        if stored.get("run") != self._run:
            holder = retry_api(lambda client: holder_of(client, stored))
            if holder and holder.state and not holder.state.is_final():
                raise CheckpointInUse(
                    f"The run {holder.id} has this checkpoint, and is {holder.state_name}."
                )
        return stored

    def _read(self) -> dict[str, Any]:
        stored = retry_api(lambda client: read_variable(client, self._variable))
        if stored is None:
            return {}
        if not isinstance(stored, dict) or stored.get("version") != _VERSION:
            raise BadInput(
                f"is no checkpoint of version {_VERSION}. Upgrade Playhead, or delete it.",
                place=str(self),
            )
        return stored

    def _take(self, stored: dict[str, Any]) -> None:
        self._checkpoint, self.is_stalled = stored.get("checkpoint"), stored.get("stalled", False)
        is_ours = stored.get("run") == self._run
        self.sent_by_others = stored.get("sent_by_others", 0) if is_ours else self.sent

    def _value(self, sending: bool) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "run": self._run,
            "sending": sending,
            "checkpoint": self._checkpoint,
            "sent_by_others": self.sent_by_others,
            "stalled": self.is_stalled,
        }

    def _write(self, *, sending: bool) -> None:
        attempts = count()

        def write(client: SyncPrefectClient) -> None:
            # A run that was given up for dead must not take it back from its successor.
            may_be_lost = self._is_shared and (next(attempts) or not self._watcher.is_sure)
            stored = may_be_lost and read_variable(client, self._variable)
            if not stored or stored.get("run") == self._run:
                write_variable(client, self._variable, self._value(sending))

        retry_api(write)


@contextmanager
def _one_at_a_time(watcher: RunWatcher) -> Iterator[None]:
    """Variables have no compare-and-set. The lease of a run that dies here ends by itself."""

    def lease(client: SyncPrefectClient) -> UUID | None:
        try:
            answer = client.increment_concurrency_slots_with_lease(
                [_CLAIMS_LIMIT], 1, "concurrency", _LEASE_SECONDS
            ).json()
        except httpx.HTTPStatusError as error:
            if error.response.status_code != httpx.codes.LOCKED:
                raise
            return None
        if answer["limits"]:
            return UUID(answer["lease_id"])
        with suppress(ObjectAlreadyExists):
            client.upsert_global_concurrency_limit_by_name(_CLAIMS_LIMIT, 1)
        return None

    deadline = time.monotonic() + 3 * _LEASE_SECONDS
    while not (held := retry_api(lease)):
        if time.monotonic() > deadline:
            raise PlayheadError(
                f"Prefect's concurrency limit {_CLAIMS_LIMIT} stays taken. Delete it in the UI, "
                "under Concurrency."
            )
        watcher.sleep(0.3)
    try:
        yield
    finally:
        retry_api(lambda client: client.release_concurrency_slots_with_lease(held))
