"""Runs a backfill's slices as child runs, which any worker of the pool may take."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID, uuid4

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound

from playhead.core.errors import PlayheadError
from playhead.deployments import runs
from playhead.deployments.api import retry_api
from playhead.flows.slicing import Slice
from playhead.tasks.run_watcher import RunWatcher

_POLL_SECONDS = 0.25
# After so many in a row, it is the target that fails and not a slice.
_MOST_FAILURES = 3


@dataclass
class Child:
    slice: Slice
    events: int
    name: str
    parameters: dict[str, Any]
    run_id: UUID | None = None
    state: str = "Not started"
    message: str = ""

    @property
    def is_sent(self) -> bool:
        return self.state == "Completed"


class Children:
    """Leaving it cancels the children that are still under way. They resume the next time."""

    def __init__(self, watcher: RunWatcher, parallel: int) -> None:
        self._watcher, self._parallel = watcher, parallel
        self._active: list[Child] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for child in self._active:
            with suppress(PlayheadError):
                runs.cancel(str(child.run_id))

    def run(self, children: Sequence[Child]) -> Iterator[Child]:
        """Start them in order, and yield each as it ends."""
        waiting, failures = deque(children), 0
        while waiting or self._active:
            while waiting and len(self._active) < self._parallel:
                self._start(waiting.popleft())
            self._watcher.sleep(_POLL_SECONDS)
            for child in [child for child in self._active if _has_ended(child)]:
                self._active.remove(child)
                failures = 0 if child.is_sent else failures + 1
                if failures >= _MOST_FAILURES:
                    waiting.clear()
                yield child

    def _start(self, child: Child) -> None:
        self._watcher.check()
        key = str(uuid4())

        def start(client: SyncPrefectClient) -> Any:
            return run_deployment(
                runs.deployment_named(client, "backfill-slice/slice").id,
                parameters=child.parameters,
                flow_run_name=child.name,
                idempotency_key=key,
                timeout=0,
            )

        started: FlowRun = retry_api(start)
        child.run_id = started.id
        self._active.append(child)


def _has_ended(child: Child) -> bool:
    def read(client: SyncPrefectClient) -> FlowRun:
        assert child.run_id
        return client.read_flow_run(child.run_id)

    try:
        state = retry_api(read).state
    except ObjectNotFound:
        child.state = "Deleted"
        return True
    assert state
    child.state, child.message = state.name or "", state.message or ""
    return state.is_final()
