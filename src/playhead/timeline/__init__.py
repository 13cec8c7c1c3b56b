"""Many sorted runs, read as one sequence of events."""

from playhead.timeline.timeline import Timeline
from playhead.timeline.window import Window

__all__ = ["Timeline", "Window"]
