"""The Python API: the five stages, their options, and what they hand to each other."""

from playhead.batch import Batch, emit_time
from playhead.credentials import SignIn
from playhead.errors import BadInput, DeliveryFailed, PassingError, PlayheadError
from playhead.options import ReplayOptions
from playhead.play.checkpoint import CheckpointFile, CheckpointStore
from playhead.play.report import Report
from playhead.play.schedule import Schedule
from playhead.stages import Loaded, load, merge, pace, send, window
from playhead.targets.base import Opening, Sink, Target
from playhead.targets.eventhub import EventHubTarget
from playhead.targets.eventstream import EventstreamTarget
from playhead.targets.file import FileTarget
from playhead.targets.kafka import KafkaTarget
from playhead.targets.stdout import StdoutTarget
from playhead.timeline import Timeline, Window

__all__ = [
    "BadInput",
    "Batch",
    "CheckpointFile",
    "CheckpointStore",
    "DeliveryFailed",
    "EventHubTarget",
    "EventstreamTarget",
    "FileTarget",
    "KafkaTarget",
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
    "emit_time",
    "load",
    "merge",
    "pace",
    "send",
    "window",
]
