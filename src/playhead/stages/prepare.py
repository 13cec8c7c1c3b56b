"""The four stages before sending, as one call."""

from collections.abc import Callable

from playhead.core.credentials import SignIn
from playhead.core.options import LoadOptions
from playhead.order.schedule import Schedule
from playhead.stages.load import Loaded, load
from playhead.stages.merge import merge
from playhead.stages.pace import pace
from playhead.stages.window import window


def prepare(
    source: LoadOptions | Loaded,
    sign_in: SignIn | None = None,
    on_events: Callable[[int], None] = lambda count: None,
) -> Schedule:
    """What a replay would send, and when. `source` is its options, or what they have loaded."""
    loaded = (
        source if isinstance(source, Loaded) else load(source, sign_in, on_events, window_only=True)
    )
    return pace(window(merge(loaded)))
