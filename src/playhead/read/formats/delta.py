"""The Parquet files of a Delta table. A row is the same whichever file holds it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.read.files import DataFile
from playhead.read.formats.parquet import parquet_batches
from playhead.read.formats.statistics import Extremes, time_range
from playhead.read.formats.tables import table_records
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.read.storage import Entry, Folder
from playhead.tape.cache import Cache

_PHYSICAL_NAME, _ID = b"delta.columnMapping.physicalName", b"delta.columnMapping.id"


@dataclass(frozen=True)
class DeltaSchema:
    root: str
    fields: list[pa.Field]  # without the partition columns
    mapping: str  # how a column is found in a file: none, name or id
    mark: str

    def stored_name(self, field: pa.Field) -> str:
        named = self.mapping != "none" and (field.metadata or {}).get(_PHYSICAL_NAME)
        return str(named.decode() if named else field.name)

    def columns(self, rows: pa.StructArray, fields: Iterable[pa.Field]) -> dict[str, Column]:
        """A file may be older than a column, or than its name or type."""
        by_id = self.mapping == "id"
        slots: dict[object, int] = {}
        for slot, it in enumerate(rows.type):
            key = (it.metadata or {}).get(b"PARQUET:field_id") if by_id else it.name.lower()
            slots.setdefault(key, slot)

        def column(field: pa.Field) -> Column:
            wanted = field.metadata[_ID] if by_id else self.stored_name(field).lower()
            if wanted not in slots:
                return pa.nulls(len(rows), field.type)
            return self._as(rows.field(slots[wanted]), field.type)

        return {field.name: column(field) for field in fields}

    def _as(self, column: Column, kind: pa.DataType) -> Column:
        if pa.types.is_dictionary(column.type) and column.type.value_type == kind:
            return column  # each repeated text is then written once
        if not pa.types.is_nested(kind):
            if column.type == kind:
                return column
            # Only a timestamp may lose digits: Delta has microseconds.
            return column.cast(kind, safe=not pa.types.is_timestamp(kind))
        mask = column.is_null()
        if pa.types.is_struct(kind):
            parts = self.columns(column, kind)
            return pa.StructArray.from_arrays([*parts.values()], [*parts], mask=mask)
        if pa.types.is_map(kind):
            pairs = self._as(column.keys, kind.key_type), self._as(column.items, kind.item_type)
            return pa.MapArray.from_arrays(column.offsets, *pairs, mask=mask)
        values = self._as(column.values, kind.value_type)
        return pa.LargeListArray.from_arrays(column.offsets, values, mask=mask)


class DeltaPart(msgspec.Struct, frozen=True):
    """What the log says of one file."""

    schema: DeltaSchema
    partition: dict[str, pa.Scalar]
    extremes: Extremes
    kept: pa.BooleanArray | None  # by its deletion vector. Rows past the end are kept


class DeltaFile(DataFile):
    def __init__(self, folder: Folder, entry: Entry, cache: Cache, part: DeltaPart) -> None:
        super().__init__(folder, entry, cache)
        self.format, self.part = "delta", part
        # Inside the table, the log gives the partitions.
        outside = part.schema.root
        self.partitions = {k: v for k, v in self.partitions.items() if f"{k}=" in outside}

    @property
    def content_id(self) -> tuple[object, ...]:
        return *super().content_id, self._mark

    @cached_property
    def _mark(self) -> list[str]:
        kept = b"" if self.part.kept is None else np.asarray(self.part.kept).tobytes()
        return [self.part.schema.mark, repr(self.part.partition), xxhash.xxh3_128_hexdigest(kept)]


def _read(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    assert isinstance(file, DeltaFile)
    for batch, places in parquet_batches(file, int96_unit="us"):
        yield partial(_parse, file, settings, batch.to_struct_array(), places)


def _parse(
    file: DeltaFile, settings: ReadSettings, rows: pa.StructArray, places: Numbers
) -> Records:
    part = file.part
    try:
        table = part.schema.columns(rows, part.schema.fields)
    except pa.ArrowException as error:
        raise BadInput(f"does not fit its table's schema: {error}", place=file.name) from None
    table |= {name: pa.repeat(value, len(rows)) for name, value in part.partition.items()}
    if part.kept is not None:
        keep = np.ones(len(rows), bool)
        known = np.asarray(part.kept[places[0] - 1 : places[-1]])
        keep[: len(known)] = known
        table, places = {name: it.filter(keep) for name, it in table.items()}, places[keep]
    return table_records(file, settings, table, places)


def _time_range(file: DataFile, settings: ReadSettings) -> tuple[int, int] | None:
    assert isinstance(file, DeltaFile)
    names = [*(field.name for field in file.part.schema.fields), *file.part.partition]
    return time_range([*names, *file.partitions], file.part.extremes, settings)


DELTA = Format(_read, time_range=_time_range)
