"""Every option, declared once. The CLI, the flows' forms, scenario.yaml and REST build on these."""

from playhead.core.options.base import (
    Duration,
    Location,
    Moment,
    Options,
    Positive,
    Texts,
    ValueName,
    Zone,
    problems_in,
    validated,
)
from playhead.core.options.delivery import (
    IdentityOptions,
    RetryOptions,
    SharedCheckpoint,
    VerifyOptions,
)
from playhead.core.options.loading import FolderOptions, LoadOptions, ReadingOptions
from playhead.core.options.pacing import PaceOptions, WindowOptions
from playhead.core.options.replay import ReplayOptions, StreamSettings
from playhead.core.options.shaping import ShapeOptions

__all__ = [
    "Duration",
    "FolderOptions",
    "IdentityOptions",
    "LoadOptions",
    "Location",
    "Moment",
    "Options",
    "PaceOptions",
    "Positive",
    "ReadingOptions",
    "ReplayOptions",
    "RetryOptions",
    "ShapeOptions",
    "SharedCheckpoint",
    "StreamSettings",
    "Texts",
    "ValueName",
    "VerifyOptions",
    "WindowOptions",
    "Zone",
    "problems_in",
    "validated",
]
