"""The Python API: the five stages, their options, and what they hand to each other.

>>> options = ReplayOptions(scenario="01-ais-dark-near-cable", stream=["ais"], end="+60s")
>>> schedule = pace(window(merge(load(options)), options), options)
>>> report = send(schedule, FileTarget(output="ais.ndjson"))  # doctest: +SKIP
"""

from playhead.batch import Batch
from playhead.credentials import SignIn
from playhead.errors import BadInput, DeliveryFailed, PassingError, PlayheadError
from playhead.options import ReplayOptions
from playhead.play.checkpoint import CheckpointFile, CheckpointStore
from playhead.play.report import Report
from playhead.play.schedule import Schedule
from playhead.stages import Loaded, load, merge, pace, send, window
from playhead.targets.base import Opening, Sink, Target
from playhead.targets.file import FileTarget
from playhead.targets.stdout import StdoutTarget
from playhead.timeline import Timeline, Window

__all__ = [
    "BadInput",
    "Batch",
    "CheckpointFile",
    "CheckpointStore",
    "DeliveryFailed",
    "FileTarget",
    "Loaded",
    "Opening",
    "PassingError",
    "PlayheadError",
    "ReplayOptions",
    "Report",
    "Schedule",
    "SignIn",
    "Sink",
    "StdoutTarget",
    "Target",
    "Timeline",
    "Window",
    "load",
    "merge",
    "pace",
    "send",
    "window",
]
