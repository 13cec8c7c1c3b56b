"""Turns JSON objects, one per value of a column, into records. Every JSON format ends here."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns, json_text
from playhead.core.columns import Column, Numbers
from playhead.core.json_text import BadJson
from playhead.core.limits import NESTING_LEVELS, RECORD_BYTES
from playhead.core.stream import CONTROL_FIELDS
from playhead.read.json_scan import NULL, ended
from playhead.read.records import Records, as_digests, digests_of
from playhead.read.scan_pool import SCAN_POOL
from playhead.tape.writer import Reject


def _is_plain(name: str) -> bool:
    """Whether msgspec can have it as a field's name."""
    return name.isprintable() and '"' not in name and "\\" not in name


def json_records(objects: Column, places: Numbers, fields: Sequence[str]) -> Records:
    """`objects` hold no surrounding white space. Empty ones and `__meta__` are passed over."""
    heads = [part for field in fields for part in (field, field.partition(".")[0])]
    names = tuple(dict.fromkeys(filter(_is_plain, heads)))
    reserved_keys = tuple(key for key in ("__meta__", *CONTROL_FIELDS) if key not in names)
    hashed, tokens, troubled = SCAN_POOL.pick(
        objects, names, reserved_keys if _may_alarm(objects) else ()
    )
    digests, rows = as_digests(hashed), None
    troubled += _past_limits(objects)
    if len(reserved_keys) <= len(CONTROL_FIELDS):
        troubled += range(len(objects))
    mended, rejects = _mend_all(objects, places, sorted(set(troubled)))
    if troubled:
        # Mended records are added at the end, and `rows` puts each in its place.
        rows = np.arange(len(objects))
        rows[troubled] = -1
        rows[list(mended)] = len(objects) + np.arange(len(mended))
        places, rows = places[rows >= 0], rows[rows >= 0]
        lines = list(map(json_text.without_control_fields, mended.values()))
        more = SCAN_POOL.pick(columns.from_bytes(list(mended.values())), names)[1]
        tokens = list(map(b"".join, zip(tokens, more, strict=True)))
        objects = pa.concat_arrays([objects, columns.from_bytes(lines)]).take(rows)
        digests = np.concatenate([digests, digests_of(lines)])[rows]
    values = partial(_values, objects, dict(zip(names, tokens, strict=True)), rows)
    return Records(objects, digests, places, values, rejects)


def _may_alarm(objects: Column) -> bool:
    """Whether any string begins with an underscore or an escape. Alarms cost a fifth more time."""
    data = columns.data_of(objects)
    starts = np.frombuffer(b'"_"\\', np.uint16)
    pairs = (np.frombuffer(it, np.uint16, len(it) // 2) for it in (data, data[1:]))
    return any((it == start).any() for it in pairs for start in starts)


def _mend_all(
    objects: Column, places: Numbers, rows: list[int]
) -> tuple[dict[int, bytes], list[Reject]]:
    mended, rejects = {}, []
    for row in rows:
        line = objects[row].as_py()
        try:
            if usable := _mended(line):
                mended[row] = usable
        except BadJson as error:
            rejects.append(Reject(int(places[row]), [str(error)], line.decode(errors="replace")))
    return mended, rejects


def _past_limits(objects: Column) -> list[int]:
    """Rows with a fault that decoding does not notice."""
    sizes = columns.sizes_of(objects)
    long_rows = np.flatnonzero(sizes > 2 * NESTING_LEVELS)
    rows = long_rows[sizes[long_rows] > RECORD_BYTES].tolist()
    if len(long_rows):
        data = np.frombuffer(columns.data_of(objects), np.uint8)
        opening = np.flatnonzero((data | 0x20) == ord("{"))
        counts = np.diff(opening.searchsorted(np.r_[0, sizes.cumsum()]))
        crowded = np.flatnonzero(counts > NESTING_LEVELS).tolist()
        rows += [row for row in crowded if json_text.is_too_deep(objects[row].as_py())]
    try:
        objects.cast(columns.TEXT)
    except pa.ArrowInvalid:
        rows += [row for row, line in enumerate(objects.to_pylist()) if not line.isascii()]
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


def _values(objects: Column, tokens: dict[str, bytes], rows: Numbers | None, path: str) -> Column:
    """A key that is spelled like the whole path comes before a nested one."""
    head, _, rest = path.partition(".")
    if path not in tokens:
        return values_at(objects.to_pylist(), path)
    texts = _texts(_token_column(tokens[path], rows))
    if rest and texts.null_count:
        texts = pc.coalesce(texts, values_at(_token_column(tokens[head], rows).to_pylist(), rest))
    return texts


def token_at(value: Any, path: str) -> msgspec.Raw:
    """The JSON text at a dotted path, or null."""
    try:
        fields = json_text.FIELDS.decode(value)
    except msgspec.ValidationError:
        return NULL
    head, _, rest = path.partition(".")
    if path in fields or not rest or head not in fields:
        return fields.get(path, NULL)
    return token_at(fields[head], rest)


def values_at(documents: Iterable[Any], path: str) -> Column:
    return _texts(_token_column(ended(token_at(document, path) for document in documents)))


def _token_column(tokens: bytes, rows: Numbers | None = None) -> Column:
    ends = np.flatnonzero(np.frombuffer(tokens, np.uint8) == 0) + 1
    column = pc.binary_slice(columns.cut(tokens, np.r_[0, ends]), 0, -1)
    return column if rows is None else column.take(rows)


def _texts(tokens: Column) -> Column:
    """JSON values as text: a string without its quotes, null as null, all else as written."""
    data, written = bytes(columns.data_of(tokens)), tokens.view(columns.TEXT)
    if b"\\" in data:
        strings = [text[0] == '"' and msgspec.json.decode(text) for text in written.to_pylist()]
        plain = pa.array([None if text is False else text for text in strings], columns.TEXT)
        texts = pc.coalesce(plain, written)
    else:
        texts = pc.ascii_trim(written, '"')
    return pc.if_else(pc.equal(written, "null"), None, texts) if b"null" in data else texts
