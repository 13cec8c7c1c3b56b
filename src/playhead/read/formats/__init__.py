"""The readers. A new format is one module and one line here."""

from dataclasses import replace

from playhead.read.formats.delimited import DELIMITED
from playhead.read.formats.delta import DELTA
from playhead.read.formats.json_documents import JSON, NDJSON, read_json, topics_in
from playhead.read.formats.parquet import PARQUET
from playhead.read.formats.topic_log import is_topic_log
from playhead.read.records import Format
from playhead.read.statistics import parquet_time_range

# Of those that recognise a file by its content, the first wins.
FORMATS: dict[str, Format] = {
    "ndjson": NDJSON,
    "json": JSON,
    "csv": DELIMITED,
    "parquet": replace(PARQUET, time_range=parquet_time_range),
    "delta": DELTA,
    "topic_log": Format(read_json, recognises=is_topic_log, topics=topics_in),
}

EXTENSIONS: dict[str, str] = {
    **dict.fromkeys((".ndjson", ".jsonl", ".ldjson", ".jsonlines", ".geojsonl"), "ndjson"),
    **dict.fromkeys((".json", ".geojson"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
