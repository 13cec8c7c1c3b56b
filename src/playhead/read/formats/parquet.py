"""Parquet files, also as parts of a Hive-partitioned folder."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from playhead.core.columns import Numbers
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.formats.tables import table_records
from playhead.read.records import Format, ParseJob, ReadSettings

_PIECE_ROWS, _PIECE_BYTES = 16_384, 4 * MEGABYTE


def read_parquet(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    for batch, places in parquet_batches(file):
        table = dict(zip(batch.schema.names, batch.columns, strict=True))
        yield partial(table_records, file, settings, table, places)


def parquet_batches(
    file: DataFile, int96_unit: str | None = None
) -> Iterator[tuple[pa.RecordBatch, Numbers]]:
    """A file's rows, a few megabytes at a time, with their numbers."""
    import pyarrow.parquet

    row = 1
    try:
        with pyarrow.parquet.ParquetFile(
            file.path,
            buffer_size=MEGABYTE,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
        ) as parquet:
            if len(set(names := parquet.schema_arrow.names)) < len(names):
                raise BadInput("two columns have the same name. Rename one.", place=file.name)
            for group in range(parquet.num_row_groups):
                facts = parquet.metadata.row_group(group)
                fitting = _PIECE_BYTES * facts.num_rows // max(facts.total_byte_size, 1)
                size = min(max(fitting, 1), _PIECE_ROWS)
                for batch in parquet.iter_batches(size, [group], use_threads=False):
                    yield batch, np.arange(row, row := row + len(batch))
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"is not readable Parquet: {error}", place=file.name) from None


PARQUET = Format(read_parquet)
