"""Tells a folder of messages, one a file, from a folder of files that hold records."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import xxhash

from playhead.core.errors import BadInput, Setting
from playhead.core.limits import RECORD_BYTES
from playhead.core.options import StreamSettings
from playhead.core.stream import TIME_FIELDS
from playhead.read.formats.json_documents import HEAD_BYTES, WRAPPER, trimmed
from playhead.read.formats.messages import read_messages
from playhead.read.layout import record_field
from playhead.read.names import starts_with_time
from playhead.read.recognising import head_from, recognised
from playhead.read.records import ReadSettings
from playhead.read.storage import Entry, Folder, refuse_irregular
from playhead.read.tape_builder import SourceTape, TapeBuilder

_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_OFFSET = re.compile(r"[0-9]+(?=[-_ .])")
_NEXT_DOCUMENT = re.compile(rb"\}\s*\{")
_DECODER = json.JSONDecoder()


@dataclass
class Messages:
    """A topic's files, with the content of those that are small."""

    folder: Folder
    heads: dict[Entry, bytes] = field(default_factory=dict)

    def record(self, builder: TapeBuilder, settings: ReadSettings) -> SourceTape:
        large = [entry for entry, head in self.heads.items() if len(head) == HEAD_BYTES]
        # Of a file that is too large for a message, only enough is read to tell that.
        whole = dict(zip(large, self.folder.read(large, RECORD_BYTES + 1), strict=True))
        names, contents = [it.name for it in self.heads], list((self.heads | whole).values())
        digest = xxhash.xxh3_128()
        for name, content in zip(names, contents, strict=True):
            digest.update(b"%b\0%d\0%b" % (name.encode(), len(content), content))
        is_stated = settings.options.read_as == "messages"
        return builder.record(
            ("messages", digest.hexdigest()),
            lambda: read_messages(names, contents, any_bytes=is_stated),
            settings,
            settings.stream.name,
            names,
        )


def messages_among(
    folder: Folder, entries: Sequence[Entry], settings: StreamSettings, *, is_among_data: bool
) -> Messages:
    """Those of one folder's files that are messages. The others hold records."""
    is_stated, is_root = settings.read_as == "messages", "/" not in entries[0].name
    is_dated = all(starts_with_time(_base(entry)) for entry in entries)
    is_unlikely = is_root or is_dated or is_among_data or record_field(settings)
    if is_unlikely and not (is_stated or any(map(_has_offset, entries))):
        return Messages(folder)
    refuse_irregular(entries)
    heads = dict(zip(entries, folder.read(entries, HEAD_BYTES), strict=True))
    if is_stated:
        return Messages(folder, heads)
    # A field that none of these files has is meant for another stream.
    names = [f'"{it}"'.encode() for it in re.split(r"[.|+]", record_field(settings)) if it]
    if any(name in head for name in names for head in heads.values()):
        return Messages(folder)
    for entry in entries:
        head = trimmed(heads[entry])
        if entry.size > HEAD_BYTES:
            head = head_from(lambda size: folder.read([entry], size)[0])  # noqa: B023
        if recognised(head, settings):
            del heads[entry]
    return Messages(folder, _at_root(heads) if is_root else _in_topic(heads))


def _in_topic(heads: dict[Entry, bytes]) -> dict[Entry, bytes]:
    records = {entry for entry, head in heads.items() if _holds_records(entry, head)}
    if not records:
        return heads
    for entry in (it for it in heads if it not in records and _has_offset(it)):
        raise BadInput(
            f"is named like one message, but {min(it.name for it in records)} looks like a file "
            "of records.\nIf each file is one message, use ",
            Setting("read_as", "messages"),
            ". If they all hold records, use ",
            Setting("read_as", "records"),
            ".",
            place=entry.name,
        )
    return {}


def _at_root(heads: dict[Entry, bytes]) -> dict[Entry, bytes]:
    """Here a file is usually a stream, so it takes offsets, and a file that can be no stream."""
    single = {entry: head for entry, head in heads.items() if not _holds_records(entry, head)}
    numbered = [entry for entry in single if _has_offset(entry)]
    untimed = [entry for entry in numbered if not _names_a_time(single[entry])]
    if not untimed or not (len(numbered) > 1 or trimmed(single[untimed[0]]).startswith(b"<")):
        return {}
    return {it: head for it, head in single.items() if it in numbered or not _names_a_time(head)}


def _names_a_time(head: bytes) -> bool:
    return any(b'"%b"' % name.encode() in head for name in TIME_FIELDS)


def _holds_records(entry: Entry, head: bytes) -> bool:
    """Whether it is dated, several documents, a wrapper of records, or an array of timed ones."""
    if starts_with_time(_base(entry)):
        return True
    is_array, is_wrapper = (head := trimmed(head)).startswith(b"["), bool(WRAPPER.match(head))
    if not (is_array or is_wrapper or _NEXT_DOCUMENT.search(head)):
        return False  # the usual message, which need not be parsed to tell
    text = head.decode(errors="replace")
    try:
        first, end = _DECODER.raw_decode(text[is_array:].lstrip())
    except (ValueError, RecursionError):
        return is_wrapper
    if not isinstance(first, dict):
        return False
    if not is_array:
        return text[end:].lstrip().startswith("{") or (len(first) == 1 and is_wrapper)
    has_date = any(isinstance(it, str) and _DATE.match(it) for it in first.values())
    return not first.keys().isdisjoint(TIME_FIELDS) or (has_date and not _has_offset(entry))


def _has_offset(entry: Entry) -> bool:
    """In a topic's folder any number is one. At the top, 01_ais.json is a stream."""
    digits = _OFFSET.match(_base(entry))
    is_long = digits and ("/" in entry.name or len(digits[0]) > 2)
    return bool(is_long) and not starts_with_time(_base(entry))


def _base(entry: Entry) -> str:
    return entry.name.rpartition("/")[2]
