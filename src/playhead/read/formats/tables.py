"""What the table formats share: a row becomes a JSON object with a field per column."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.json_text import TOO_LARGE
from playhead.core.limits import RECORD_BYTES
from playhead.core.stream import CONTROL_FIELDS
from playhead.read.files import DataFile
from playhead.read.formats.arrow_json import json_objects, plain_texts
from playhead.read.formats.column_kinds import json_cells
from playhead.read.records import ReadSettings, Records, digests_of


def column_named(names: Iterable[str], wanted: str) -> str | None:
    """Spreadsheets and databases change letter case, so an exact match is only preferred."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return wanted if wanted in alike else next(iter(alike), None)


def table_records(
    file: DataFile,
    settings: ReadSettings,
    table: Mapping[str, Column],
    places: Numbers,
    to_json: Callable[[str, Column], Column],
    *,
    hash_cells: bool = False,
) -> Records:
    """`hash_cells` keeps the ids of text rows steady when a later row changes a column's type."""
    folders = {
        name: pa.repeat(pa.scalar(value or "", columns.TEXT), len(places))
        for name, value in file.partitions.items()
        if name not in table
    }
    whole = {**table, **folders}
    kept = {name: column for name, column in whole.items() if name not in CONTROL_FIELDS}
    fields = [
        (
            name,
            json_cells(it, settings.column_kinds.get(name))
            if name in folders
            else to_json(name, it),
        )
        for name, it in kept.items()
    ]
    objects = json_objects(fields, len(places))
    if (too_large := np.flatnonzero(columns.sizes_of(objects) > RECORD_BYTES)).size:
        raise BadInput(f"{file.name}:{places[too_large[0]]}: {TOO_LARGE}.")
    digests = _cell_digests(kept) if hash_cells else _object_digests(objects)
    return Records(objects, digests, places, lambda path: _values(whole, path, len(places)))


def _object_digests(objects: Column) -> Numbers:
    """Event ids of version 1 hash a row's JSON with a comma in place of its closing brace."""
    return digests_of(pc.binary_replace_slice(objects, -1, 2**62, b",").to_pylist())


def _cell_digests(table: Mapping[str, Column]) -> Numbers:
    header = xxhash.xxh3_64_digest("\0".join(table).encode())
    cells: list[Any] = [column.view(columns.BYTES) for column in table.values()]
    return digests_of(columns.joined(header, *cells, between=b"\0").to_pylist())


def _values(table: Mapping[str, Column], path: str, count: int) -> Column:
    if (name := column_named(table, path)) is not None:
        return plain_texts(table[name])
    head, _, rest = path.partition(".")
    if (name := column_named(table, head)) is not None and pa.types.is_struct(table[name].type):
        names = [field.name for field in table[name].type]
        return _values(dict(zip(names, table[name].flatten(), strict=True)), rest, count)
    return pa.nulls(count, columns.TEXT)
