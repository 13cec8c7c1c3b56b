"""How any Kafka client, producer or consumer, reaches a target's cluster."""

import logging
from pathlib import Path
from typing import Any

from playhead.core.credentials import SignIn
from playhead.targets.kafka.options import KafkaOptions


def token_scope(target: KafkaOptions) -> str:
    """A token for this scope is good at the first server's host and nowhere else."""
    return f"https://{target.host[0]}/.default"


def client_config(target: KafkaOptions, sign_in: SignIn) -> dict[str, Any]:
    """Settings for confluent-kafka. The client must be polled, or its token is never renewed."""

    def token(_: str) -> tuple[str, float]:
        access = sign_in().get_token(token_scope(target))
        return access.token, float(access.expires_on)

    config: dict[str, Any] = {
        "client.id": "playhead",
        # Azure drops a connection that has been idle for four minutes, and tells nobody.
        "socket.keepalive.enable": True,
        "metadata.max.age.ms": 180_000,
        # Half of this passes between the first server's answer and the connection to a broker.
        "reconnect.backoff.ms": 20,
        # Without a logger, librdkafka writes to stderr itself.
        "logger": logging.getLogger("confluent_kafka"),
        **target.properties,
        "bootstrap.servers": target.bootstrap_servers,
        "security.protocol": target.protocol,
    }
    if target.ca_file:
        config["ssl.ca.location"] = str(Path(target.ca_file).expanduser())
    if target.security == "entra":
        config |= {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": token}
    return config
