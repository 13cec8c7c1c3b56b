"""One DuckDB query that also filters, masks and sets a field: shape_duckdb.py FOLDER."""

import os
import sys
from pathlib import Path

import duckdb

folder = Path(sys.argv[1])
# Lines stay text, and each is parsed once. The mask is the cheapest keyed hash that keeps a secret.
duckdb.execute(
    """
    COPY (
        SELECT replace(json, '"name":"' || name || '"', '"name":"' || md5($key || name) || '"')[:-2]
            || ',"env":"staging","_stream":"' || stream || '","_scenario":"' || $scenario
            || '","_event_id":"' || hex(hash($key, stream, json)) || '","_emit_ts":"'
            || strftime(now()::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ') || '"}'
        FROM (
            SELECT json::VARCHAR AS json, parse_filename(filename, true) AS stream,
                json_extract_string(json, ['timestamp', 'sog_kn', 'name']) AS fields,
                fields[1]::TIMESTAMP AS time, fields[3] AS name
            FROM read_ndjson_objects($files, filename = true)
        )
        WHERE fields[2]::DOUBLE > 10
        ORDER BY time, stream
    ) TO '/dev/stdout' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01')
    """,
    {
        "scenario": folder.name,
        "files": f"{folder}/*.ndjson",
        "key": os.environ["PLAYHEAD_MASK_KEY"],
    },
)
