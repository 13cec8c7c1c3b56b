"""What the five tasks are given."""

from collections.abc import Callable
from typing import TypeAlias

from playhead.core.credentials import SignIn
from playhead.deployments.destinations import Destination
from playhead.stages import Loaded
from playhead.tasks.progress import ProgressReporter
from playhead.tasks.run_watcher import RunWatcher
from playhead.tasks.stalls import StallAlarm

Loader: TypeAlias = Callable[[SignIn, Callable[[int], None]], Loaded]


class Job:
    """A plain class, which Prefect passes to a task unopened, and so stores nothing of.

    What `load` returns holds the replay's options, for all later tasks. Runs that name the same
    `checkpoint` take turns with it. With none, a run has its own.
    """

    def __init__(
        self,
        load: Loader,
        destination: Destination,
        watcher: RunWatcher,
        *,
        checkpoint: str = "",
        verify: bool = False,
    ) -> None:
        self.load, self.destination, self.watcher = load, destination, watcher
        self.checkpoint, self.verify = checkpoint, verify
        # These last through the retries of `send`.
        self.reporter = ProgressReporter(watcher.run, destination.name)
        self.alarm = StallAlarm(watcher.run, destination.name)
