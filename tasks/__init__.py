"""The five stages as Prefect tasks. They hand each other small handles, and never events."""

from playhead.tasks.job import Job
from playhead.tasks.send import send
from playhead.tasks.stages import load, merge, pace, window

__all__ = ["Job", "load", "merge", "pace", "send", "window"]
