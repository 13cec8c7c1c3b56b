"""The five stages of a replay. The CLI, the Prefect tasks and the console all call these."""

from playhead.stages.load import Loaded, load
from playhead.stages.merge import merge
from playhead.stages.pace import pace
from playhead.stages.prepare import prepare
from playhead.stages.send import send
from playhead.stages.window import window

__all__ = ["Loaded", "load", "merge", "pace", "prepare", "send", "window"]
