"""JSON files: lines, an array, a feature collection, a wrapper, or several documents in a row."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np

from playhead.core import columns, json_text
from playhead.core.limits import MEGABYTE
from playhead.read.files import SHORT_HEAD, DataFile
from playhead.read.formats.json_records import json_records
from playhead.read.formats.json_stream import WRAPPERS, element_pieces, value_ends
from playhead.read.formats.ndjson import read_ndjson
from playhead.read.formats.tables import with_folder_fields
from playhead.read.records import Format, ParseJob, ReadSettings, Records

HEAD_BYTES, LONGEST_HEAD = 64 * 1024, 4 * MEGABYTE
# Two objects, each of which begins a line. A document never has that.
_LINES = re.compile(rb"\{[^\n]*[^\s,\[]\s*\n\{")
_ARRAY = re.compile(rb"\[\s*\{")
WRAPPER = re.compile(rb'\{\s*"(?:%b)"\s*:\s*\[' % "|".join(WRAPPERS).encode())


def trimmed(content: bytes) -> bytes:
    return content.removeprefix(BOM_UTF8).lstrip()


def head_of(file: DataFile, size: int = LONGEST_HEAD) -> bytes:
    return trimmed(file.head(size))


def elements(file: DataFile) -> Iterator[msgspec.Raw]:
    return (element for piece in element_pieces(file) for element in piece)


def is_lines(file: DataFile) -> bool:
    """Whether a file whose name only says JSON has a record on each line."""
    head = _first_lines(file)
    return not head or (bool(_LINES.match(head)) and not _is_documents(head))


def _is_lines_as_named(file: DataFile) -> bool:
    return not _is_documents(_first_lines(file))


def _first_lines(file: DataFile) -> bytes:
    heads = (head_of(file, size) for size in (SHORT_HEAD, HEAD_BYTES))
    return next((it for it in heads if b"\n" in it.rstrip()), None) or head_of(file)


def _is_documents(head: bytes) -> bool:
    """Whether the first line shows that a line is not a record."""
    line = head.partition(b"\n")[0].rstrip()
    if _ARRAY.match(head) or line == b"{":
        return True
    if WRAPPER.match(line):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeDecodeError):
            return len(json_text.FIELDS.decode(line)) == 1
        return True
    if not (line.startswith(b"{") and re.search(rb"\}\s*\{", line)):
        return False
    ends = value_ends(line)
    return bool(len(ends)) and line[ends[0] :].lstrip().startswith(b"{")


def _read(
    has_lines: Callable[[DataFile], bool], file: DataFile, settings: ReadSettings
) -> Iterator[ParseJob]:
    by_line = not settings.options.records and has_lines(file)
    jobs = (read_ndjson if by_line else _read_documents)(file, settings)
    if not file.partitions:
        return jobs
    return (partial(lambda job: with_folder_fields(job(), file, settings), job) for job in jobs)


def _read_documents(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    place = 1
    for piece in filter(None, element_pieces(file, settings.options.records)):
        if place == 1 == len(piece):
            # A line break anywhere in its file compacts a lone object, and its id depends on that.
            text = file.head(len(piece[0]) + HEAD_BYTES).removeprefix(BOM_UTF8)
            if text.strip() == bytes(piece[0]) and re.search(rb"[\r\n]", text):
                piece[0] = msgspec.Raw(text)
        yield partial(_parse, piece, place, settings)
        place += len(piece)


def _parse(piece: Sequence[msgspec.Raw], first_place: int, settings: ReadSettings) -> Records:
    text = b"".join(piece)
    if b"\n" in text or b"\r" in text:
        each = map(bytes, piece)
        objects = columns.from_bytes(
            [json_text.compact(it) if b"\n" in it or b"\r" in it else it for it in each]
        )
    else:
        objects = columns.cut(text, columns.offsets_from(np.fromiter(map(len, piece), np.int64)))
    return json_records(objects, np.arange(first_place, first_place + len(piece)), settings.fields)


JSON = Format(partial(_read, is_lines), is_ndjson=is_lines)
NDJSON = Format(partial(_read, _is_lines_as_named), is_ndjson=_is_lines_as_named)
