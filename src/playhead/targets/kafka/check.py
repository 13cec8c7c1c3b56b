"""Whether a replay to a cluster would work, and whether it could be read back."""

from contextlib import closing

from playhead.core.credentials import SignIn
from playhead.core.errors import PlayheadError, Refused, Setting, worded
from playhead.core.text import counted
from playhead.targets.base import Finding
from playhead.targets.kafka.options import KafkaOptions
from playhead.targets.kafka.reader import KafkaReader

_UNKNOWN = "Only sending a record shows whether a topic may be written to."


def probe_kafka(target: KafkaOptions, sign_in: SignIn) -> list[Finding]:
    # A producer that asks for a topic by name may create it. A reader does not.
    with closing(KafkaReader(target, [target.topic], sign_in)) as reader:
        cluster = reader.metadata(target.topic or None)
        seen = counted(len(cluster.brokers), "broker")
        if not target.topic:
            seen += f" and {counted(len(cluster.topics), 'topic')}"
        network = Finding("Network", "ok", f"The cluster has {seen}.")
        if not target.topic:
            words = "Rights are given for a topic. Name one with ", Setting("topic"), "."
            return [network, Finding("Permission", "not checked", worded(words))]
        if not (error := cluster.topics[target.topic].error):
            return [network, _writing(reader, target.topic), _reading(reader)]
    if error.name() == "TOPIC_AUTHORIZATION_FAILED":
        raise Refused(f"This client has no right to the topic {target.topic}. Let it write to it.")
    missing = (
        f"{_UNKNOWN}\nThis client sees no topic {target.topic}. Create it, unless the cluster does "
        "so on first use."
    )
    return [network, Finding("Permission", "not checked", missing)]


def _writing(reader: KafkaReader, topic: str) -> Finding:
    if not (rights := reader.rights_to(topic)):
        return Finding("Permission", "not checked", _UNKNOWN)
    if "WRITE" in rights:
        return Finding("Permission", "ok", f"This client may write to {topic}.")
    refusal = f"This client may not write to {topic}. Let it, unless it is only to record."
    return Finding("Permission", "failed", refusal)


def _reading(reader: KafkaReader) -> Finding:
    try:
        reader.try_reading()
    except PlayheadError as error:
        return Finding("Reading", "warning", f"Only recording and verifying need to read.\n{error}")
    return Finding("Reading", "ok", "This client may read the topic.")
