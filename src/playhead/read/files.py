"""One data file: what identifies its content, and its plain bytes on this machine."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import FileIO
from os.path import splitext
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import xxhash

from playhead.core.errors import BadInput
from playhead.core.limits import EXPANSION_FACTOR, EXPANSION_FLOOR, MEGABYTE, RECORD_BYTES
from playhead.read.json_scan import Keys, Scan
from playhead.read.storage import Entry, Folder, LocalFolder
from playhead.tape.cache import Cache, Note
from playhead.tape.files import JoinedFiles, OpenFile, Source
from playhead.tape.format import Piece
from playhead.tape.source import FileChanged as FileChanged

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
SHORT_HEAD = 1024  # tells the format of most files, and is kept, as they may be thousands
_BEGINNING_BYTES, _TINY_BYTES = 64 * 1024, 4096
_QUICKLY_READ_BYTES = MEGABYTE  # in less time than a note takes to write
_SETTLED_NANOSECONDS = 2 * 10**9


def split_name(name: str) -> tuple[str, str, str]:
    """A file's stem, its format's extension in lower case, and its compression."""
    stem, suffix = splitext(name.rpartition("/")[2])  # noqa: PTH122 - pathlib takes far longer
    if compression := COMPRESSIONS.get(suffix.lower(), ""):
        stem, suffix = splitext(stem)  # noqa: PTH122
    return stem, suffix.lower(), compression


@dataclass(frozen=True)
class Reading:
    """A stretch of an NDJSON file, and the pieces of it that have been read."""

    start: int
    stop: int
    line: int  # the number of the one at `start`
    pieces: list[Piece] = field(default_factory=list)


class DataFile:
    def __init__(self, folder: Folder, entry: Entry, cache: Cache) -> None:
        self.folder, self.entry, self.name = folder, entry, entry.name
        _, self.extension, self.compression = split_name(entry.name)
        self.format = self.extension
        self.id_stream = ""  # the name that its event ids are made with, if not its stream's
        self.reading: Reading | None = None  # of NDJSON, if not all of it is to be read
        self.scanned_ahead: Callable[[DataFile, Keys], Scan | None] | None = None
        self.cache, self._made_at = cache, time.time_ns()
        self._cut_size: int | None = None
        self.local = (
            f"{folder.path.absolute()}/{entry.name}" if isinstance(folder, LocalFolder) else ""
        )
        self._stamp = self._stamp_now()
        # Not `cached_property`, which before Python 3.12 would let one file be fetched at a time.
        self._hashed, self._short_head = "", b""
        self._fetched: Path | None = None
        self._unpacked: Path | None = None
        self._opened: OpenFile | None = None

    @property
    def is_in_place(self) -> bool:
        """Whether `path` is the file itself, rather than a downloaded or unpacked copy."""
        return bool(self.local) and not self.compression

    @cached_property
    def partitions(self) -> dict[str, str | None]:
        """The `column=value` folders of a Hive-partitioned stream."""
        pairs = [part.partition("=") for part in self.name.split("/")[:-1]]
        return {
            unquote(column): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for column, is_pair, value in pairs
            if is_pair
        }

    @property
    def content_id(self) -> tuple[object, ...]:
        return self._bytes_id, self._cut_size, *self._kind

    @property
    def beginning_id(self) -> tuple[object, ...]:
        """Stays the same while the file grows, once it is large enough for that to matter."""
        size = self.size if self.size < _TINY_BYTES else 2 ** self.size.bit_length() // 2
        size = min(size, _BEGINNING_BYTES)
        return "beginning", xxhash.xxh3_128_hexdigest(self.opened.read(0, size)), *self._kind

    @property
    def _kind(self) -> tuple[object, ...]:
        return self.format, self.compression, list(self.partitions.items())

    @property
    def size(self) -> int:
        """How much of `path` to read. What is added to it during a load is left for the next."""
        if self._cut_size is not None:
            return self._cut_size
        return self._stamp.size if self._stamp and self.is_in_place else self.path.stat().st_size

    def cut_at(self, size: int) -> None:
        self._cut_size, self.last_line = size, b""

    @contextmanager
    def narrowed(self, reading: Reading) -> Iterator[None]:
        self.reading = reading
        try:
            yield
        finally:
            self.reading = None

    def locate(self, line: int) -> tuple[str, int]:
        """The file and line to name for a line of the reading that is under way."""
        return self.name, line

    def head(self, size: int) -> bytes:
        """The first bytes of the unpacked content."""
        if size != SHORT_HEAD:
            return self._head(size)
        self._short_head = self._short_head or self._head(size)
        return self._short_head

    def _head(self, size: int) -> bytes:
        if not self.compression:
            with FileIO(self.local or self._stored) as file:
                return file.read(min(size, self._stamp.size if self._stamp else size))
        with pa.input_stream(self._stored, self.compression) as stream:
            return self._unpack(stream, size)

    @cached_property
    def last_line(self) -> bytes:
        """What follows the last newline, unless that is more than a record may be."""
        for size in (_TINY_BYTES, RECORD_BYTES):
            start = max(self.size - size, 0)
            _, newline, rest = self.joined.read(start, size).rpartition(b"\n")
            if newline or not start:
                return rest
        return b""

    @property
    def settled_stamp(self) -> object:
        """What the file system says of it, if any change to it is sure to change that."""
        # Stamps are coarse, and on Windows ctime is the time of creation.
        is_old = self._stamp and self._made_at - self._stamp.changed > _SETTLED_NANOSECONDS
        return self._stamp if is_old and sys.platform != "win32" else None

    def remembered(self, key: object, kind: type[Note], work_out: Callable[[], Note]) -> Note:
        """What takes reading the whole file, kept for as long as nothing has touched it."""
        if self.settled_stamp and self.entry.size > _QUICKLY_READ_BYTES:
            return self.cache.note((key, self.settled_stamp), kind, work_out)
        return work_out()

    @property
    def _bytes_id(self) -> object:
        if self.entry.etag:
            return str(self.folder), self.name, self.entry.etag
        self._hashed = self._hashed or self.remembered("content", str, self._hash)
        return self._hashed

    def _hash(self) -> str:
        digest, stored = xxhash.xxh3_128(), OpenFile(self._stored)
        size = self._stamp.size if self._stamp else stored.size
        for start in range(0, size, _QUICKLY_READ_BYTES):
            digest.update(stored.read(start, min(_QUICKLY_READ_BYTES, size - start)))
        return digest.hexdigest()

    def _stamp_now(self) -> "_Stamp | None":
        if not self.local:
            return None
        with suppress(FileNotFoundError):
            if S_ISREG((it := os.stat(self.local)).st_mode):  # noqa: PTH116
                return _Stamp(it.st_dev, it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns)
            raise BadInput(
                "is a pipe or a device, which cannot be read twice. Save what it gives to a file.",
                place=self.name,
            )
        raise BadInput("is gone, or is a broken link. Repair or remove it.", place=self.name)

    @property
    def is_untouched(self) -> bool:
        return self._stamp_now() == self._stamp

    def check_unchanged(self) -> None:
        """What was read must be the content that `content_id` names. More may follow it by now."""
        if not self.is_untouched and self._hash() != self._bytes_id:
            raise FileChanged.while_read(self.name)

    @property
    def opened(self) -> Source:
        self._opened = self._opened or OpenFile(self.path)
        return self._opened

    @property
    def joined(self) -> JoinedFiles:
        """The same bytes as `opened`, in a form that keeps nothing open."""
        return JoinedFiles([(self.local if self.is_in_place else str(self.path), self.size, b"")])

    @property
    def _stored(self) -> Path:
        self._fetched = self._fetched or self.folder.local_path(self.name, self._new_copy)
        return self._fetched

    @property
    def path(self) -> Path:
        """The unpacked content, as a local file."""
        if not self.compression:
            return self._stored
        self._unpacked = self._unpacked or self._unpacked_copy()
        return self._unpacked

    def _unpacked_copy(self) -> Path:
        copy = self._new_copy()
        limit = max(self._stored.stat().st_size * EXPANSION_FACTOR, EXPANSION_FLOOR)
        with pa.input_stream(self._stored, self.compression) as packed, copy.open("wb") as out:
            while block := self._unpack(packed, 4 * MEGABYTE):
                out.write(block)
                if out.tell() > limit:
                    raise BadInput(
                        f"unpacks to more than {EXPANSION_FACTOR} times its size, "
                        "which is the limit. If it is genuine, unpack it yourself.",
                        place=self.name,
                    )
        return copy

    def _unpack(self, packed: pa.NativeFile, size: int) -> bytes:
        try:
            return bytes(packed.read(size))
        except OSError as error:
            raise BadInput(
                f"is not whole {self.compression} data ({error}). Copy it again.", place=self.name
            ) from None

    def _new_copy(self) -> Path:
        self.cache.copies.callback(self._forget_copies)
        return self.cache.new_copy()

    def release(self) -> None:
        """Close it and remove its unpacked copy. A download is kept until the load ends."""
        unpacked, self._unpacked, self._opened = self._unpacked, None, None
        if unpacked:
            unpacked.unlink(missing_ok=True)

    def _forget_copies(self) -> None:
        self._fetched = self._unpacked = self._opened = None


class _Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified: int
    changed: int
