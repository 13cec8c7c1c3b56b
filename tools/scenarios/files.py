"""How scenarios are spelled on disk."""

import json
from collections.abc import Mapping
from typing import Any

import yaml

Record = dict[str, Any]
Files = dict[str, bytes]
"""File contents by their path inside the scenario's folder."""

DISCLAIMER = "Synthetic data. Every vessel, device, place and event is invented."
STREAM_SETTINGS: dict[str, Record] = {
    "ais": {"key": "mmsi"},
    "coastal_radar": {"key": "track_id"},
    "drone_radar": {"key": "track_id"},
    "plane_radar": {"key": "track_id"},
    "mac": {"key": "macAddress", "retime_fields": ["sessionStart", "sessionEnd", "ingestion_ts"]},
}


def manifest(title: str, **settings: Record) -> Files:
    document = {"version": 1, "title": title, **settings}
    return {"scenario.yaml": yaml.safe_dump(document, sort_keys=False, width=100).encode()}


def stream_files(scenario: str, title: str, streams: Mapping[str, list[Record]]) -> Files:
    """One NDJSON file per stream, in time order, and the scenario.yaml that describes them."""
    files = manifest(title, streams={name: STREAM_SETTINGS[name] for name in streams})
    for name, records in streams.items():
        meta = {
            "__meta__": "synthetic",
            "disclaimer": DISCLAIMER,
            "dataset": f"{scenario}/{name}",
            "version": "1.0",
        }
        ordered = sorted(records, key=_event_time)
        lines = [json.dumps(meta), *(json.dumps(r, separators=(",", ":")) for r in ordered)]
        files[f"data/realtime/{name}.ndjson"] = "\n".join([*lines, ""]).encode()
    return files


def _event_time(record: Record) -> str:
    # All times have one width and zone, so text order is time order.
    return str(record.get("timestamp") or record["processingTimestamp"])
