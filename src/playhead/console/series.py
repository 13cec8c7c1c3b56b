"""A numeric field over time, for a plot."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from pydantic import BaseModel, Field

from playhead.console.fields import Record, keys_of, record_of
from playhead.console.tracks import MOST_EVENTS
from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.core.stream import Stream
from playhead.core.text import shortened
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline

MOST_LINES, _MOST_FIELDS = 8, 200
# Each bucket gives its lowest and its highest point, so that thinning loses no peak.
_BUCKETS = 500
_SAMPLES, _SAMPLE_EVENTS, _DEEPEST = 5, 100, 4


class TopicFields(BaseModel):
    topic: str
    numbers: list[str]
    keys: list[str] = Field(description="Fields that may name the lines. Empty text is the key.")


class Line(BaseModel):
    key: str
    points: list[tuple[float, float]] = Field(description="Offset and value.")


class Series(BaseModel):
    lines: list[Line] = Field(description=f"Those of the first {MOST_LINES} keys.")
    keys: int = Field(description="How many keys have the field.")
    is_thinned: bool
    is_partial: bool = Field(description="Whether the limit on events was reached.")


def fields_of(timeline: Timeline) -> list[TopicFields]:
    topics = [_fields(timeline.only([it.name]), it) for it in timeline.catalogue.streams]
    return [topic for topic in topics if topic.numbers]


def _fields(timeline: Timeline, stream: Stream) -> TopicFields:
    found: dict[str, list[object]] = defaultdict(list)
    keys: set[bytes] = set()
    step = max(len(timeline) // _SAMPLES, _SAMPLE_EVENTS)
    for start in range(0, len(timeline), step):
        for record, key in _records(timeline.read(start, start + _SAMPLE_EVENTS)):
            keys.add(key)
            for path, value in _leaves(record):
                found[path].append(value)
    paths = [path for path in found if path not in (*stream.time_fields, stream.key)]
    numbers = [path for path in paths if any(map(_is_number, found[path]))]
    numbers.sort(key=lambda path: _dullness(found[path]))
    names = [
        path
        for path in paths
        if all(type(value) in (str, int) for value in found[path])
        and 1 < len(set(found[path])) <= len(found[path]) / 2
    ]
    names.sort(key=lambda path: (path in numbers, -len(set(found[path]))))
    # A log's key that is an object is an envelope, which differs for every message.
    has_key = any(key and not key.startswith(b"{") for key in keys)
    by_key_first = has_key or not names or names[0] in numbers
    choices = ["", *names] if by_key_first else names
    return TopicFields(
        topic=stream.name, numbers=numbers[:_MOST_FIELDS], keys=choices[:_MOST_FIELDS]
    )


def _records(batch: Batch) -> Iterator[tuple[Record, bytes]]:
    return zip(map(record_of, batch.raw().to_pylist()), keys_of(batch), strict=True)


def _leaves(record: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < _DEEPEST:
            yield from _leaves(value, f"{prefix}{name}.")
        elif isinstance(value, str | int | float):
            yield prefix + name, value


def _value_at(record: object, path: str) -> object:
    """A field that really has the name comes before a dotted path."""
    if not isinstance(record, dict):
        return None
    if path in record:
        return record[path]
    parent, dot, rest = path.partition(".")
    return _value_at(record.get(parent), rest) if dot else None


def _is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300  # type: ignore[arg-type]


def _dullness(values: list[object]) -> tuple[bool, bool]:
    """Measurements come first. Whole numbers are often times or ids, and constants come last."""
    return len(set(values)) == 1, not any(isinstance(value, float) for value in values)


class FieldValues:
    """Every value of one field of one topic, read once, so that any range is quickly drawn."""

    def __init__(self, timeline: Timeline, origin: int, field: str, by: str) -> None:
        self._is_partial = len(timeline) > MOST_EVENTS
        lines: dict[str, array[float]] = {}
        keys: set[str] = set()
        for batch in timeline.batches(0, MOST_EVENTS):
            offsets = ((batch.events["time"] - origin) / SECOND).tolist()
            for (record, key), offset in zip(_records(batch), offsets, strict=True):
                if _is_number(value := _value_at(record, field)):
                    own = "" if key.startswith(b"{") else key.decode(errors="replace")
                    keys.add(name := str(_value_at(record, by)) if by else own or field)
                    if name in lines or len(lines) < MOST_LINES:
                        lines.setdefault(name, array("d")).extend((offset, value))  # type: ignore[arg-type]
        self._keys = len(keys)
        self._lines = {name: np.frombuffer(lines[name]).reshape(-1, 2) for name in sorted(lines)}

    def between(self, start: float, end: float) -> Series:
        lines, is_thinned = [], False
        for key, points in self._lines.items():
            # With a point beyond each end, the line runs to the edges.
            first, last = points[:, 0].searchsorted([start, math.nextafter(end, math.inf)])
            shown = points[max(first - 1, 0) : last + 1]
            if len(shown) > 2 * _BUCKETS:
                shown, is_thinned = _thinned(shown), True
            lines.append(Line(key=shortened(key), points=shown.tolist()))
        return Series(
            lines=lines, keys=self._keys, is_thinned=is_thinned, is_partial=self._is_partial
        )


def _thinned(points: Numbers) -> Numbers:
    offsets, values = points.T
    edges = offsets.searchsorted(np.linspace(offsets[0], offsets[-1], _BUCKETS + 1)[:-1])
    kept = {0, len(points) - 1}
    for low, high in pairwise(np.unique([*edges, len(points)]).tolist()):
        kept |= {low + int(values[low:high].argmin()), low + int(values[low:high].argmax())}
    return np.asarray(points[sorted(kept)])
