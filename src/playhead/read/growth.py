"""Files that grow: whether one is being written, and how much of them a tape already has."""

import time

import xxhash

from playhead.read.files import DataFile, Reading
from playhead.read.pool import map_in_order
from playhead.tape.checksums import PAGE_BYTES, page_checksums
from playhead.tape.files import Source
from playhead.tape.format import Piece

# A file that ends in mid-line and has not grown for this long is taken to be finished.
QUIET_SECONDS = 1.0
_LOOK_SECONDS = 0.02
_BYTES_AT_ONCE = 32 * PAGE_BYTES


def is_being_written(file: DataFile) -> bool:
    """It waits only for a file that was written a moment ago."""
    while (status := file.path.stat()).st_size <= file.size:
        if abs(time.time() - status.st_mtime) >= QUIET_SECONDS:
            return False
        time.sleep(_LOOK_SECONDS)
    return True


def unfinished_line(file: DataFile, *, is_cut: bool) -> int:
    """The size of the last line, if it is known to be cut or is still being written."""
    return len(file.last_line) if is_cut or (file.is_in_place and is_being_written(file)) else 0


def still_holds(source: Source, pieces: list[Piece]) -> bool:
    def holds(piece: Piece) -> bool:
        digest = xxhash.xxh3_64()
        for at in range(piece.start, piece.stop, _BYTES_AT_ONCE):
            digest.update(page_checksums(source.read(at, min(_BYTES_AT_ONCE, piece.stop - at))))
        return digest.intdigest() == piece.checksum

    return all(map_in_order(holds, pieces))


def rest_after(pieces: list[Piece], file: DataFile) -> Reading | None:
    """The lines that follow these pieces, or None if the file no longer begins with them."""
    if not pieces:
        return Reading(0, file.size, 1)
    end = pieces[-1].stop
    # A last line that was taken as whole may since have got its newline, but nothing else.
    seam = file.opened.read(end - 1, min(file.size - end + 1, 3)) if end <= file.size else b""
    if not (len(seam) == 1 or seam[:1] == b"\n" or seam[1:].startswith((b"\n", b"\r\n"))):
        return None
    if not file.remembered(("holds", pieces), bool, lambda: still_holds(file.opened, pieces)):
        return None
    return Reading(end, file.size, pieces[-1].next_line)
