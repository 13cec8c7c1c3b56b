"""Apache Kafka, and whatever speaks its protocol."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from playhead.core.credentials import SignIn
from playhead.targets.base import Finding, Framing, Opening, Sink
from playhead.targets.kafka.options import KafkaOptions

if TYPE_CHECKING:
    from playhead.targets.reader import Reader


class KafkaTarget(KafkaOptions):
    """A Kafka cluster, or the Kafka endpoint of an Event Hubs namespace."""

    @property
    def framing(self) -> Framing:
        return Framing(messages_apart=True, records_apart=self.raw, has_keys=True)

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.kafka.sink import KafkaSink

        return KafkaSink(self, opening)

    def open_reader(self, topics: Sequence[str], sign_in: SignIn) -> "Reader":
        from playhead.targets.kafka.connection import signed_in
        from playhead.targets.kafka.reader import KafkaReader

        return KafkaReader(self, sorted(set(self.topics_of(topics))), signed_in(self, sign_in))

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.targets.doctor import examine_remote
        from playhead.targets.kafka.check import probe_kafka
        from playhead.targets.kafka.client import token_scope

        scope = token_scope(self) if self.security == "entra" else ""
        return examine_remote(self.address, self.host, sign_in, scope, partial(probe_kafka, self))
