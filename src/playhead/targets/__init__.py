"""Where a replay can go. A new target is one folder and one line here."""

from playhead.targets.base import Target
from playhead.targets.eventhub.target import EventHubTarget
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.file.target import FileTarget
from playhead.targets.http.target import HttpTarget
from playhead.targets.kafka.target import KafkaTarget
from playhead.targets.stdout.target import StdoutTarget

__all__ = ["TARGETS", "Target"]

TARGETS: dict[str, type[Target]] = {
    "stdout": StdoutTarget,
    "file": FileTarget,
    "eventhub": EventHubTarget,
    "eventstream": EventstreamTarget,
    "kafka": KafkaTarget,
    "http": HttpTarget,
}
