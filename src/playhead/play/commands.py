"""The one way to steer a play. The console and flow runs give a player the same commands."""

from typing import TypeAlias

import msgspec


class _Command(msgspec.Struct, frozen=True, tag_field="command", tag=str.lower):
    pass


class Pause(_Command, frozen=True):
    pass


class Resume(_Command, frozen=True):
    pass


class Stop(_Command, frozen=True):
    """Play nothing more, and end once the backlog is acknowledged."""


class Step(_Command, frozen=True):
    """Pause, and play the next event that is not muted."""


class Speed(_Command, frozen=True):
    speed: float | None  # None is as fast as possible


class Seek(_Command, frozen=True):
    """Go on from a place in the pass that is playing. A play that has ended stays paused."""

    # Scenario seconds from the start of the pass. Beside an index, it lies in the silence before.
    offset: float | None = None
    index: int | None = None  # of an event in the pass


class Follow(_Command, frozen=True):
    """Set the clock but keep the position: what was passed is sent, and nothing repeats."""

    offset: float
    speed: float  # 0 holds the clock


class Mute(_Command, frozen=True):
    """Pass over the events of these streams from now on, and of no others."""

    streams: tuple[str, ...]


class Loop(_Command, frozen=True):
    """Repeat without end, or end with the pass that is playing."""

    loop: bool


class Send(_Command, frozen=True):
    """Send one event now, muted or not, and leave the position where it is."""

    position: int


Command: TypeAlias = Pause | Resume | Stop | Step | Speed | Seek | Follow | Mute | Loop | Send
