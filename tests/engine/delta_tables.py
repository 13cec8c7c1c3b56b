"""Delta tables, with what the deltalake package does not write made as the protocol says."""

import json
import struct
import uuid
import zlib
from datetime import timedelta

import pyarrow as pa

from tests.engine.support import START

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def rows(*seconds, **columns):
    """A row at each offset, whose `n` is that offset."""
    times = pa.array([START + timedelta(seconds=it) for it in seconds], pa.timestamp("us", "UTC"))
    return pa.table({"timestamp": times, "n": pa.array(seconds, pa.int64()), **columns})


def actions(table, kind):
    lines = (it for log in sorted(table.glob("_delta_log/*.json")) for it in log.open())
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit(table, *new):
    version = len(list(table.glob("_delta_log/*.json")))
    (table / "_delta_log").mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(action) + "\n" for action in new)
    (table / "_delta_log" / f"{version:020}.json").write_text(text)


def protocol(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}


def delete_by_vector(table, add, numbers):
    """Marks rows of one file as deleted, in a Roaring bitmap of one array container."""
    bitmap = struct.pack("<IQIIIHHI", 1681511377, 1, 0, 12346, 1, 0, len(numbers) - 1, 16)
    bitmap += struct.pack(f"<{len(numbers)}H", *numbers)
    name = uuid.uuid4()
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / f"deletion_vector_{name}.bin").write_bytes(framed)
    words = struct.unpack(">4I", name.bytes)
    vector = {
        "storageType": "u",
        "pathOrInlineDv": "".join(_Z85[w // 85**p % 85] for w in words for p in (4, 3, 2, 1, 0)),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": len(numbers),
    }
    remove = {key: add.get(key) for key in ("path", "dataChange", "deletionVector")}
    add = add | {"deletionVector": vector}
    commit(table, protocol("deletionVectors"), {"remove": remove}, {"add": add})
    return add
