"""DuckDB sorts a Delta table into tagged JSON lines: duckdb_delta.py TABLE."""

import sys
from pathlib import Path

import duckdb
from deltalake import DeltaTable

table = Path(sys.argv[1])
# Its Parquet reader over the files of the log does the same work as its Delta extension,
# which would have to be downloaded. The id is DuckDB's cheapest hash.
duckdb.execute(
    """
    COPY (
        SELECT *, $name AS _stream, $name AS _scenario, hex(hash(events)) AS _event_id,
            strftime(now()::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ') AS _emit_ts
        FROM (SELECT * REPLACE (make_timestamp(epoch_us(timestamp)) AS timestamp)
              FROM read_parquet($files)) AS events
        ORDER BY timestamp
    ) TO '/dev/stdout' (FORMAT json)
    """,
    {"name": table.name, "files": DeltaTable(table).file_uris()},
)
