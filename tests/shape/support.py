"""Awkward JSON, and what each option means in a few lines on `json.loads`."""

import json
from typing import NamedTuple

from playhead.core.headers import unpack_headers
from playhead.shape.retime import begin_retiming
from playhead.shape.rewriter import Rewriter
from tests.engine.support import START_NS, ndjson, schedule_of

NAMES = ["a", "b", "id", "user", "e-mail", "näme", "x/y", 'q"', ",", "longer_name"]
_TEXTS = ["", "a", '"a":1', '{"user":{"id":1}}', "\\", '\\"', "}", "],[", "ö<", ",", ":", "x" * 90]
_NUMBERS = ["0", "-7", "12", "12.50", "1e3", "230000001", "18446744073709551617", "1." + "0" * 50]
ABSENT = object()


def _string(chance, text):
    if chance.random() < 0.1:
        return '"' + "".join(f"\\u{ord(it):04x}" for it in text) + '"'
    spelled = json.dumps(text, ensure_ascii=chance.random() < 0.5)
    return spelled.replace("/", "\\/") if chance.random() < 0.3 else spelled


def _space(chance):
    return chance.choice(["", "", "", "", " ", " ", " \t  "])


def _value(chance, depth):
    kind = chance.randrange(7 if depth < 3 else 4)
    if kind < 2:
        return _string(chance, chance.choice(_TEXTS))
    if kind < 4:
        return chance.choice([*_NUMBERS, "null", "true"])
    if kind == 4:
        return "[" + ",".join(_value(chance, depth + 1) for _ in range(chance.randrange(3))) + "]"
    return awkward_object(chance, depth + 1)


def awkward_object(chance, depth=0, first=()):
    """With nesting, escapes, white space, repeated names and missing fields."""
    members = [
        _space(chance).join(
            ["", _string(chance, chance.choice(NAMES)), ":", _value(chance, depth), ""]
        )
        for _ in range(chance.randrange(6))
    ]
    return "{" + (",".join([*first, *members]) or _space(chance)) + "}"


def any_path(chance):
    return ".".join(chance.choice(NAMES) for _ in range(chance.choice([1, 1, 2])))


def get(record, path):
    for name in path.split("."):
        record = record.get(name, ABSENT) if isinstance(record, dict) else ABSENT
    return record


def put(record, path, value):
    *parents, leaf = path.split(".")
    for name in parents:
        if not isinstance(record.get(name), dict):
            record[name] = {}
        record = record[name]
    record[leaf] = value


def remove(record, path):
    parent, _, leaf = path.rpartition(".")
    if isinstance(parent := get(record, parent) if parent else record, dict):
        parent.pop(leaf, None)


def sent(scenario, **options):
    """Each event as a sink is handed it."""
    return read_all(schedule_of(scenario, **options))


def read_all(schedule, position=0, most=10**9, retiming=None):
    rewriter, events = Rewriter(schedule, retiming or begin_retiming(schedule)), []
    while position < schedule.end:
        batch = rewriter.read(position, min(position + most, schedule.end))
        assert batch.events["position"].tolist() == list(range(position, position + len(batch)))
        position += len(batch)
        nothing = [None] * len(batch)
        events += map(
            Sent,
            batch.payloads.to_pylist(),
            batch.keys.to_pylist() if batch.keys is not None else nothing,
            map(
                unpack_headers, batch.headers.to_pylist() if batch.headers is not None else nothing
            ),
            batch.event_ids().to_pylist(),
            batch.stream_names().to_pylist(),
            *(batch.events[it].round(6).tolist() for it in ("offset", "delay")),
            batch.events["is_repeat"].tolist(),
        )
    return events


class Sent(NamedTuple):
    payload: bytes | None
    key: bytes | None
    headers: list
    id: bytes
    stream: bytes
    offset: float
    delay: int
    is_repeat: bool

    @property
    def record(self):
        return json.loads(self.payload)


def kcat(*messages):
    """A dump as `kcat -J` writes it, of (key, payload, headers) a second apart."""
    return ndjson(
        {
            "topic": "orders",
            "partition": 0,
            "offset": n,
            "tstype": "create",
            "broker": 1,
            "ts": START_NS // 10**6 + 1000 * n,
            "headers": [it for pair in headers.items() for it in pair],
            "key": key,
            "payload": json.dumps(payload) if isinstance(payload, dict) else payload,
        }
        for n, (key, payload, headers) in enumerate(messages)
    )
