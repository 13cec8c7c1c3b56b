"""Arrow columns as JSON text, with every digit kept."""

import base64
from collections.abc import Iterable
from typing import TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from playhead.core import columns
from playhead.core.columns import BYTES, TEXT, Column
from playhead.read.formats.json_numbers import looked_up

_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_SAMPLE = 256


# What makes a text for each row, end to end: constants, and columns that may be dictionaries.
Parts: TypeAlias = list[Column | bytes]


def json_strings(texts: Column) -> Column:
    if _needs_escapes(texts):
        return columns.from_bytes(list(map(msgspec.json.encode, texts.to_pylist()))).view(TEXT)
    quote = pa.scalar('"', TEXT)
    return pc.binary_join_element_wise(quote, quote, texts).fill_null("null")


def string_parts(texts: Column) -> Parts:
    """`json_strings`, which most texts are as they stand, between quotes."""
    if texts.null_count or _needs_escapes(texts):
        return [json_strings(texts)]
    return [b'"', texts, b'"']


def _needs_escapes(texts: Column) -> bool:
    data = np.frombuffer(columns.data_of(texts), np.uint8)
    return bool(((data < 0x20) | (data == ord('"')) | (data == ord("\\"))).any())


def json_objects(fields: Iterable[tuple[str, Parts]], count: int) -> Column:
    """JSON objects from the JSON text of each field."""
    parts: Parts = [b"{"]
    for number, (name, value) in enumerate(fields):
        parts += [b"," * (number > 0) + msgspec.json.encode(name) + b":", *value]
    return interleaved([*parts, b"}"], count)


def interleaved(parts: Parts, count: int) -> Column:
    """`columns.joined` for many parts with no nulls: one `take` of them all is twice as fast."""
    pools, first, parts = [], 0, _fewest(parts)
    rows, each = np.empty((len(parts), count), np.int32), np.arange(count, dtype=np.int32)
    for slot, part in enumerate(parts):
        if isinstance(part, bytes):
            pool, rows[slot] = columns.single(part), first
        elif types.is_dictionary(part.type):
            pool, rows[slot] = part.dictionary, part.indices.to_numpy() + first
        else:
            pool, rows[slot] = part, each + first
        pools.append(pool)
        first += len(pool)
    pieces = pc.take(pa.concat_arrays(pools), rows.T.ravel(), boundscheck=False)
    return columns.grouped(pieces, len(parts))


def _fewest(parts: Parts) -> Parts:
    """Each part costs time in every row, so a constant joins the one after it where it can."""
    fewer: Parts = []
    lead = b""
    for part in parts:
        if isinstance(part, bytes):
            lead += part
            continue
        is_coded = types.is_dictionary(part.type)
        texts = (part.dictionary if is_coded else part).view(BYTES)
        if _is_constant(texts):
            lead += texts[0].as_py()
            continue
        if is_coded:
            texts = columns.joined(lead, texts)
            fewer.append(pa.DictionaryArray.from_arrays(part.indices, texts, safe=False))
        else:
            fewer += [lead, texts]
        lead = b""
    return [*fewer, lead]


def _is_constant(texts: Column) -> bool:
    return len(texts) > 0 and bool(texts[1:].equals(texts[:-1]))


def json_parts(column: Column) -> Parts:
    """`json_values`, as a dictionary where values repeat. Most do, and each is written once."""
    kind = column.type
    if kind in (pa.string(), TEXT):
        return string_parts(column.cast(TEXT))
    if types.is_integer(kind) or types.is_floating(kind):
        bits = column.view(pa.type_for_alias(f"int{kind.bit_width}"))  # as -0.0 equals 0.0
        if _is_constant(bits):
            return [json_values(column[:1])[0].as_py().encode()]
        if len(column) and not column.null_count and (parts := looked_up(column.to_numpy())):
            return parts
        if len(pc.unique(bits[:_SAMPLE])) < _SAMPLE:
            coded = bits.dictionary_encode("encode")
            texts = json_values(coded.dictionary.view(kind))
            return [pa.DictionaryArray.from_arrays(coded.indices, texts, safe=False)]
    elif types.is_dictionary(kind) and len(column.dictionary) < len(column):
        texts, indices = json_values(column.dictionary), column.indices.cast(pa.int32())
        if indices.null_count:
            indices = indices.fill_null(len(texts))
            texts = pa.concat_arrays([texts, pa.array(["null"], TEXT)])
        return [pa.DictionaryArray.from_arrays(indices, texts, safe=False)]
    return [json_values(column)]


def json_values(column: Column) -> Column:
    kind = column.type
    if types.is_dictionary(kind):
        return json_values(column.dictionary_decode())
    if isinstance(column, pa.ExtensionArray) and kind.extension_name != "arrow.uuid":
        return json_values(column.storage)
    if types.is_nested(kind):
        nested = _objects(column) if types.is_struct(kind) else _lists(column)
        return pc.if_else(column.is_valid(), nested.view(TEXT), "null")
    texts = plain_texts(column)
    literal = (
        types.is_integer,
        types.is_floating,
        types.is_decimal,
        types.is_boolean,
        types.is_duration,
    )
    if not any(test(kind) for test in literal):
        return json_strings(texts)
    return texts.fill_null("null") if texts.null_count else texts


def plain_texts(column: Column) -> Column:
    """Scalars as text. Timestamps are ISO 8601, durations seconds, and bytes base64."""
    kind = column.type
    if types.is_dictionary(kind):
        return plain_texts(column.dictionary_decode())
    if types.is_nested(kind):
        return pc.if_else(column.is_valid(), json_values(column), None)
    if types.is_floating(kind):
        return _floats(column)
    if types.is_timestamp(kind):
        texts = pc.binary_replace_slice(
            column.view(pa.timestamp(kind.unit)).cast(TEXT), 10, 11, "T"
        )
        return pc.binary_replace_slice(texts, 99, 99, "Z") if kind.tz else texts
    if types.is_duration(kind):
        whole = column.view(pa.int64()).cast(pa.decimal128(19, 0))
        seconds = whole.view(pa.decimal128(19, _DECIMALS[kind.unit]))
        return pa.array([None if it is None else f"{it:f}" for it in seconds.to_pylist()], TEXT)
    if isinstance(column, pa.ExtensionArray):
        return pa.array([None if it is None else str(it) for it in column.to_pylist()], TEXT)
    if "binary" in str(kind):
        return pa.array([it and base64.b64encode(it) for it in column.to_pylist()], TEXT)
    return column.cast(TEXT)


def _floats(column: Column) -> Column:
    """NaN and infinity are null. A whole number keeps ".0", so that it still reads as a float."""
    if types.is_float16(column.type):
        column = column.cast(pa.float32())
    numbers = column.to_numpy(zero_copy_only=False)
    finite = np.isfinite(numbers)
    texts = (column if finite.all() else pc.if_else(finite, column, None)).cast(TEXT)
    whole = finite & (numbers == np.trunc(numbers))
    if not whole.any():
        return texts
    if np.abs(numbers[whole]).max() >= 1e6:
        whole &= ~columns.mask_of(pc.match_substring(texts, "e"))
    return pc.if_else(whole, pc.binary_replace_slice(texts, 99, 99, ".0"), texts)


def _objects(column: Column) -> Column:
    names = [field.name for field in column.type]
    fields = zip(names, map(json_parts, column.flatten()), strict=True)
    return json_objects(fields, len(column))


def _lists(column: Column) -> Column:
    is_map = types.is_map(column.type)
    if is_map:
        entry = pa.struct([column.type.key_field, column.type.item_field])
        column = column.view(pa.list_(pa.field("entries", entry, nullable=False)))
    sizes = pc.list_value_length(column).fill_null(0).to_numpy()
    if is_map:
        keys, items = column.flatten().flatten()
        names = json_strings(plain_texts(keys)).view(BYTES)
        values = columns.joined(names, b":", json_values(items).view(BYTES))
    else:
        values = json_values(column.flatten()).view(BYTES)
    lists = pa.LargeListArray.from_arrays(columns.offsets_from(sizes), values)
    inner = pc.binary_join(lists, pa.scalar(b",", BYTES))
    return columns.joined(b"{", inner, b"}") if is_map else columns.joined(b"[", inner, b"]")
