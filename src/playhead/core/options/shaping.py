"""The options that change which events are sent, and what they hold."""

from playhead.core.options.base import Options, Texts


class ShapeOptions(Options):
    """How a replay is shaped."""


class StreamShape(Options):
    """How scenario.yaml shapes a stream."""

    where: dict[str, Texts] = {}  # noqa: RUF012 - pydantic copies defaults
    retime_fields: Texts = []  # noqa: RUF012
