"""One JSON object a line."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column
from playhead.core.errors import BadInput
from playhead.core.json_text import TOO_LARGE
from playhead.core.limits import MEGABYTE, RECORD_BYTES
from playhead.read.files import DataFile
from playhead.read.formats.json_records import json_records
from playhead.read.records import ParseJob, ReadSettings, Records

PIECE_BYTES = 4 * MEGABYTE


def read_ndjson(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    line = 1
    with file.path.open("rb") as stream:
        while True:
            start = stream.tell()
            block = stream.read(PIECE_BYTES)
            if b"\n" not in block:
                block += stream.readline(RECORD_BYTES)
                if len(block) >= PIECE_BYTES + RECORD_BYTES:
                    raise BadInput(f"{file.name}:{line}: {TOO_LARGE}. Is there one record a line?")
            if not block:
                return
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
            offsets = np.r_[0, ends if len(ends) else len(block)]
            stream.seek(start + offsets[-1])
            places = np.arange(line, line + len(offsets) - 1)
            line += len(places)
            yield partial(_parse, columns.cut(block, offsets), places, settings)


def _parse(lines: Column, places: columns.Numbers, settings: ReadSettings) -> Records:
    trimmed = pc.ascii_trim_whitespace(lines.view(columns.TEXT)).view(columns.BYTES)
    return json_records(trimmed, places, settings.fields)
