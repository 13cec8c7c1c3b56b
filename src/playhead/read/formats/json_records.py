"""Turns JSON objects, one per value of a column, into records. Every JSON format ends here."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns, json_text
from playhead.core.columns import Column, Numbers
from playhead.core.json_text import BadJson
from playhead.core.limits import RECORD_BYTES
from playhead.core.stream import CONTROL_FIELDS
from playhead.read.json_scan import NULL, Keys, Scan, ended, scan_objects
from playhead.read.records import Records, as_digests, digests_of
from playhead.read.scan_pool import SCAN_POOL
from playhead.tape.source import LinesInFile, as_column
from playhead.tape.writer import Reject

_RESERVED_KEYS = ("__meta__", *CONTROL_FIELDS)


def _is_plain(name: str) -> bool:
    """Whether msgspec can have it as a field's name."""
    return name.isprintable() and '"' not in name and "\\" not in name


def keys_to_scan(fields: Sequence[str]) -> Keys:
    """The keys whose values are wanted, and those that call for a closer look at a record."""
    heads = [part for field in fields for part in (field, field.partition(".")[0])]
    names = tuple(dict.fromkeys(filter(_is_plain, heads)))
    return names, tuple(key for key in _RESERVED_KEYS if key not in names)


def json_records(objects: Column, places: Numbers, fields: Sequence[str]) -> Records:
    """`objects` hold no surrounding white space. Empty ones and `__meta__` are passed over."""
    names, reserved_keys = keys_to_scan(fields)
    return scanned_records(objects, places, names, _scan(objects, names, reserved_keys))


def _scan(objects: Column, names: tuple[str, ...], reserved_keys: tuple[str, ...] = ()) -> Scan:
    data, sizes = bytes(columns.data_of(objects)), columns.sizes_of(objects).tolist()
    return SCAN_POOL.run(len(data), scan_objects, data, sizes, names, reserved_keys)


def scanned_records(
    objects: Column | LinesInFile, places: Numbers, names: tuple[str, ...], scan: Scan
) -> Records:
    digests, tokens, rows = as_digests(scan.digests), list(map(bytes, scan.tokens)), None
    doubtful = (
        np.array(sorted(set(scan.doubtful)), np.int64)
        if set(names).isdisjoint(_RESERVED_KEYS)
        else np.arange(len(places))
    )
    rejects: list[Reject] = []
    if len(doubtful):
        lines = dict(
            zip(doubtful.tolist(), as_column(objects.take(doubtful)).to_pylist(), strict=True)
        )
        usable, rejects = _mend_all(lines, places)
        cleaned = {row: json_text.without_control_fields(line) for row, line in usable.items()}
        mended = {row: line for row, line in cleaned.items() if line != lines[row]}
        kept = np.delete(np.arange(len(places)), list(lines.keys() - usable.keys()))
        # What was looked at again is added at the end, and `rows` puts each in its place.
        rows = _with_added(len(places), usable)[kept]
        more = _scan(columns.from_bytes(list(usable.values())), names).tokens
        tokens = list(map(b"".join, zip(tokens, more, strict=True)))
        if mended:
            objects = pa.concat_arrays(
                [as_column(objects), columns.from_bytes(list(mended.values()))]
            )
            digests = np.concatenate([digests, digests_of(mended.values())])
        order = _with_added(len(places), mended)[kept]
        objects, digests, places = objects.take(order), digests[order], places[kept]
    values = partial(_values, objects, dict(zip(names, tokens, strict=True)), rows)
    return Records(objects, digests, places, values, rejects)


def _with_added(count: int, added: Collection[int]) -> Numbers:
    rows = np.arange(count)
    rows[list(added)] = count + np.arange(len(added))
    return rows


def _mend_all(lines: dict[int, bytes], places: Numbers) -> tuple[dict[int, bytes], list[Reject]]:
    mended, rejects = {}, []
    for row, line in lines.items():
        try:
            if usable := _mended(line):
                mended[row] = usable
        except BadJson as error:
            rejects.append(Reject(int(places[row]), [str(error)], line.decode(errors="replace")))
    return mended, rejects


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


def _values(
    objects: Column | LinesInFile, tokens: dict[str, bytes], rows: Numbers | None, path: str
) -> Column:
    """A key that is spelled like the whole path comes before a nested one."""
    head, _, rest = path.partition(".")
    if not _is_plain(path):
        return values_at(as_column(objects).to_pylist(), path)
    if path not in tokens:
        names, rows = keys_to_scan([path])[0], None
        tokens = dict(zip(names, map(bytes, _scan(as_column(objects), names).tokens), strict=True))
    texts = _texts(tokens[path], rows)
    if rest and texts.null_count:
        outer = columns.excerpts(tokens[head], *_extents(tokens[head], rows))
        texts = pc.coalesce(texts, values_at(outer.to_pylist(), rest))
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
    return _texts(ended(token_at(document, path) for document in documents))


def _extents(tokens: bytes, rows: Numbers | None) -> tuple[Numbers, Numbers]:
    """Where each of the tokens that `ended` has joined begins, and its size."""
    ends = np.flatnonzero(np.frombuffer(tokens, np.uint8) == 0)
    starts = np.concatenate([[0], ends + 1])[:-1]
    return (starts, ends - starts) if rows is None else (starts[rows], (ends - starts)[rows])


def _texts(tokens: bytes, rows: Numbers | None = None) -> Column:
    """JSON values as text: a string without its quotes, null as null, all else as written."""
    starts, sizes = _extents(tokens, rows)
    firsts = np.frombuffer(tokens, np.uint8).take(starts)
    is_string = firsts == ord('"')
    texts = columns.excerpts(tokens, starts + is_string, sizes - 2 * is_string).view(columns.TEXT)
    if b"\\" in tokens:
        strings = columns.excerpts(tokens, starts[is_string], sizes[is_string]).to_pylist()
        plain = pa.array(list(map(msgspec.json.decode, strings)), columns.TEXT)
        texts = pc.replace_with_mask(texts, is_string, plain)
    return pc.if_else(is_null, None, texts) if (is_null := firsts == ord("n")).any() else texts
