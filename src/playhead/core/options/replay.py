"""The one description of a replay, and what it comes to for one stream."""

from typing import Any

from pydantic import BaseModel

from playhead.core.options.delivery import RetryOptions
from playhead.core.options.loading import LoadOptions, ReadingOptions
from playhead.core.options.pacing import PaceOptions, WindowOptions
from playhead.core.options.shaping import MaskKey, ShapeOptions, StreamShape
from playhead.core.options.values import ColumnTypes


class ReplayOptions(MaskKey, RetryOptions, PaceOptions, ShapeOptions, WindowOptions, LoadOptions):
    """Everything about a replay but its target."""

    @staticmethod
    def of(*groups: BaseModel, **changes: Any) -> "ReplayOptions":
        """What some groups of options state of a replay. A later group overrides an earlier."""
        stated = {
            name: getattr(group, name)
            for group in groups
            for name in group.model_fields_set & ReplayOptions.model_fields.keys()
        }
        return ReplayOptions.model_validate(stated | changes)


class StreamSettings(StreamShape, ColumnTypes, ReadingOptions):
    """What scenario.yaml and the options together say of one stream."""
