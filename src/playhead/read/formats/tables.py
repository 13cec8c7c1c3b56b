"""What the table formats share: a row becomes a JSON object with a field per column."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from playhead.core import columns, json_text
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.limits import RECORD_BYTES
from playhead.core.stream import CONTROL_FIELDS
from playhead.core.text import shortened
from playhead.core.times.time_fields import field_names
from playhead.edit.fields import column_named
from playhead.read.decisions import Cell, Evidence
from playhead.read.files import DataFile
from playhead.read.formats.arrow_json import (
    Parts,
    interleaved,
    json_objects,
    json_parts,
    plain_texts,
    string_parts,
)
from playhead.read.formats.column_kinds import (
    READINGS,
    are_typed,
    checked_cells,
    json_cells,
    kinds_in,
    plainly,
)
from playhead.read.formats.column_types import stated_type
from playhead.read.formats.json_records import values_at
from playhead.read.records import ReadSettings, Records, digests_of
from playhead.tape.writer import Reject

_ROWS_AT_ONCE = 500  # so few that their copies stay in the processor's cache


def evidence_of(
    name: str, cells: Column, places: Numbers, settings: ReadSettings, known: Collection[str] = ()
) -> dict[str, Cell]:
    """The first cell of each kind that is not known yet."""
    if stated_type(name, settings.options) in ("number", "boolean"):
        is_typed = are_typed(cells := plainly(cells))  # the rest are bad records
        cells, places = cells.filter(is_typed), places[is_typed]
    return {
        kind: Cell(_shown(name, cells[row].as_py(), settings), int(places[row]))
        for kind, row in kinds_in(cells, known).items()
    }


def partition_evidence(file: DataFile, settings: ReadSettings) -> Evidence:
    places = np.zeros(1, np.int64)
    return {name: evidence_of(name, it, places, settings) for name, it in _folders(file, 1).items()}


def table_records(
    file: DataFile,
    settings: ReadSettings,
    table: Mapping[str, Column],
    places: Numbers,
    *,
    is_text: bool = False,
) -> Records:
    """`is_text` is for cells that have no types of their own."""
    count, readings = len(places), settings.column_kinds
    folders = {name: it for name, it in _folders(file, count).items() if name not in table}
    # A timestamp is mostly the event's time too, and is spelled out once for both uses.
    whole = {
        name: plain_texts(it) if pa.types.is_timestamp(it.type) else it
        for name, it in table.items()
    } | folders
    untyped = {*(table if is_text else ()), *folders}
    kept = {
        name: column
        for name, column in whole.items()
        if name not in CONTROL_FIELDS and not (name in untyped and readings.get(name) == "unused")
    }
    fields, misfits = {}, dict[int, str]()
    for name, column in kept.items():
        if name in untyped:
            fields[name] = _typed(name, column, settings, misfits)
        else:
            fields[name] = json_parts(column)
    objects = json_objects(fields.items(), count)
    if (too_large := np.flatnonzero(columns.sizes_of(objects) > RECORD_BYTES)).size:
        raise BadInput(f"{json_text.TOO_LARGE}.", place=file.name, line=int(places[too_large[0]]))
    # Hashing the cells keeps the ids of text rows steady when a later row changes a column's type.
    digests = _cell_digests(kept, count) if is_text else _object_digests(objects)
    typed = {
        name: it[0]
        for name, it in fields.items()
        if name in untyped and readings.get(name) in (*READINGS, "json")
    }
    values = partial(values_of, whole, count, typed)
    rejects = [
        Reject(int(places[row]), [why], objects[row].as_py().decode())
        for row, why in misfits.items()
    ]
    binary = [name for name, it in table.items() if "binary" in str(it.type)]
    records = Records(
        objects, digests, places, values, rejects, column_names=list(kept), binary_fields=binary
    )
    return records.take(np.delete(np.arange(count), list(misfits))) if misfits else records


def with_folder_fields(records: Records, file: DataFile, settings: ReadSettings) -> Records:
    """JSON records with the `column=value` folders that they lack.

    Their ids stay as they are, unless a folder gives the time: only that tells such events apart.
    """
    objects, digests, count = records.payloads, records.digests, len(records.places)
    folders = {name: it for name, it in _folders(file, count).items() if name not in CONTROL_FIELDS}
    for name, cells in folders.items():
        field = json_objects([(name, _typed(name, cells, settings, {}))], count)
        lacks = ~columns.mask_of(pc.match_substring(objects, msgspec.json.encode(name)))
        for row in np.flatnonzero(~lacks).tolist():
            lacks[row] = name not in json_text.FIELDS.decode(objects[row].as_py())
        opened = pc.binary_replace_slice(objects, -1, 2**62, b",")
        longer = columns.joined(opened, pc.binary_slice(field, 1, 2**30))
        is_empty = pc.match_substring_regex(objects, r"^\{\s*\}$")
        objects = pc.if_else(lacks, pc.if_else(is_empty, field, longer), objects)
        if name in field_names(settings.stream.time_fields):
            digests = digests + digests_of([repr(file.partitions[name]).encode()]) * lacks[:, None]

    def values(path: str) -> Column:
        own = records.values(path)
        return pc.coalesce(own, values_of(folders, count, {}, path))

    return replace(records, payloads=objects, digests=digests, values=values)


def values_of(
    table: Mapping[str, Column], count: int, typed: Mapping[str, Column], path: str
) -> Column:
    """A field as text. `typed` has the JSON of those text columns that are read as other types."""
    head, _, rest = path.partition(".")
    if (name := column_named(table, path)) is not None:
        if name not in typed:
            return plain_texts(table[name])
        return pc.if_else(pc.equal(typed[name], "null"), None, pc.ascii_trim(typed[name], '"'))
    if (name := column_named(table, head)) in typed:
        return values_at(typed[str(name)].to_pylist(), rest)
    if name is not None and pa.types.is_struct(table[name].type):
        names = [field.name for field in table[name].type]
        return values_of(dict(zip(names, table[name].flatten(), strict=True)), count, {}, rest)
    return pa.nulls(count, columns.TEXT)


def _folders(file: DataFile, count: int) -> dict[str, Column]:
    return {
        name: pa.repeat(pa.scalar(value or "", columns.TEXT), count)
        for name, value in file.partitions.items()
    }


def _typed(name: str, cells: Column, settings: ReadSettings, misfits: dict[int, str]) -> Parts:
    """Cells as JSON text. It adds the rows whose cell is not of the stated type to `misfits`."""
    reading = settings.column_kinds.get(name, "text")
    if reading not in (*READINGS, "json"):
        return string_parts(columns.filled(cells))
    # Rows that will be skipped were left out of the survey, so they may hold anything.
    if name not in settings.checked_columns and not settings.skip_bad:
        return [json_cells(cells, reading)]
    values, suits = checked_cells(cells, reading)
    if name in settings.checked_columns:
        stated = stated_type(name, settings.options)
        for row in np.flatnonzero(~suits).tolist():
            cell = _shown(name, cells[row].as_py(), settings)
            misfits.setdefault(row, f"{name}: {cell!r} is no {stated}, as `types` says it is")
    return [values]


def _shown(name: str, cell: str, settings: ReadSettings) -> str:
    is_masked = any(
        f"{it}.".casefold().startswith(f"{name}.".casefold()) for it in settings.options.mask
    )
    return "a masked value" if is_masked else shortened(cell)


def _object_digests(objects: Column) -> Numbers:
    """Event ids of version 1 hash a row's JSON with a comma in place of its closing brace."""
    data, braces = (
        np.frombuffer(objects.buffers()[2], np.uint8),
        columns.offsets_of(objects)[1:] - 1,
    )
    data[braces] = ord(",")  # for a moment, which saves a copy
    digests = _row_digests(objects)
    data[braces] = ord("}")
    return digests


def _cell_digests(table: Mapping[str, Column], count: int) -> Numbers:
    header = xxhash.xxh3_64_digest("\0".join(table).encode())
    cells = [part for column in table.values() for part in (b"\0", column)]
    return _row_digests(interleaved([header, *cells], count))


def _row_digests(rows: Column) -> Numbers:
    parts = (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))
    return digests_of(chain.from_iterable(map(columns.each_value, parts)))
