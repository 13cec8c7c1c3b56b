"""The options of sending that hold for every target."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from playhead.core.options.base import Duration, Options, ValueName

_PLAIN_NAME = "^[a-z0-9-]{0,100}$"


def _plain_name(name: str) -> str:
    if not re.fullmatch(_PLAIN_NAME, name):
        raise ValueError("must be up to 100 lower-case letters, digits and dashes, like demo-hub")
    return name


PlainName = Annotated[
    str, AfterValidator(_plain_name), WithJsonSchema({"type": "string", "pattern": _PLAIN_NAME})
]


class IdentityOptions(Options):
    client_id: str = Field("", description="Client id of a user-assigned managed identity.")


class RetryOptions(Options):
    retry_budget: Duration = Field(
        900.0,
        description="How long a target may keep failing before the replay gives up. "
        "Time spent throttled does not count.",
    )


class VerifyOptions(Options):
    verify: bool = Field(
        False, description="Read the target back after sending, and fail unless all is there."
    )


class SharedCheckpoint(Options):
    """For flow runs, whose checkpoints are in Prefect."""

    checkpoint: Annotated[PlainName, ValueName("NAME")] = Field(
        "",
        description="Runs that give the same name here never send at once, and each goes on where "
        "the last stopped. Lower-case letters, digits and dashes.",
    )
