"""Refusals that have an HTTP status of their own, and how the console words any error."""

from playhead.console.bodies import PlayRequest, RunRequest, Selection
from playhead.core.errors import PlayheadError, Setting, as_flag, as_manifest_key
from playhead.read.manifest import Manifest

_REQUEST_FIELDS = {
    "at",
    *PlayRequest.model_fields,
    *RunRequest.model_fields,
    *Selection.model_fields,
}


class NotFound(PlayheadError):
    """The request names something that is not there, or no longer."""


class Conflict(PlayheadError):
    """The request is well formed, but not possible as things stand."""


def for_files(setting: Setting) -> str:
    """What scenario.yaml cannot say, the server was told when it was started."""
    return as_manifest_key(setting) if setting.name in Manifest.model_fields else as_flag(setting)


def for_requests(setting: Setting) -> str:
    if setting.name in _REQUEST_FIELDS and not setting.in_manifest:
        return f"{setting.name} {setting.value}".rstrip()
    return for_files(setting)
