"""`--json`, for the commands that print facts."""

import json

from pydantic import Field

from playhead.cli.flags import CliInput
from playhead.core.options import Options, validated


class _Output(Options):
    # A model cannot have a field named json.
    as_json: bool = Field(False, description="Print JSON, for scripts.")


JSON_FLAG = {"json": _Output.model_fields["as_json"]}


def wants_json(given: CliInput) -> bool:
    return validated(_Output, {"as_json": given.values.get("json", False)}).as_json


def as_json(facts: object) -> str:
    """Dataclasses as objects. All ASCII, so that no name can steer a terminal."""
    return json.dumps(facts, default=vars).replace("\x7f", r"\u007f")
