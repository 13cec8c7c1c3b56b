"""What the five tasks are given."""

from collections.abc import Callable
from typing import TypeAlias

from playhead.core.credentials import SignIn
from playhead.core.options import PaceOptions, RetryOptions, WindowOptions
from playhead.deployments.destinations import Destination
from playhead.stages import Loaded
from playhead.tasks.run_watcher import RunWatcher

Reader: TypeAlias = Callable[[SignIn, Callable[[int], None]], Loaded]


class Job:
    """A plain class, which Prefect passes to a task unopened, and so stores nothing of.

    Runs that name the same `checkpoint` take turns with it. With none, a run has its own.
    """

    def __init__(
        self,
        read: Reader,
        destination: Destination,
        watcher: RunWatcher,
        *,
        pace: PaceOptions | None = None,
        window: WindowOptions | None = None,
        retry: RetryOptions | None = None,
        zone: str = "",
        checkpoint: str = "",
    ) -> None:
        self.read, self.destination, self.watcher = read, destination, watcher
        self.pace, self.window, self.retry = pace, window, retry
        self.zone, self.checkpoint = zone, checkpoint
