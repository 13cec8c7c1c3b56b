"""One JSON object a line."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xxhash

from playhead.core import columns, json_text
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE, RECORD_BYTES
from playhead.core.times.time_fields import field_names
from playhead.read.files import DataFile, Reading
from playhead.read.formats.json_records import keys_to_scan, scanned_records
from playhead.read.json_scan import Scan, scan_lines
from playhead.read.pool import map_in_order
from playhead.read.records import ParseJob, ReadSettings
from playhead.read.scan_pool import SCAN_POOL
from playhead.tape.checksums import PAGE_BYTES
from playhead.tape.files import Source
from playhead.tape.format import Piece
from playhead.tape.source import FileChanged, LinesInFile, Pages

PIECE_BYTES = 8 * MEGABYTE


def read_ndjson(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    reading = file.reading or Reading(0, file.size, 1)
    source, keys, line = file.opened, keys_to_scan(_likely_fields(file, settings)), reading.line
    joined = file.joined
    beginnings = np.array(joined.starts[:-1])

    def scan(edges: tuple[int, int]) -> tuple[int, int, Scan]:
        is_whole = edges == (0, file.size)
        if is_whole and file.scanned_ahead and (found := file.scanned_ahead(file, keys)):
            return *edges, found
        return *edges, SCAN_POOL.run(edges[1] - edges[0], scan_lines, joined, *edges, *keys)

    for start, stop, found in map_in_order(scan, _pieces(source, reading.start, reading.stop)):
        leads, sizes, trails = (
            np.frombuffer(it, np.uintc) for it in (found.leads, found.sizes, found.trails)
        )
        offsets = columns.offsets_from(leads + sizes + trails)
        if offsets[-1] != stop - start:
            raise FileChanged.while_read(file.name)
        places = np.arange(line, line + len(sizes))
        line += len(sizes) - (source.read(stop - 1, 1) != b"\n")
        if line == places[-1] and stop < reading.stop:
            if offsets[-1] - offsets[-2] <= RECORD_BYTES:
                raise FileChanged.while_read(file.name)
            too_large = f"{json_text.TOO_LARGE}. Is there one record a line?"
            raise BadInput(too_large, place=file.name, line=int(places[-1]))
        pages = Pages(start, stop - start, bytes(found.checksums))
        begun = beginnings[(start <= beginnings) & (beginnings < stop)]
        first_lines = places[offsets.searchsorted(begun - start)].tolist()
        checksum = xxhash.xxh3_64_intdigest(pages.checksums)
        reading.pieces.append(Piece(start, stop, line, checksum, first_lines))
        lines = LinesInFile(source, file.name, pages, offsets[:-1] + leads, sizes.astype(np.int64))
        yield partial(scanned_records, lines, places, keys[0], found)


def _likely_fields(file: DataFile, settings: ReadSettings) -> list[str]:
    """Most files that have the first of the time fields have it in every record."""
    times, fields = field_names(settings.stream.time_fields), settings.fields
    has_first = f'"{times[0]}"'.encode() in file.opened.read(0, PAGE_BYTES)
    return [times[0], *fields[len(times) :]] if has_first else fields


def _pieces(source: Source, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Each ends with a line, but for one that is far past the limit, at which they stop."""
    while start < stop:
        end = min(start + PIECE_BYTES - 1, stop)
        for _ in range(RECORD_BYTES // PAGE_BYTES + 2):
            part, newline, _ = source.read(end, min(PAGE_BYTES, stop - end)).partition(b"\n")
            end += len(part + newline)
            if newline or not part:
                break
        else:
            stop = end
        yield start, (start := end)


def is_whole_record(line: bytes) -> bool:
    """No more can be added to a JSON object that is closed."""
    try:
        return json_text.checked(line).rstrip().endswith(b"}")
    except json_text.BadJson:
        return False
