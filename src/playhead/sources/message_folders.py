"""Loads a topic's folder, in which a file is a message unless it is a topic log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import xxhash

from playhead.limits import RECORD_BYTES
from playhead.sources.formats.messages import read_messages
from playhead.sources.formats.topic_log import is_topic_log
from playhead.sources.recorder import Recorder, Recording
from playhead.sources.records import Rules
from playhead.sources.storage import Entry, Folder


@dataclass
class TopicFolder:
    names: list[str]
    contents: list[bytes]
    logs: list[Entry]

    def record(self, recorder: Recorder, rules: Rules) -> Recording:
        digest = xxhash.xxh3_128()
        for name, content in zip(self.names, self.contents, strict=True):
            digest.update(b"%b\0%d\0%b" % (name.encode(), len(content), content))
        return recorder.record(
            ("messages", digest.hexdigest()),
            lambda: read_messages(self.names, self.contents),
            replace(rules, stream=replace(rules.stream, is_messages=True)),
            rules.stream.name,
            self.names,
        )


def read_topic_folder(folder: Folder, entries: Sequence[Entry]) -> TopicFolder:
    topic = TopicFolder([], [], [])
    # Of a file that is too large for a message, only enough is read to tell that.
    contents = folder.read(entries, RECORD_BYTES + 1)
    for entry, content in zip(entries, contents, strict=True):
        if is_topic_log(content):
            topic.logs.append(entry)
        else:
            topic.names.append(entry.name)
            topic.contents.append(content)
    return topic
