"""Where a cluster is, how to sign in to it, and which topics events go to."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from playhead.core.errors import BadInput, Invalid, Setting
from playhead.core.text import shortened
from playhead.targets.base import Target
from playhead.targets.kafka.properties import parse_properties, read_properties
from playhead.targets.shared_options import HOST, RawOptions, TrustOptions

_KAFKA_PORT = 9092
_PROTOCOLS = {"plain": "PLAINTEXT", "tls": "SSL", "entra": "SASL_SSL"}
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


class KafkaOptions(RawOptions, TrustOptions, Target):
    bootstrap_servers: Annotated[str, AfterValidator(_servers)] = Field(
        description="HOST:PORT of one or more brokers, with commas between them."
    )
    topic: Annotated[str, AfterValidator(_topic)] = Field(
        "", description="One topic for all events. Default: each stream's name."
    )
    security: Literal["plain", "tls", "entra"] = Field(
        "plain", description="No encryption, TLS, or TLS with an Entra token for Event Hubs."
    )
    # Plain text names a file, which is read at once. A secret is the properties themselves.
    kafka_config: SecretStr = Field(
        SecretStr(""),
        description="Client properties for a password or a client certificate, as kcat takes "
        "them: a file of name=value lines. A block holds the lines, or a JSON object of them.",
    )

    @model_validator(mode="before")
    @classmethod
    def _with_properties(cls, values: Any) -> Any:
        if not (isinstance(values, Mapping) and (config := values.get("kafka_config"))):
            return values
        try:
            if not isinstance(config, SecretStr):
                config = SecretStr(read_properties(str(config)))
            servers = parse_properties(config.get_secret_value()).get("bootstrap.servers")
        except Invalid as error:
            raise Invalid(*error.message, ".", option="kafka_config") from None
        stated = {"bootstrap_servers": servers} if servers else {}
        return {**stated, **values, "kafka_config": config}

    @model_validator(mode="after")
    def _security_fits(self) -> Self:
        tls, entra = Setting("security", "tls"), Setting("security", "entra")
        kinds = {name.partition(".")[0] for name in self.properties}
        if ".servicebus." in self.bootstrap_servers.lower() and self.security != "entra":
            raise Invalid("Event Hubs' Kafka endpoint needs ", entra, ", on port 9093")
        if self.security == "entra" and ("sasl" in kinds or self.protocol != "SASL_SSL"):
            raise Invalid(
                "its sasl and security lines cannot go with ", entra, option="kafka_config"
            )
        if self.security == "tls" and "SSL" not in self.protocol:
            raise Invalid("its security.protocol has no TLS, against ", tls, option="kafka_config")
        if self.ca_file and "SSL" not in self.protocol:
            raise Invalid(Setting("ca_file"), " goes with ", tls, " or ", entra)
        # librdkafka would pass over them in silence.
        if unused := [
            it for it in ("sasl", "ssl") if it in kinds and it.upper() not in self.protocol
        ]:
            needed = "SASL_SSL" if "sasl" in kinds else "SSL"
            words = f"its {unused[0]} lines need the line security.protocol={needed}"
            raise Invalid(words, option="kafka_config")
        return self

    @property
    def properties(self) -> dict[str, str]:
        return parse_properties(self.kafka_config.get_secret_value())

    @property
    def protocol(self) -> str:
        return self.properties.get("security.protocol", _PROTOCOLS[self.security]).upper()

    @property
    def address(self) -> str:
        return f"kafka {self.bootstrap_servers}" + (self.topic and f"/{self.topic}")

    @property
    def host(self) -> tuple[str, int]:
        """The name and port of the first server."""
        server = urlsplit("//" + self.bootstrap_servers.split(",")[0])
        return server.hostname or "", server.port or _KAFKA_PORT

    def topics_of(self, streams: Sequence[str]) -> list[str]:
        """The topic of each stream."""
        if self.topic:
            return [self.topic] * max(len(streams), 1)
        for stream in streams:
            if not is_topic_name(stream):
                raise BadInput(
                    f"The stream {shortened(stream)!r} cannot name a Kafka topic: {TOPIC_RULE}.\n"
                    "Give it another name with ",
                    Setting("rename_stream"),
                    ", or name one topic for all with ",
                    Setting("topic"),
                    ".",
                )
        return list(streams)
