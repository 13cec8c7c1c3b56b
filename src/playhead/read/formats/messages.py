"""Message folders: one message a file, timed and labelled by the file's name."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from xml.parsers import expat

import msgspec
import numpy as np

from playhead.core import columns, json_text
from playhead.core.limits import RECORD_BYTES
from playhead.core.payloads import Form
from playhead.read.formats.json_records import values_at
from playhead.read.records import ParseJob, Records, digests_of
from playhead.tape.writer import Reject

MESSAGE_EXTENSIONS = (".json", ".geojson", ".xml")
_NAME = re.compile(r"([0-9]*)(.*)", re.DOTALL)
_LONGEST_OFFSET_MS = 366 * 86_400_000
_PIECE_MESSAGES = 2048


def offset_and_label(name: str) -> tuple[int | None, str]:
    """`0001_Init_msg.json` is due at 1 ms and labelled "Init msg". No digits: untimed."""
    digits, rest = _NAME.findall(PurePosixPath(name).stem)[0]
    return int(digits) if digits else None, rest.replace("_", " ").strip(" -")


def read_messages(names: Sequence[str], contents: Sequence[bytes]) -> Iterator[ParseJob]:
    for start in range(0, len(names), _PIECE_MESSAGES):
        numbers = range(start, min(start + _PIECE_MESSAGES, len(names)))
        yield partial(_parse, names, contents, numbers)


def _parse(names: Sequence[str], contents: Sequence[bytes], numbers: range) -> Records:
    payloads, offsets, rejects = {}, [], []
    for number in numbers:
        try:
            offset = _offset(names[number])
            payloads[number] = _as_json(names[number], contents[number])
            offsets.append(offset)
        except ValueError as error:
            rejects.append(Reject(number, [str(error)], contents[number].decode(errors="replace")))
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
        raise ValueError(
            f"its name starts with {milliseconds}, which as ms from the start of play is past the "
            "limit of a year. If the files hold their own times, list them under `files` in "
            "scenario.yaml"
        )
    return milliseconds * 10**6


def _as_json(name: str, content: bytes) -> bytes:
    if len(content) > RECORD_BYTES:
        raise ValueError(json_text.TOO_LARGE)
    if name.lower().endswith(".xml"):
        return msgspec.json.encode(_xml_text(content))
    if json_text.is_too_deep(content):
        raise ValueError(json_text.TOO_DEEP)
    try:
        return json_text.checked(content)
    except json_text.BadJson as error:
        line = content.count(b"\n", 0, error.offset) + 1
        advice = ". A file with many records must be named .ndjson" * (
            "trailing char" in str(error)
        )
        raise ValueError(f"{error} (line {line}){advice}") from None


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
