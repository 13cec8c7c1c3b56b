"""Loads a topic's folder, in which a file is a message unless it is a topic log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import xxhash

from playhead.core.limits import RECORD_BYTES
from playhead.read.formats.messages import read_messages
from playhead.read.formats.topic_log import is_topic_log
from playhead.read.records import ReadSettings
from playhead.read.storage import Entry, Folder
from playhead.read.tape_builder import SourceTape, TapeBuilder


@dataclass
class TopicFolder:
    names: list[str]
    contents: list[bytes]
    logs: list[Entry]

    def record(self, builder: TapeBuilder, settings: ReadSettings) -> SourceTape:
        digest = xxhash.xxh3_128()
        for name, content in zip(self.names, self.contents, strict=True):
            digest.update(b"%b\0%d\0%b" % (name.encode(), len(content), content))
        return builder.record(
            ("messages", digest.hexdigest()),
            lambda: read_messages(self.names, self.contents),
            replace(settings, stream=replace(settings.stream, is_messages=True)),
            settings.stream.name,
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
