"""Messages of every kind, and the files that other tools keep them in."""

import io
import json
import random
from datetime import timedelta
from typing import NamedTuple

import fastavro

from playhead.core.headers import unpack_headers
from tests.engine.support import START, START_NS, schedule_of

START_MS = START_NS // 10**6
_VALUES = ["long", "double", "string", "bytes"]
CAPTURE_SCHEMA = {
    "type": "record",
    "name": "EventData",
    "namespace": "Microsoft.ServiceBus.Messaging",
    "fields": [
        {"name": "SequenceNumber", "type": "long"},
        {"name": "Offset", "type": "string"},
        {"name": "EnqueuedTimeUtc", "type": "string"},
        {"name": "SystemProperties", "type": {"type": "map", "values": _VALUES}},
        {"name": "Properties", "type": {"type": "map", "values": [*_VALUES, "null"]}},
        {"name": "Body", "type": ["null", "bytes"]},
    ],
}


class Played(NamedTuple):
    stream: str
    ms: int  # since START
    key: bytes | None
    payload: bytes | None
    headers: list


def batches(scenario, **options):
    schedule, position = schedule_of(scenario, **options), 0
    while position < len(schedule.timeline):
        yield (batch := schedule.read(position))
        position += len(batch)


def played(scenario, **options):
    """The messages as a sink is given them."""
    found = []
    for batch in batches(scenario, **options):
        keys, headers = (
            [None] * len(batch) if it is None else it.to_pylist()
            for it in (batch.keys, batch.headers)
        )
        found += map(
            Played,
            [name.decode() for name in batch.stream_names().to_pylist()],
            (batch.events["time"] // 10**6 - START_MS).tolist(),
            keys,
            batch.payloads.to_pylist(),
            map(unpack_headers, headers),
        )
    return found


def avro(schema, rows, **options):
    fastavro.writer(file := io.BytesIO(), schema, rows, **options)
    return file.getvalue()


def captured(number, body, *, at=None, system=None, properties=None):
    """A row of a Capture file. `at` is a datetime, by default `number` seconds after START."""
    at = at or START + timedelta(seconds=number)
    return {
        "SequenceNumber": number,
        "Offset": str(number * 80),
        "EnqueuedTimeUtc": f"{at.month}/{at.day}/{at.year} {at.hour % 12 or 12}:{at:%M:%S %p}",
        "SystemProperties": system or {},
        "Properties": properties or {},
        "Body": body,
    }


def capture_file(rows, **options):
    return avro(CAPTURE_SCHEMA, rows, **options)


def mixed(count, seed=0):
    """Keywords for a Kafka producer. The header `n` is a message's number."""
    chance = random.Random(seed)
    keys = [None, b"", b"\xff\x00", "ä".encode() * 200, *(b"device-%d" % n for n in range(30))]
    for n in range(count):
        values = [
            *[json.dumps({"n": n, "v": chance.random()}).encode()] * 4,
            b'{\n  "n": %d,\n  "v": 1.10\n}\n' % n,
            b'{"_event_id":"theirs","n":%d}' % n,
            chance.randbytes(chance.randrange(200)),
            f'"quoted" ä\n{n}'.encode(),
            b"",
            None,
        ]
        more = [[], [], [("a", b"1"), ("a", b"2")], [("b", b"\xfe"), ("null", None), ("e", b"")]]
        yield {
            "key": chance.choice(keys),
            "value": chance.choice(values),
            "headers": [("n", b"%d" % n), *chance.choice(more)],
        }
