"""Many sorted runs, read as one sequence of events."""

from playhead.order.timeline import Timeline
from playhead.order.window import Window

__all__ = ["Timeline", "Window"]
