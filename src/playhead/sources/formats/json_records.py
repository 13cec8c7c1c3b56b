"""Turns JSON objects, one per value of a column, into records. Every JSON format ends here."""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead import columns
from playhead.columns import Column, Numbers
from playhead.limits import NESTING_LEVELS, RECORD_BYTES
from playhead.sources.formats import json_text
from playhead.sources.formats.json_text import BadJson
from playhead.sources.records import Records, digests_of
from playhead.stream import CONTROL_FIELDS
from playhead.tape.writer import Reject

_NULL = msgspec.Raw(b"null")
_DECODING_ERRORS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)


@cache
def _decoder(names: tuple[str, ...], alarms: tuple[str, ...] = ()) -> Callable[[Any], Any]:
    """Checks a whole object but builds only the named fields. It fails on a key in `alarms`."""
    keys = {f"f{number}": key for number, key in enumerate((*names, *alarms))}
    fields: list[Any] = [
        (slot, msgspec.Raw, _NULL) if key in names else (slot, Literal["\0"], "\0")
        for slot, key in keys.items()
    ]
    picked = msgspec.defstruct("Picked", fields, rename=keys, gc=False)
    return msgspec.json.Decoder(picked).decode


def _is_plain(name: str) -> bool:
    """Whether msgspec can have it as a field's name."""
    return name.isprintable() and '"' not in name and "\\" not in name


def json_records(objects: Column, places: Numbers, fields: Sequence[str]) -> Records:
    """`objects` hold no surrounding white space. Empty ones and `__meta__` are passed over."""
    heads = [part for field in fields for part in (field, field.partition(".")[0])]
    names = tuple(dict.fromkeys(filter(_is_plain, heads)))
    alarms = tuple(key for key in ("__meta__", *CONTROL_FIELDS) if key not in names)
    lines: list[bytes] = objects.to_pylist()
    picked, troubled = _decode_all(lines, _decoder(names, alarms))
    troubled += _past_limits(objects, lines)
    if len(alarms) <= len(CONTROL_FIELDS):
        troubled += range(len(lines))
    rejects = []
    if troubled:
        kept = np.ones(len(lines), bool)
        for row in sorted(set(troubled)):
            try:
                line = _mended(lines[row])
            except BadJson as error:
                rejects.append(
                    Reject(int(places[row]), str(error), lines[row].decode(errors="replace"))
                )
                line = None
            if line is None:
                kept[row] = False
            else:
                picked[row] = _decoder(names)(line)
                lines[row] = json_text.without_control_fields(line)
        if not kept.all():
            rows = np.flatnonzero(kept).tolist()
            lines, picked = [lines[row] for row in rows], [picked[row] for row in rows]
        objects, places = columns.from_bytes(lines), places[kept]
    values = partial(_values, lines, picked, names)
    return Records(columns.opened(objects), digests_of(lines), places, values, rejects)


def _decode_all(lines: list[bytes], decode: Callable[[Any], Any]) -> tuple[list[Any], list[int]]:
    """Every line decoded, with None and a note of the row where that fails."""
    picked: list[Any] = []
    failed = []
    rest = map(decode, lines)
    while len(picked) < len(lines):
        try:
            picked.extend(rest)  # keeps what it took before an error, and `rest` goes on after it
        except _DECODING_ERRORS:
            failed.append(len(picked))
            picked.append(None)
    return picked, failed


def _past_limits(objects: Column, lines: list[bytes]) -> list[int]:
    """Rows with a fault that decoding does not notice."""
    sizes = columns.sizes_of(objects)
    long_rows = np.flatnonzero(sizes > 2 * NESTING_LEVELS)
    rows = long_rows[sizes[long_rows] > RECORD_BYTES].tolist()
    if len(long_rows):
        data = np.frombuffer(columns.data_of(objects), np.uint8)
        opening = np.flatnonzero((data | 0x20) == ord("{"))
        counts = np.diff(opening.searchsorted(np.r_[0, sizes.cumsum()]))
        crowded = np.flatnonzero(counts > NESTING_LEVELS).tolist()
        rows += [row for row in crowded if json_text.is_too_deep(lines[row])]
    try:
        objects.cast(columns.TEXT)
    except pa.ArrowInvalid:
        rows += [row for row, line in enumerate(lines) if not line.isascii()]
    return list(rows)


def _mended(line: bytes) -> bytes | None:
    """A line as a usable object, or None if it is no event."""
    if len(line) > RECORD_BYTES:
        raise BadJson(json_text.TOO_LARGE)
    if not line.removeprefix(BOM_UTF8):
        return None
    if json_text.is_too_deep(line):
        raise BadJson(json_text.TOO_DEEP)
    try:
        line = json_text.checked(line).strip()
    except BadJson as error:
        raise BadJson(f"{error} (at byte {error.offset + 1:,} of the record)") from None
    if not line.startswith(b"{"):
        raise BadJson("is not a JSON object")
    return None if json_text.is_meta(line) else line


def _values(lines: list[bytes], picked: list[Any], names: tuple[str, ...], path: str) -> Column:
    """A key that is spelled like the whole path comes before a nested one."""
    head, _, rest = path.partition(".")
    if path not in names:
        return _texts([token_at(line, path) for line in lines])
    texts = _texts(list(map(attrgetter(f"f{names.index(path)}"), picked)))
    if rest and texts.null_count:
        parents = map(attrgetter(f"f{names.index(head)}"), picked)
        texts = pc.coalesce(texts, _texts([token_at(parent, rest) for parent in parents]))
    return texts


def token_at(value: Any, path: str) -> msgspec.Raw:
    """The JSON text at a dotted path, or null."""
    try:
        fields = json_text.FIELDS.decode(value)
    except msgspec.ValidationError:
        return _NULL
    head, _, rest = path.partition(".")
    if path in fields or not rest or head not in fields:
        return fields.get(path, _NULL)
    return token_at(fields[head], rest)


def values_at(documents: Sequence[Any], path: str) -> Column:
    return _texts([token_at(document, path) for document in documents])


def _texts(tokens: list[msgspec.Raw]) -> Column:
    """JSON values as text: a string without its quotes, null as null, all else as written."""
    data = b"\0".join([*tokens, b""])  # no JSON text holds this byte
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0) + 1
    written = pc.binary_slice(columns.cut(data, np.r_[0, ends]), 0, -1).view(columns.TEXT)
    if b"\\" in data:
        strings = [text[0] == '"' and msgspec.json.decode(text) for text in written.to_pylist()]
        plain = pa.array([None if text is False else text for text in strings], columns.TEXT)
        texts = pc.coalesce(plain, written)
    else:
        texts = pc.ascii_trim(written, '"')
    return pc.if_else(pc.equal(written, "null"), None, texts) if b"null" in data else texts
