"""The one reader of envelopes in JSON, as lines, as an array, or one to a file."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, ClassVar

import msgspec

from playhead.core import json_text
from playhead.core.errors import BadInput, Invalid
from playhead.core.headers import pack_headers
from playhead.core.limits import NESTING_LEVELS, RECORD_BYTES
from playhead.read.files import DataFile
from playhead.read.formats.envelopes.message import Message, pieces_of, timed_records
from playhead.read.formats.json_documents import elements, head_of
from playhead.read.formats.recognition import placed
from playhead.read.growth import unfinished_line
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.tape.writer import Reject

NULL = msgspec.Raw(b"null")
_STRING = msgspec.json.Decoder(str)
_HEADER_FIELDS = ("key", "name"), ("value", "stringValue")


class Envelope(msgspec.Struct, gc=False, kw_only=True):
    """Declares one kind: its fields, how to tell it, and the message in it."""

    title: ClassVar[str]  # as errors name it
    mark: ClassVar[bytes]  # in every file of this kind, so that most others are told at once
    grows: ClassVar[bool] = False  # by lines, while its writer runs
    has_fields: ClassVar[bool] = False  # that options may name

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        """Whether a file that begins with this entry is of this kind."""
        raise NotImplementedError

    def message(self) -> Message:
        """Raises `ValueError` with the reason if there is none."""
        raise NotImplementedError

    @classmethod
    def records(
        cls, messages: list[Message], rejects: list[Reject], settings: ReadSettings
    ) -> list[Callable[[], Records]]:
        return [partial(timed_records, messages, rejects, settings)]


class _Topic(msgspec.Struct):
    topic: str = ""


def format_of(kind: type[Envelope], *, names_topics: bool = False) -> Format:
    def recognises(head: bytes) -> bool:
        first = kind.mark in head and _first_entry(head)
        return isinstance(first, dict) and kind.claims(first, head.startswith(b"["))

    return Format(
        partial(_read, kind),
        recognises=recognises,
        topics=(lambda file: list(dict.fromkeys(_topics(file)))) if names_topics else placed,
        unfinished=unfinished_entry if kind.grows else None,
    )


@lru_cache(maxsize=1)
def _first_entry(head: bytes) -> object:
    with suppress(ValueError, RecursionError):
        text = head.removeprefix(b"[").lstrip().decode(errors="replace")
        return json.JSONDecoder().raw_decode(text)[0]
    return None


def is_json(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return bool(msgspec.json.decode(line, type=msgspec.Raw))
    return False


def _has_lines(file: DataFile) -> bool:
    head = head_of(file)
    return head.startswith(b"{") and is_json(head.partition(b"\n")[0])


def unfinished_entry(file: DataFile, settings: ReadSettings, comes_back: bool) -> int:
    is_cut = comes_back and not is_json(file.last_line) and _has_lines(file)
    return unfinished_line(file, is_cut=is_cut)


def _topics(file: DataFile) -> Iterator[str]:
    decode = msgspec.json.Decoder(_Topic).decode
    for _, entry in entries_of(file):
        with suppress(ValueError, RecursionError):
            yield from filter(None, [decode(entry).topic])


def entries_of(file: DataFile) -> Iterator[tuple[int, Any]]:
    """Each with its line, or its number in the array."""
    if not _has_lines(file):
        yield from enumerate(elements(file), 1)
        return
    with file.path.open("rb") as stream:
        left = file.size
        for place, line in enumerate(iter(partial(stream.readline, RECORD_BYTES + 2), b""), 1):
            if len(line) > RECORD_BYTES + 1:
                raise BadInput(f"{json_text.TOO_LARGE}.", place=file.name, line=place)
            if left <= 0:
                return
            left -= len(line)
            if not line.isspace():
                yield place, line if place > 1 else line.removeprefix(BOM_UTF8)


def _read(kind: type[Envelope], file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    # Entries that cannot be read have no topic. They are counted once, with the file's first.
    takes_rejects = not settings.topic or next(_topics(file), settings.topic) == settings.topic
    found = (
        it
        for it in opened(kind, entries_of(file))
        if (takes_rejects if isinstance(it, Reject) else it.topic in ("", settings.topic))
    )
    for messages, rejects in pieces_of(found):
        yield from kind.records(messages, rejects, settings)


def opened(kind: type[Envelope], entries: Iterator[tuple[int, Any]]) -> Iterator[Message | Reject]:
    decode = msgspec.json.Decoder(kind).decode
    for place, entry in entries:
        try:
            if kind.has_fields and len(entry) > 2 * NESTING_LEVELS:
                _check_limits(bytes(entry))
            message = decode(entry).message()
        except (ValueError, RecursionError) as error:
            if not json_text.is_meta(entry):
                why = error.message if isinstance(error, Invalid) else [_why(kind, error)]
                yield Reject(place, why, bytes(entry).decode(errors="replace").strip())
            continue
        message.place = place
        if kind.has_fields:
            message.envelope = entry
        yield message


def _check_limits(entry: bytes) -> None:
    if len(entry) > RECORD_BYTES:
        raise Invalid(json_text.TOO_LARGE)
    if json_text.is_too_deep(entry):
        raise Invalid(json_text.TOO_DEEP)


def _why(kind: type[Envelope], error: Exception) -> str:
    if isinstance(error, RecursionError):
        return json_text.TOO_DEEP
    return f"is no entry of {kind.title}: {str(error).replace('`', '').replace('$.', '')}"


def as_sent(token: msgspec.Raw) -> bytes | None:
    """A string stands for its own bytes, null for none, and other JSON for its text."""
    text = bytes(token)
    if not text.startswith(b'"'):
        return None if text == b"null" else text
    try:
        return _STRING.decode(text).encode()
    except ValueError:  # kcat writes bytes that are not UTF-8 as they are
        string: str = json.loads(text.decode(errors="surrogateescape"))
        return string.encode(errors="surrogateescape")


def headers_in(
    token: msgspec.Raw, bytes_of: Callable[[msgspec.Raw], bytes | None] = as_sent
) -> bytes:
    """Packed, from an object, a list of `{key, value}`, or a list of names and values in turn."""
    text = bytes(token)
    if text in (b"null", b"[]", b"{}"):
        return b""
    if text.startswith(b"{"):
        return pack_headers([(k, bytes_of(v)) for k, v in json_text.FIELDS.decode(text).items()])
    parts = msgspec.json.decode(text, type=list[msgspec.Raw])
    if parts and bytes(parts[0]).startswith(b"{"):
        parts = [
            next((fields[name] for name in names if name in fields), NULL)
            for fields in map(json_text.FIELDS.decode, parts)
            for names in _HEADER_FIELDS
        ]
    pairs = zip(map(_STRING.decode, parts[::2]), map(bytes_of, parts[1::2]), strict=True)
    return pack_headers(list(pairs))
