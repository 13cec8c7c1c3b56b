"""Apache Kafka, and whatever speaks its protocol."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from playhead.core.credentials import SignIn
from playhead.targets.base import Finding, Opening, Sink, Target
from playhead.targets.shared_options import HOST, RawOptions, TrustOptions

_KAFKA_PORT = 9092
TOPIC_RULE = "a topic's name is 1 to 249 of the characters a-z A-Z 0-9 . _ -"


def is_topic_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name)) and name not in (".", "..")


def _topic(name: str) -> str:
    if name and not is_topic_name(name):
        raise ValueError(TOPIC_RULE)
    return name


def _servers(text: str) -> str:
    servers = [server.strip() for server in text.split(",")]
    for server in servers:
        found = re.fullmatch(rf"(?:{HOST}|\[[0-9A-Fa-f:.]+\])(?::(\d{{1,5}}))?", server)
        if not (found and 0 < int(found[1] or 1) < 2**16):
            raise ValueError("must be written HOST:PORT, with commas between several")
    return ",".join(servers)


class KafkaTarget(RawOptions, TrustOptions, Target):
    """A Kafka cluster, or the Kafka endpoint of an Event Hubs namespace."""

    bootstrap_servers: Annotated[str, AfterValidator(_servers)] = Field(
        description="HOST:PORT of one or more brokers, with commas between them."
    )
    topic: Annotated[str, AfterValidator(_topic)] = Field(
        "", description="One topic for all events. Default: each stream's name."
    )
    security: Literal["plain", "tls", "entra"] = Field(
        "plain", description="No encryption, TLS, or TLS with an Entra token for Event Hubs."
    )

    @model_validator(mode="after")
    def _security_fits(self) -> Self:
        if self.ca_file and self.security == "plain":
            raise ValueError("--ca-file goes with --security tls or --security entra")
        if ".servicebus." in self.bootstrap_servers.lower() and self.security != "entra":
            raise ValueError("Event Hubs' Kafka endpoint needs --security entra, on port 9093")
        return self

    @property
    def address(self) -> str:
        return f"kafka {self.bootstrap_servers}" + (self.topic and f"/{self.topic}")

    @property
    def host(self) -> tuple[str, int]:
        """The name and port of the first server."""
        server = urlsplit("//" + self.bootstrap_servers.split(",")[0])
        return server.hostname or "", server.port or _KAFKA_PORT

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.kafka.sink import KafkaSink

        return KafkaSink(self, opening)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.targets.doctor import examine_remote
        from playhead.targets.kafka.check import probe_kafka
        from playhead.targets.kafka.client import token_scope

        scope = token_scope(self) if self.security == "entra" else ""
        return examine_remote(self.address, self.host, sign_in, scope, partial(probe_kafka, self))
