"""Parquet files, also as parts of a Hive-partitioned folder."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.formats.arrow_json import json_values
from playhead.read.formats.tables import table_records
from playhead.read.records import Format, ParseJob, ReadSettings

_PIECE_ROWS, _PIECE_BYTES = 16_384, 4 * MEGABYTE


def read_parquet(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    import pyarrow.parquet

    row = 1
    try:
        with pyarrow.parquet.ParquetFile(
            file.path, buffer_size=MEGABYTE, pre_buffer=False
        ) as parquet:
            if len(set(names := parquet.schema_arrow.names)) < len(names):
                raise BadInput(f"{file.name}: two columns have the same name. Rename one.")
            for group in range(parquet.num_row_groups):
                facts = parquet.metadata.row_group(group)
                fitting = _PIECE_BYTES * facts.num_rows // max(facts.total_byte_size, 1)
                size = min(max(fitting, 1), _PIECE_ROWS)
                for batch in parquet.iter_batches(size, [group], use_threads=False):
                    table = dict(zip(names, batch.columns, strict=True))
                    places = np.arange(row, row := row + len(batch))
                    yield partial(table_records, file, settings, table, places, _to_json)
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"{file.name}: is not readable Parquet: {error}") from None


def _to_json(_name: str, column: pa.Array) -> pa.Array:
    return json_values(column)


PARQUET = Format(read_parquet)
