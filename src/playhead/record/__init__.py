"""Recording a topic or a hub as a scenario."""

from playhead.record.options import RecordOptions
from playhead.record.recorder import record
from playhead.record.report import RecordReport

__all__ = ["RecordOptions", "RecordReport", "record"]
