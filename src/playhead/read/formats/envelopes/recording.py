"""Playhead's own recordings."""

import logging
import re
from collections.abc import Iterator
from functools import partial

import msgspec

from playhead.core.errors import BadInput
from playhead.core.headers import header_bytes, pack_headers
from playhead.core.recording import FORMAT, VERSION, FirstLine, Line, meant
from playhead.read.files import DataFile
from playhead.read.formats.envelopes.entries import (
    Envelope,
    entries_of,
    is_json,
    opened,
    unfinished_entry,
)
from playhead.read.formats.envelopes.message import Message, pieces_of, timed_records
from playhead.read.formats.json_documents import head_of
from playhead.read.records import Format, ParseJob, ReadSettings

log = logging.getLogger("playhead")

_FIRST_LINE = re.compile(rb'\{\s*"__meta__"\s*:\s*\{\s*"format"\s*:\s*"%b"' % FORMAT.encode())


class _Line(Line, Envelope):
    title = "a recording"

    def message(self) -> Message:
        payload = bytes(self.json) or (self.base64 if self.text is None else self.text.encode())
        key = self.key.encode() if isinstance(self.key, str) else header_bytes(meant(self.key))
        headers = pack_headers([(name, meant(it)) for name, it in self.headers or ()])
        time = self.plays_at or self.time
        return Message(time, payload, key, headers, self.partition, self.offset)


def _topics(file: DataFile) -> list[str]:
    try:
        meta = msgspec.json.decode(head_of(file, 4096).partition(b"\n")[0], type=FirstLine).meta
    except msgspec.DecodeError:
        raise BadInput("its first line is damaged. Copy the file again.", place=file.name) from None
    if meta.version != VERSION:
        raise BadInput(
            f"is a recording of version {meta.version}, and this Playhead reads version "
            f"{VERSION}. Upgrade Playhead.",
            place=file.name,
        )
    return [meta.topic]


def _written(file: DataFile) -> Iterator[tuple[int, bytes]]:
    for place, line in entries_of(file):
        if line.endswith(b"\n") or is_json(line):
            yield place, line
        else:
            log.warning(
                "%s:%d: the recorder was stopped in this line, which is left out. Recording again "
                "completes it.",
                file.name,
                place,
            )


def _read(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    for messages, rejects in pieces_of(opened(_Line, _written(file))):
        yield partial(timed_records, messages, rejects, settings)


RECORDING = Format(
    _read,
    recognises=lambda head: bool(_FIRST_LINE.match(head)),
    topics=_topics,
    unfinished=unfinished_entry,
)
