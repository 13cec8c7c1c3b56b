"""Parquet files, also as parts of a Hive-partitioned folder."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.json_text import TOO_LARGE
from playhead.core.limits import MEGABYTE, RECORD_BYTES
from playhead.read.files import DataFile
from playhead.read.formats.arrow_json import plain_texts
from playhead.read.formats.tables import table_records
from playhead.read.records import Format, ParseJob, ReadSettings

# Each step of a piece hands Python's lock over, and with small pieces the threads do little else.
_PIECE_ROWS, _PIECE_BYTES = 32_768, 4 * MEGABYTE
_PREFIXED_PIECE_ROWS = 1024
_SHORT_TEXT_BYTES = 64  # up to this, it is not worth adding the sizes up


def read_parquet(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    for batch, places in parquet_batches(file):
        table = dict(zip(batch.schema.names, batch.columns, strict=True))
        yield partial(table_records, file, settings, table, places)


def parquet_batches(
    file: DataFile, int96_unit: str | None = None
) -> Iterator[tuple[pa.RecordBatch, Numbers]]:
    """A file's rows, a few megabytes at a time, with their numbers."""
    row = 1
    try:
        for batch in _batches(file, int96_unit):
            for part in _fitting(batch):
                if len(part) == 1 and sum(map(_plain_bytes, part.columns)) > 8 * RECORD_BYTES:
                    raise BadInput(f"{TOO_LARGE}.", place=file.name, line=row)
                yield part, np.arange(row, row := row + len(part))
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"is not readable Parquet: {error}", place=file.name) from None


def _batches(file: DataFile, int96_unit: str | None) -> Iterator[pa.RecordBatch]:
    from pyarrow import parquet

    facts = parquet.read_metadata(file.path)
    if len(set(names := facts.schema.to_arrow_schema().names)) < len(names):
        raise BadInput("two columns have the same name. Rename one.", place=file.name)
    opened = partial(
        parquet.ParquetFile, file.path, metadata=facts, buffer_size=MEGABYTE // 8, pre_buffer=False
    )
    for number in range(facts.num_row_groups):
        group = facts.row_group(number)
        chunks = [group.column(slot) for slot in range(group.num_columns)]
        # A text that repeats is stored once, and stays so until it is known how much it makes.
        repeating = [slot for slot, it in enumerate(chunks) if _is_repeating_text(it)]
        old_times = [
            it.path_in_schema
            for it in chunks
            if it.physical_type == "INT96" and it.path_in_schema in names and not int96_unit
        ]
        size = _rows_at_once(group.num_rows, chunks)
        with opened(read_dictionary=repeating, coerce_int96_timestamp_unit=int96_unit) as reader:
            batches = reader.iter_batches(size, [number], use_threads=False)
            if not old_times:
                yield from batches
                continue
            with opened(coerce_int96_timestamp_unit="us") as coarse:
                yield from map(
                    _with_far_times, batches, coarse.iter_batches(size, [number], old_times)
                )


def _is_repeating_text(chunk: Any) -> bool:
    """Not where the writer gave its dictionary up: Arrow would then collect every value in one."""
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    dictionary_bytes = chunk.data_page_offset - chunk.dictionary_page_offset
    is_small = chunk.total_uncompressed_size <= _PIECE_BYTES + 2 * chunk.num_values
    return bool(is_small or 2 * dictionary_bytes > chunk.total_compressed_size)


def _rows_at_once(rows: int, chunks: list[Any]) -> int:
    # Of texts that are stored as what differs from the one before, the size tells nothing.
    is_prefixed = any(
        it.physical_type == "BYTE_ARRAY"
        and "DELTA_BYTE_ARRAY" in it.encodings
        and not it.has_dictionary_page
        for it in chunks
    )
    size = sum(max(it.total_uncompressed_size, 8 * it.num_values) for it in chunks)
    most = _PREFIXED_PIECE_ROWS if is_prefixed else _PIECE_ROWS
    return max(min(_PIECE_BYTES * rows // max(size, 1), most), 1)


def _fitting(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    if len(batch) == 1 or sum(map(_plain_bytes, batch.columns)) <= 2 * _PIECE_BYTES:
        yield batch
    else:
        yield from _fitting(batch[: len(batch) // 2])
        yield from _fitting(batch[len(batch) // 2 :])


def _plain_bytes(column: Column) -> int:
    """About how large a column is with each repeated text written out."""
    if types.is_dictionary(column.type):
        sizes = pc.binary_length(column.dictionary)
        if (longest := int(pc.max(sizes).as_py() or 0)) <= _SHORT_TEXT_BYTES:
            return longest * len(column)
        return pc.sum(sizes.take(column.indices)).as_py() or 0
    if types.is_struct(column.type):
        return sum(map(_plain_bytes, column.flatten()))
    if isinstance(column, pa.ListArray | pa.LargeListArray):
        return _plain_bytes(column.values[column.offsets[0].as_py() : column.offsets[-1].as_py()])
    return int(column.nbytes)


def _with_far_times(batch: pa.RecordBatch, coarse: pa.RecordBatch) -> pa.RecordBatch:
    """Spark's 9999-12-31 wraps round in nanoseconds, so such times come from microseconds."""
    for name, times in zip(coarse.schema.names, coarse.columns, strict=True):
        is_far = pc.greater(pc.abs(times.view(pa.int64())), 2**63 // 1000)
        if pc.any(is_far).as_py():
            texts = pc.if_else(is_far, plain_texts(times), plain_texts(batch[name]))
            batch = batch.set_column(batch.schema.get_field_index(name), name, texts)
    return batch


PARQUET = Format(read_parquet)
