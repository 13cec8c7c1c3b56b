"""One DuckDB query that sorts and tags a folder of tables: duckdb_tables.py FOLDER KIND."""

import sys
from pathlib import Path

import duckdb

folder, kind = Path(sys.argv[1]), sys.argv[2]
# The id is DuckDB's cheapest hash of a row.
duckdb.execute(
    f"""
    COPY (
        SELECT * EXCLUDE (filename), parse_filename(filename, true) AS _stream,
            $scenario AS _scenario,
            hex(hash(*COLUMNS(*))) AS _event_id,
            strftime(now()::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ') AS _emit_ts
        FROM read_{kind}($files, filename = true)
        ORDER BY timestamp
    ) TO '/dev/stdout' (FORMAT json)
    """,
    {"scenario": folder.name, "files": f"{folder}/*.{kind}"},
)
