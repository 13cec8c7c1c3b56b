"""Races, replayed lap by lap: a load stage of their own, then the same four as any scenario."""

from typing import TYPE_CHECKING

from playhead.core.credentials import SignIn
from playhead.laps.dry_run import DryRunTarget
from playhead.laps.options import LapsOptions

if TYPE_CHECKING:
    from playhead.stages import Loaded

__all__ = ["DryRunTarget", "LapsOptions", "load_laps"]


def load_laps(options: LapsOptions, sign_in: SignIn | None = None) -> "Loaded":
    """The chosen laps as the stream `laps`, in a scenario that has the race's id."""
    # Imported late, so that the options alone cost no Arrow.
    from playhead.laps.load import load_race

    return load_race(options, sign_in)
