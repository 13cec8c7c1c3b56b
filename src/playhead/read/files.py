"""One data file: what identifies its content, and its plain bytes on this machine."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import IO, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import xxhash

from playhead.core.errors import BadInput
from playhead.core.limits import EXPANSION_FACTOR, EXPANSION_FLOOR, MEGABYTE
from playhead.read.storage import Entry, Folder, LocalFolder
from playhead.tape.cache import Cache, Note
from playhead.tape.format import Piece
from playhead.tape.source import FileChanged as FileChanged
from playhead.tape.source import OpenFile

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_BEGINNING_BYTES = 64 * 1024
_QUICKLY_READ_BYTES = MEGABYTE // 4
_SETTLED_NANOSECONDS = 2 * 10**9


def split_name(name: str) -> tuple[str, str, str]:
    """A file's stem, its format's extension in lower case, and its compression."""
    path = PurePosixPath(name)
    compression = COMPRESSIONS.get(path.suffix.lower(), "")
    if compression:
        path = PurePosixPath(path.stem)
    return path.stem, path.suffix.lower(), compression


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
        _, self.extension, self._compression = split_name(entry.name)
        self.format = self.extension
        self.id_stream = ""  # the name that its event ids are made with, if not its stream's
        self.reading: Reading | None = None  # of NDJSON, if not all of it is to be read
        self._cache = cache
        self._cut_size: int | None = None
        self._local = folder.path / entry.name if isinstance(folder, LocalFolder) else None
        self._copies: dict[Path, IO[bytes]] = {}  # open, which marks them as in use
        self._stamp = self._stamp_now()
        # File systems stamp changes coarsely: a fresh file may change again under the same stamp.
        # On Windows ctime is the time of creation, which says nothing of a rewrite.
        self._is_settled = (
            self._stamp is not None
            and time.time_ns() - self._stamp.changed > _SETTLED_NANOSECONDS
            and sys.platform != "win32"
        )

    @property
    def is_in_place(self) -> bool:
        """Whether `path` is the file itself, rather than a downloaded or unpacked copy."""
        return self._local is not None and not self._compression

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
        """Stays the same while the file grows. A small one has another each time it doubles."""
        size = min(2 ** self.size.bit_length() // 2, _BEGINNING_BYTES)
        return "beginning", xxhash.xxh3_128_hexdigest(self.opened.read(0, size)), *self._kind

    @property
    def _kind(self) -> tuple[object, ...]:
        return self.format, self._compression, list(self.partitions.items())

    @property
    def size(self) -> int:
        """How much of `path` to read. What is added to it during a load is left for the next."""
        if self._cut_size is not None:
            return self._cut_size
        return self._stamp.size if self._stamp and self.is_in_place else self.path.stat().st_size

    def cut_at(self, size: int) -> None:
        self._cut_size = size

    @contextmanager
    def narrowed(self, reading: Reading) -> Iterator[None]:
        self.reading = reading
        try:
            yield
        finally:
            self.reading = None

    def head(self, size: int) -> bytes:
        """The first bytes of the unpacked content."""
        if not self._compression:
            with self._stored.open("rb") as file:
                return file.read(size)
        with pa.input_stream(self._stored, self._compression) as stream:
            return self._unpack(stream, size)

    def remembered(self, key: object, kind: type[Note], work_out: Callable[[], Note]) -> Note:
        """What takes reading the whole file, kept for as long as nothing has touched it."""
        if self._stamp and self._is_settled and self._stamp.size > _QUICKLY_READ_BYTES:
            return self._cache.note((key, self._stamp), kind, work_out)
        return work_out()

    @cached_property
    def _bytes_id(self) -> object:
        if self.entry.etag:
            return str(self.folder), self.name, self.entry.etag
        return self.remembered("content", str, self._hash)

    def _hash(self) -> str:
        digest, stored = xxhash.xxh3_128(), OpenFile(self._stored)
        size = self._stamp.size if self._stamp else stored.size
        for start in range(0, size, _QUICKLY_READ_BYTES):
            digest.update(stored.read(start, min(_QUICKLY_READ_BYTES, size - start)))
        return digest.hexdigest()

    def _stamp_now(self) -> "_Stamp | None":
        if self._local is None:
            return None
        with suppress(FileNotFoundError):
            if S_ISREG((it := self._local.stat()).st_mode):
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

    @cached_property
    def opened(self) -> OpenFile:
        return OpenFile(self.path)

    @cached_property
    def _stored(self) -> Path:
        return self.folder.local_path(self.name, self._new_copy)

    @cached_property
    def path(self) -> Path:
        """The unpacked content, as a local file."""
        if not self._compression:
            return self._stored
        copy = self._new_copy()
        limit = max(self._stored.stat().st_size * EXPANSION_FACTOR, EXPANSION_FLOOR)
        with pa.input_stream(self._stored, self._compression) as packed, copy.open("wb") as out:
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
                f"is not whole {self._compression} data ({error}). Copy it again.", place=self.name
            ) from None

    def _new_copy(self) -> Path:
        copy = self._cache.scratch_file()
        self._copies[path := Path(copy.name)] = copy
        self._cache.copies.callback(self._remove_copies)
        return path

    def release(self) -> None:
        """Close it and remove its unpacked copy. A download is kept until the load ends."""
        self.__dict__.pop("opened", None)
        if self._compression and (unpacked := self.__dict__.pop("path", None)):
            self._remove(unpacked)

    def _remove_copies(self) -> None:
        for name in ("opened", "path", "_stored"):
            self.__dict__.pop(name, None)
        for path in list(self._copies):
            self._remove(path)

    def _remove(self, copy: Path) -> None:
        self._copies.pop(copy).close()
        copy.unlink(missing_ok=True)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._remove_copies()


class _Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified: int
    changed: int
