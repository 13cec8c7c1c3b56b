"""The readers. A new format is one module and one line here."""

from dataclasses import replace

from playhead.read.formats.avro import AVRO
from playhead.read.formats.delimited import DELIMITED
from playhead.read.formats.delta import DELTA
from playhead.read.formats.envelopes.capture import CAPTURE
from playhead.read.formats.envelopes.exports import AKHQ, IOT_HUB, KAFKA_UI, KCAT, REDPANDA
from playhead.read.formats.envelopes.recording import RECORDING
from playhead.read.formats.envelopes.topic_log import TOPIC_LOG
from playhead.read.formats.envelopes.unknown import with_payload_option
from playhead.read.formats.json_documents import JSON, NDJSON
from playhead.read.formats.parquet import PARQUET
from playhead.read.formats.statistics import parquet_time_range
from playhead.read.records import Format

_MESSAGES = {
    "recording": RECORDING,
    "capture": CAPTURE,
    "topic_log": TOPIC_LOG,
    "kcat": KCAT,
    "iot_hub": IOT_HUB,
    "redpanda": REDPANDA,
    "kafka_ui": KAFKA_UI,
    "akhq": AKHQ,
}
_RECORDS = {
    "ndjson": NDJSON,
    "json": JSON,
    "csv": DELIMITED,
    "parquet": replace(PARQUET, time_range=parquet_time_range),
    "delta": DELTA,
    "avro": AVRO,
}
# Of those that recognise a file by its content, the first wins.
FORMATS: dict[str, Format] = _MESSAGES | {
    name: with_payload_option(plain) for name, plain in _RECORDS.items()
}

EXTENSIONS: dict[str, str] = {
    **dict.fromkeys((".ndjson", ".jsonl", ".ldjson", ".jsonlines", ".geojsonl"), "ndjson"),
    **dict.fromkeys((".json", ".geojson"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".avro": "avro",
}
