"""The layout of a tape file: blocks of index and of converted bytes, a footer, and a trailer."""

import struct

import msgspec
import numpy as np

# Part of every cache key. Raise it whenever a reader or this layout changes what a tape holds.
TAPE_VERSION = 8

ROW = np.dtype(
    [
        ("time", "<i8"),
        ("digest", "<u8", 2),
        ("offset", "<u4"),  # of the payload in its block's bytes; the headers follow it
        ("place", "<u4"),  # line, row or message number in the source
        ("payload", "<i4"),  # a size, or -1 for none
        ("key", "<i4"),
        ("headers", "<i4"),
        ("form", "u1"),
    ],
    align=True,
)
TRAILER = struct.Struct("<QQQ")  # the footer's `Section`


class Section(msgspec.Struct, array_like=True, frozen=True):
    """Bytes of the tape file."""

    offset: int
    size: int
    checksum: int


class BlockEntry(msgspec.Struct, array_like=True, frozen=True):
    """Some thousand rows of one run."""

    start: int  # the number of its first row
    marks: int  # their sum, so that a range has a digest without being read
    index: Section
    digests: Section | None  # None where they would outweigh the lines that they are made from
    # Where its events' bytes lie, in the source or else in the tape file.
    in_source: bool
    offset: int
    size: int
    patches: Section | None  # where they are played otherwise than they lie in the source


class RunEntry(msgspec.Struct, array_like=True):
    """Rows that are in time order. A sorted file makes one run, a shuffled file several."""

    from_start_of_play: bool  # times are offsets, not instants
    start: int
    stop: int
    first: int
    last: int
    largest: int


class Piece(msgspec.Struct, array_like=True, frozen=True):
    """Lines of an NDJSON file that were read together."""

    start: int
    stop: int
    next_line: int  # the number of the line at `stop`
    checksum: int  # of the checksums of its pages
    first_lines: list[int]  # of the files that begin in it


class Footer(msgspec.Struct):
    runs: list[RunEntry] = []
    blocks: list[BlockEntry] = []
    rejects: list[Section] = []
    rejected: int = 0
    displaced: int = 0  # events that come after a later one in the file
    keyed: int = 0
    time_fields: list[str] = []  # the ones that gave a time
    has_headers: bool = False
    counts: dict[str, int] = {}
    # Of NDJSON: what was read at first, and each time that the file had grown.
    readings: list[list[Piece]] = []
