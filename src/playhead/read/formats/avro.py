"""Avro files as tables."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from playhead.core import columns
from playhead.read.avro_scan import AvroPiece
from playhead.read.files import DataFile
from playhead.read.formats.avro_blocks import MAGIC, avro_pieces
from playhead.read.formats.json_records import json_records
from playhead.read.formats.tables import with_folder_fields
from playhead.read.records import Format, ParseJob, ReadSettings, Records

_JSON = msgspec.json.Encoder(decimal_format="number")
_SHORT_FLOAT = {"type": "float", "logicalType": "playhead-shortest"}


def _read(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    import fastavro.read

    # Widened to 64 bits, the float 0.1 would be written as 0.10000000149011612.
    fastavro.read.LOGICAL_READERS["float-playhead-shortest"] = _shortest
    return (partial(_records, piece, file, settings) for piece in avro_pieces(file))


def _shortest(number: float, *_: Any) -> float:
    return float(str(np.float32(number)))


def _marked(schema: Any) -> Any:
    """The schema, with its floats marked to be read in their shortest form."""
    if isinstance(schema, list):
        return list(map(_marked, schema))
    if schema in ("float", {"type": "float"}):
        return _SHORT_FLOAT
    if isinstance(schema, dict):
        inner = ("type", "fields", "items", "values")
        return {name: _marked(it) if name in inner else it for name, it in schema.items()}
    return schema


def _has_bytes(schema: Any) -> bool:
    if isinstance(schema, dict):
        parts = [schema.get(name) for name in ("type", "fields", "items", "values")]
        return "logicalType" not in schema and _has_bytes(parts)
    return (
        any(map(_has_bytes, schema)) if isinstance(schema, list) else schema in ("bytes", "fixed")
    )


def _records(piece: AvroPiece, file: DataFile, settings: ReadSettings) -> Records:
    objects = columns.from_bytes(
        list(map(_JSON.encode, replace(piece, schema=_marked(piece.schema)).rows()))
    )
    places = np.arange(piece.first_place, piece.first_place + len(objects))
    records = json_records(objects, places, settings.fields)
    if file.partitions:
        records = with_folder_fields(records, file, settings)
    fields = piece.schema.get("fields", []) if isinstance(piece.schema, dict) else []
    records.binary_fields = [field["name"] for field in fields if _has_bytes(field)]
    return records


AVRO = Format(_read, recognises=lambda head: head.startswith(MAGIC))
