"""Whether a replay to a cluster would work."""

from contextlib import closing

from playhead.core.credentials import SignIn
from playhead.core.text import counted
from playhead.targets.base import Finding
from playhead.targets.kafka.producer import KafkaProducer
from playhead.targets.kafka.target import KafkaTarget


def probe_kafka(target: KafkaTarget, sign_in: SignIn) -> list[Finding]:
    with closing(KafkaProducer(target, sign_in)) as producer:
        cluster = producer.metadata()  # asking for one topic by name could create it
    seen = f"{counted(len(cluster.brokers), 'broker')} and {counted(len(cluster.topics), 'topic')}"
    unknown = "Only sending a record shows whether a topic may be written to."
    if target.topic and target.topic not in cluster.topics:
        unknown += (
            f"\nThis client sees no topic {target.topic}. Create it, unless the cluster does so "
            "on first use."
        )
    return [
        Finding("Network", "ok", f"The cluster has {seen}."),
        Finding("Permission", "not checked", unknown),
    ]
