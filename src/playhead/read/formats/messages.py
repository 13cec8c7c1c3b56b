"""Message folders: one message a file, timed and labelled by the file's name."""

from collections.abc import Iterator, Sequence
from functools import partial
from xml.parsers import expat

import msgspec
import numpy as np

from playhead.core import columns, json_text
from playhead.core.errors import Invalid, Setting
from playhead.core.limits import RECORD_BYTES
from playhead.core.payloads import Form, json_value
from playhead.read.formats.json_records import values_at
from playhead.read.names import starts_with_time
from playhead.read.records import ParseJob, Records, digests_of
from playhead.tape.writer import Reject

_JSON_EXTENSIONS = (".json", ".geojson")
MESSAGE_EXTENSIONS = (*_JSON_EXTENSIONS, ".xml")
_LONGEST_OFFSET_MS = 366 * 86_400_000
_PIECE_MESSAGES = 2048


def offset_and_label(name: str) -> tuple[int | None, str]:
    """`0001_Init_msg.json` is due at 1 ms and labelled "Init msg". No digits: untimed."""
    base = name.rpartition("/")[2]
    stem = base.rpartition(".")[0] or base
    rest = stem if starts_with_time(stem) else stem.lstrip("0123456789")
    digits = stem[: len(stem) - len(rest)]
    return int(digits) if digits else None, rest.replace("_", " ").strip(" -")


def read_messages(
    names: Sequence[str], contents: Sequence[bytes], *, any_bytes: bool = False
) -> Iterator[ParseJob]:
    """With `any_bytes`, only a file that is named as JSON or XML has to be that."""
    for start in range(0, len(names), _PIECE_MESSAGES):
        numbers = range(start, min(start + _PIECE_MESSAGES, len(names)))
        yield partial(_parse, names, contents, numbers, any_bytes)


def _parse(
    names: Sequence[str], contents: Sequence[bytes], numbers: range, any_bytes: bool
) -> Records:
    payloads, offsets, rejects = {}, [], []
    for number in numbers:
        try:
            offset = _offset(names[number])
            payloads[number] = _as_json(names[number], contents[number], any_bytes)
            offsets.append(offset)
        except ValueError as error:
            words = error.words if isinstance(error, Invalid) else [str(error)]
            rejects.append(Reject(number, words, contents[number].decode(errors="replace")))
    return Records(
        columns.from_bytes([contents[number] for number in payloads]),
        # The name counts as content: it holds the time.
        digests_of(
            msgspec.msgpack.encode([names[number], contents[number]]) for number in payloads
        ),
        np.array(list(payloads), np.int64),
        partial(values_at, list(payloads.values())),
        rejects,
        offsets=np.array(offsets, np.int64),
        forms=Form.ANY,
    )


def _offset(name: str) -> int:
    milliseconds = offset_and_label(name)[0] or 0
    if milliseconds > _LONGEST_OFFSET_MS:
        raise Invalid(
            f"its name starts with {milliseconds}, which as ms from the start of play is past the "
            "limit of a year. If the files hold their own times, use ",
            Setting("read_as", "records"),
        )
    return milliseconds * 10**6


def _as_json(name: str, content: bytes, any_bytes: bool) -> bytes:
    if len(content) > RECORD_BYTES:
        raise ValueError(json_text.TOO_LARGE)
    if any_bytes and not name.lower().endswith(MESSAGE_EXTENSIONS):
        return json_value(content) or b"null"
    if not name.lower().endswith(_JSON_EXTENSIONS):
        return msgspec.json.encode(_xml_text(content))
    if json_text.is_too_deep(content):
        raise ValueError(json_text.TOO_DEEP)
    try:
        return json_text.checked(content)
    except json_text.BadJson as error:
        line = content.count(b"\n", 0, error.offset) + 1
        raise ValueError(f"{error} (line {line})") from None


def _xml_text(content: bytes) -> str:
    """The document as text, once it is known to be whole. No entity is ever resolved."""
    declared: list[str | None] = [None]

    def refuse_entity(*_: object) -> None:
        raise ValueError("declares an XML entity. Entities are never resolved: remove it")

    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(content, True)
        return content.decode(declared[-1] or "utf-8").removeprefix("\ufeff")
    except expat.ExpatError as error:
        raise ValueError(f"is not well-formed XML: {error}") from None
    except (UnicodeDecodeError, LookupError):
        raise ValueError(json_text.NOT_UTF8) from None
