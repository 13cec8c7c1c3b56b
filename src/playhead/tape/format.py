"""The layout of a tape file: event bytes, the index, the rejects, a JSON footer, its size."""

import msgspec
import numpy as np

# Part of every cache key. Raise it whenever a reader or this layout changes what a tape holds.
TAPE_VERSION = 2

ROW = np.dtype(
    [
        ("time", "<i8"),
        ("digest", "<u8", 2),
        # Sum of the marks of all rows up to this one, so that any range has a digest at once.
        ("running", "<u8"),
        ("offset", "<i8"),  # where the payload starts; key and headers follow it
        ("place", "<u4"),  # line, row or message number in the source
        ("payload", "<u4"),
        ("key", "<u4"),
        ("headers", "<u4"),
        ("form", "u1"),
        ("has_payload", "?"),
        ("has_key", "?"),
    ],
    align=True,
)
FOOTER_SIZE_BYTES = 8


class RunEntry(msgspec.Struct):
    """Rows that are in time order. A sorted file makes one run, a shuffled file several."""

    from_start_of_play: bool  # times are offsets, not instants
    start: int
    stop: int
    first: int
    last: int
    largest: int


class Footer(msgspec.Struct):
    runs: list[RunEntry] = []
    index_offset: int = 0
    rejects_offset: int = 0
    rejects_size: int = 0
    rejected: int = 0
    displaced: int = 0  # events that come after a later one in the file
    keyed: int = 0
    time_fields: list[str] = []  # the ones that gave a time
    has_headers: bool = False
    counts: dict[str, int] = {}
