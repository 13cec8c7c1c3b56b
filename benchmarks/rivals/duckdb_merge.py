"""One DuckDB query that merges and tags a folder of NDJSON files.

duckdb_merge.py [TYPE OF THE TIME] FOLDER
"""

import sys
from pathlib import Path

import duckdb

time_type, folder = sys.argv[1] if len(sys.argv) > 2 else "TIMESTAMP", Path(sys.argv[-1])
# Lines stay text and the id is DuckDB's cheapest hash: parsing rows, or md5, would be slower.
duckdb.execute(
    """
    COPY (
        SELECT json[:-2] || ',"_stream":"' || stream || '","_scenario":"' || $scenario
            || '","_event_id":"' || hex(hash(stream, json)) || '","_emit_ts":"'
            || strftime(now()::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ') || '"}'
        FROM (
            SELECT json::VARCHAR AS json, parse_filename(filename, true) AS stream,
                (json ->> 'timestamp')::TIME_TYPE AS time
            FROM read_ndjson_objects($files, filename = true)
        )
        ORDER BY time, stream
    ) TO '/dev/stdout' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01')
    """.replace("TIME_TYPE", time_type),
    {"scenario": folder.name, "files": f"{folder}/*.ndjson"},
)
