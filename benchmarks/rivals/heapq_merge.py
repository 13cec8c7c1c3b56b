"""The script that most people would write for sorted NDJSON files: heapq_merge.py FOLDER."""

import heapq
import json
import sys
from datetime import UTC, datetime
from hashlib import blake2b
from operator import itemgetter
from pathlib import Path


def events(path):
    with path.open("rb") as file:
        stream, scenario = path.stem, path.parent.name
        for line in file:
            event = json.loads(line)
            event["_stream"], event["_scenario"] = stream, scenario
            event["_event_id"] = blake2b(line, digest_size=16).hexdigest()
            yield datetime.fromisoformat(event["timestamp"]), event


def merged(folder):
    files = sorted(Path(folder).glob("*.ndjson"))
    for _, event in heapq.merge(*map(events, files), key=itemgetter(0)):
        event["_emit_ts"] = datetime.now(UTC).isoformat()
        yield event


encode = json.JSONEncoder(separators=(",", ":")).encode

if __name__ == "__main__":
    for event in merged(sys.argv[1]):
        sys.stdout.write(encode(event) + "\n")
