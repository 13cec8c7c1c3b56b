"""The Python API: the five stages, their options, and what they hand to each other."""

from playhead.core.batch import Batch, emit_time
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, DeliveryFailed, PassingError, PlayheadError
from playhead.core.options import ReplayOptions
from playhead.order import Timeline, Window
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import CheckpointFile, CheckpointStore
from playhead.play.report import Report
from playhead.stages import Loaded, load, merge, pace, send, window
from playhead.targets.base import Opening, Sink, Target
from playhead.targets.eventhub.target import EventHubTarget
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.file.target import FileTarget
from playhead.targets.kafka.target import KafkaTarget
from playhead.targets.stdout.target import StdoutTarget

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
