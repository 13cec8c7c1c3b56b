"""Starting, watching and steering replay flow runs, for `playhead submit` and the console.

Every function is synchronous and thread-safe, and raises `PlayheadError`.
"""

from dataclasses import dataclass

from playhead.options import ReplayOptions


@dataclass(frozen=True)
class RunLink:
    id: str
    name: str
    url: str  # the run's page in Prefect's UI


@dataclass(frozen=True)
class RunStatus:
    link: RunLink
    scenario: str
    state: str  # Prefect's name for it, such as Scheduled, Running, Completed or Crashed
    is_over: bool
    message: str = ""  # why it ended
    sent: int = 0
    position: int = 0
    offset: float = 0.0  # scenario seconds from the start of the pass that is playing
    length: float = 0.0  # scenario seconds in one pass
    speed: float | None = None  # None is as fast as possible
    paused: bool = False
    lag: float = 0.0


def target_blocks() -> list[str]:
    raise NotImplementedError


def start_replay(options: ReplayOptions, target_block: str = "") -> RunLink:
    raise NotImplementedError


def replay_runs() -> list[RunStatus]:
    raise NotImplementedError


def run_status(run_id: str) -> RunStatus:
    raise NotImplementedError


def steer(
    run_id: str,
    *,
    paused: bool | None = None,
    speed: float | None = None,
    offset: float | None = None,
) -> None:
    raise NotImplementedError


def cancel(run_id: str) -> None:
    raise NotImplementedError
