"""fastavro and a sort, with the control fields added to each body: capture_sort.py FOLDER."""

import sys
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path

import fastavro

folder, messages = Path(sys.argv[1]), []
for path in sorted(folder.rglob("*.avro")):
    with path.open("rb") as file:
        messages += [
            (row["SystemProperties"]["x-opt-enqueued-time"], row["SequenceNumber"], row["Body"])
            for row in fastavro.reader(file)
        ]
messages.sort()
line = b'%b,"_stream":"orders","_scenario":"%b","_event_id":"%b","_emit_ts":"%b"}\n'
scenario, write = folder.name.encode(), sys.stdout.buffer.write
for _, _, body in messages:
    event_id, now = blake2b(body, digest_size=16).hexdigest(), datetime.now(UTC).isoformat()
    write(line % (body[:-1], scenario, event_id.encode(), now.encode()))
