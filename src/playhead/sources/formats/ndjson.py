"""One JSON object a line."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow.compute as pc

from playhead import columns
from playhead.columns import Column
from playhead.errors import BadInput
from playhead.limits import MEGABYTE, RECORD_BYTES
from playhead.sources.files import DataFile
from playhead.sources.formats.json_records import json_records
from playhead.sources.formats.json_text import TOO_LARGE
from playhead.sources.records import Piece, Records, Rules

PIECE_BYTES = 4 * MEGABYTE


def read_ndjson(file: DataFile, rules: Rules) -> Iterator[Piece]:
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
            yield partial(_parse, columns.cut(block, offsets), places, rules)


def _parse(lines: Column, places: columns.Numbers, rules: Rules) -> Records:
    trimmed = pc.ascii_trim_whitespace(lines.view(columns.TEXT)).view(columns.BYTES)
    return json_records(trimmed, places, rules.fields)
