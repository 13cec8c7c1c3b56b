"""Finds the name and the position in a record, whatever its fields are called."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from playhead.core.batch import Batch
from playhead.read.formats.messages import MESSAGE_EXTENSIONS, offset_and_label

_NAMES = ("name", "vesselname", "callsign", "track_id", "trackid", "mmsi", "id", "deviceid")
_LATITUDES, _LONGITUDES = ("lat", "latitude"), ("lon", "lng", "long", "longitude")
_PARENTS = ("location", "position", "geometry")
# How many lists lie around the lines of each kind of GeoJSON geometry.
_LINE_DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}

Record = dict[str, Any]
Point = tuple[float, float]  # latitude, longitude

# A number that no float can hold must not hide the rest of its record.
_DECODER = msgspec.json.Decoder(Record, float_hook=float)


class _Fields(NamedTuple):
    names: list[str]
    latitudes: list[str]
    longitudes: list[str]
    parents: list[str]


@lru_cache(1024)
def _fields(keys: tuple[str, ...]) -> _Fields:
    spelled = {key.lower(): key for key in keys}
    groups = (_NAMES, _LATITUDES, _LONGITUDES, _PARENTS)
    return _Fields(*([spelled[name] for name in group if name in spelled] for group in groups))


def keys_of(batch: Batch) -> list[bytes]:
    """Empty for an event that has none."""
    return [b""] * len(batch) if batch.keys is None else batch.keys.fill_null(b"").to_pylist()


def record_of(payload: bytes) -> Record:
    try:
        return _DECODER.decode(payload)
    except msgspec.DecodeError:
        return {}


def name_of(record: Record) -> str:
    for field in _fields(tuple(record)).names:
        if type(value := record[field]) in (str, int) and value != "":
            return str(value)
    properties = record.get("properties")
    return name_of(properties) if isinstance(properties, dict) else ""


def is_message_file(place: str) -> bool:
    """The place of a record ends in its line."""
    return place.lower().endswith(MESSAGE_EXTENSIONS)


def label_of(message_file: str) -> str:
    return offset_and_label(message_file)[1] or PurePosixPath(message_file).stem


def features_of(record: Record) -> list[Record]:
    """The members of a GeoJSON collection, or else the record itself."""
    if record.get("type") == "FeatureCollection" and isinstance(record.get("features"), list):
        return [feature for feature in record["features"] if isinstance(feature, dict)]
    return [record]


def point_of(record: Record) -> Point | None:
    fields = _fields(tuple(record))
    if fields.latitudes and fields.longitudes:
        return _point(record[fields.latitudes[0]], record[fields.longitudes[0]])
    if record.get("type") == "Point":
        return _coordinates(record.get("coordinates"))
    for field in fields.parents:
        if isinstance(record[field], dict) and (point := point_of(record[field])):
            return point
    return None


def lines_of(record: Record) -> list[list[Point]]:
    """The lines and rings of a GeoJSON feature or geometry."""
    geometry = record.get("geometry", record)
    if not isinstance(geometry, dict) or not isinstance(kind := geometry.get("type"), str):
        return []
    lines = _lists(geometry.get("coordinates"), _LINE_DEPTHS.get(kind, -1))
    return [points for line in lines if (points := list(filter(None, map(_coordinates, line))))]


def _lists(nested: object, depth: int) -> Iterator[list[Any]]:
    if isinstance(nested, list) and depth == 0:
        yield nested
    elif isinstance(nested, list) and depth > 0:
        for inner in nested:
            yield from _lists(inner, depth - 1)


def _coordinates(pair: object) -> Point | None:
    return _point(pair[1], pair[0]) if isinstance(pair, list) and len(pair) > 1 else None


def _point(latitude: Any, longitude: Any) -> Point | None:
    try:
        point = float(latitude), float(longitude)
    except (TypeError, ValueError, OverflowError):
        return None
    # AIS writes an unknown position as 91, 181.
    return point if abs(point[0]) <= 90 and abs(point[1]) <= 180 else None
