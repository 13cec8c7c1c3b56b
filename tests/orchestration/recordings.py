"""Small scenarios whose events are numbered by `n`."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 1, tzinfo=UTC)


def append(path, seconds, first=0, **fields):
    """One event at each of these offsets from START."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        for n, offset in enumerate(seconds, first):
            moment = START + timedelta(seconds=offset)
            print(json.dumps({"timestamp": moment.isoformat(), "n": n, **fields}), file=file)
    return str(path.parent)


def steady(folder, events, per_second=50):
    return append(folder / "steady" / "ticks.ndjson", [n / per_second for n in range(events)])


def numbers_in(file):
    lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
    return [json.loads(line)["n"] for line in lines]


def numbers(hub):
    return [event.json()["n"] for event in list(hub.events)]
