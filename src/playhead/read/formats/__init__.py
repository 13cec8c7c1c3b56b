"""The readers, by file extension. A new format is one module and one line here."""

from playhead.read.formats.delimited import DELIMITED
from playhead.read.formats.json_documents import JSON, NDJSON
from playhead.read.formats.parquet import PARQUET
from playhead.read.records import Format

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".ndjson", ".jsonl", ".ldjson", ".jsonlines", ".geojsonl"), NDJSON),
    **dict.fromkeys((".json", ".geojson"), JSON),
    **dict.fromkeys((".csv", ".tsv", ".tab"), DELIMITED),
    **dict.fromkeys((".parquet", ".pq"), PARQUET),
}
