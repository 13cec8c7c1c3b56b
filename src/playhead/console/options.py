"""The options of the server itself."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from playhead.core.errors import Invalid, Setting
from playhead.core.options import Duration, Options
from playhead.targets.shared_options import is_loopback


def _token(token: str) -> str:
    if token and not re.fullmatch(r"[!-~]{16,256}", token):
        raise ValueError("must be 16 to 256 ASCII characters with no space among them")
    return token


class ServerOptions(Options):
    host: Annotated[str, Field(min_length=1)] = Field(
        "127.0.0.1", description="Address to listen on. Any but loopback needs a token."
    )
    port: Annotated[int, Field(ge=0, le=65535)] = Field(
        4300, description="Port to listen on; 0 takes a free one."
    )
    token: Annotated[str, AfterValidator(_token)] = Field(
        "",
        repr=False,
        description="Secret that every caller must present. Set PLAYHEAD_TOKEN to keep it out of "
        "the process list.",
    )
    allow_host: list[str] = Field(
        [], description="A further name that callers reach this server by. Repeatable."
    )

    @model_validator(mode="after")
    def _others_need_a_token(self) -> Self:
        if not self.token and not all(
            is_loopback(it.lower()) for it in (self.host, *self.allow_host)
        ):
            raise Invalid(
                *(Setting("host"), ", ", Setting("allow_host")),
                ": other machines could start replays, so this needs a token. "
                "Set PLAYHEAD_TOKEN to a secret of 16 characters or more.",
            )
        return self


class ClockOptions(Options):
    clock_topic: str = Field(
        "", description="Kafka topic with clock messages, on the Kafka target's cluster."
    )
    clock_silence: Duration = Field(
        10.0, description="How long the clock may send nothing before it is shown as silent."
    )
