""".json and .geojson files: an array, a feature collection, a topic log, one object, or NDJSON."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import msgspec
import numpy as np

from playhead.core import columns, json_text
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.formats.json_records import json_records
from playhead.read.formats.ndjson import PIECE_BYTES, read_ndjson
from playhead.read.formats.topic_log import read_topic_log, topics_of
from playhead.read.records import Format, ParseJob, ReadSettings, Records

# Two objects, each of which begins a line. A document never has that.
_LINES = re.compile(rb"\{[^\n]*[^\s,\[]\s*\n\{")
_ARRAY = re.compile(rb"\[\s*\{")
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])


def head_of(file: DataFile, size: int = 4 * MEGABYTE) -> bytes:
    with file.path.open("rb") as stream:
        return stream.read(size).removeprefix(BOM_UTF8).lstrip()


def topics_in(log: DataFile) -> list[str]:
    return topics_of(_elements(log))


def read_json(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    head = head_of(file)
    if not head or _LINES.match(head):
        yield from read_ndjson(file, settings)
        return
    elements = _elements(file)
    if settings.topic:
        yield from read_topic_log(elements, settings)
        return
    filled = np.cumsum(np.fromiter(map(len, elements), np.int64)) // PIECE_BYTES
    edges = [0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(elements)]
    for start, stop in pairwise(edges):
        yield partial(_parse, elements[start:stop], start + 1, settings)


def _elements(file: DataFile) -> list[msgspec.Raw]:
    content = file.path.read_bytes()
    try:
        document = json_text.checked(content)
    except json_text.BadJson as error:
        line = content.count(b"\n", 0, error.offset) + 1
        raise BadInput(f"{file.name}:{line}: {error}.") from None
    try:
        fields = json_text.FIELDS.decode(document)
    except msgspec.ValidationError:
        fields = {"type": msgspec.Raw(b'"FeatureCollection"'), "features": msgspec.Raw(document)}
    if bytes(fields.get("type", b"")) != b'"FeatureCollection"':
        return [msgspec.Raw(document)]
    try:
        return _ELEMENTS.decode(fields.get("features", b"null"))
    except msgspec.ValidationError:
        raise BadInput(
            f"{file.name}: holds no array of records and no array of features."
        ) from None


def _parse(elements: Sequence[msgspec.Raw], first_place: int, settings: ReadSettings) -> Records:
    objects = columns.from_bytes(
        [json_text.compact(it) if b"\n" in it or b"\r" in it else it for it in map(bytes, elements)]
    )
    return json_records(
        objects, np.arange(first_place, first_place + len(elements)), settings.fields
    )


def _read_lines_or_array(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    return (read_json if _ARRAY.match(head_of(file, 64)) else read_ndjson)(file, settings)


JSON = Format(read_json)
NDJSON = Format(_read_lines_or_array)
