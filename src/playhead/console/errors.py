"""Refusals that have an HTTP status of their own."""

from playhead.core.errors import PlayheadError


class NotFound(PlayheadError):
    """The request names something that is not there, or no longer."""


class Conflict(PlayheadError):
    """The request is well formed, but not possible as things stand."""
