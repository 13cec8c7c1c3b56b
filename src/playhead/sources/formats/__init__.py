"""The readers, by file extension. A new format is one module and one line here."""

from playhead.sources.formats.delimited import DELIMITED
from playhead.sources.formats.json_documents import JSON, NDJSON
from playhead.sources.formats.parquet import PARQUET
from playhead.sources.records import Format

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".ndjson", ".jsonl", ".ldjson", ".jsonlines", ".geojsonl"), NDJSON),
    **dict.fromkeys((".json", ".geojson"), JSON),
    **dict.fromkeys((".csv", ".tsv", ".tab"), DELIMITED),
    **dict.fromkeys((".parquet", ".pq"), PARQUET),
}
