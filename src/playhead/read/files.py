"""One data file: what identifies its content, and its plain bytes on this machine."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pyarrow as pa
import xxhash

from playhead.core.errors import BadInput, PlayheadError
from playhead.core.limits import EXPANSION_FACTOR, EXPANSION_FLOOR, MEGABYTE
from playhead.read.storage import Entry, Folder, LocalFolder
from playhead.tape.cache import Cache

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
# File systems stamp changes coarsely: a file this fresh may change again under the same stamp.
_SETTLED_NANOSECONDS = 2 * 10**9


def split_name(name: str) -> tuple[str, str, str]:
    """A file's stem, its format's extension in lower case, and its compression."""
    path = PurePosixPath(name)
    compression = COMPRESSIONS.get(path.suffix.lower(), "")
    if compression:
        path = PurePosixPath(path.stem)
    return path.stem, path.suffix.lower(), compression


class FileChanged(PlayheadError):
    """What was read may not be the content that was hashed, so it must not be cached."""


class DataFile:
    def __init__(self, folder: Folder, entry: Entry, cache: Cache) -> None:
        self.folder, self.entry, self.name = folder, entry, entry.name
        _, self.extension, self._compression = split_name(entry.name)
        self.format = self.extension
        self.id_stream = ""  # the name that its event ids are made with, if not its stream's
        self._cache = cache
        self._local = folder.path / entry.name if isinstance(folder, LocalFolder) else None
        self._copies: list[Path] = []
        self._stamp = self._stamp_now()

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
        return self._bytes_id, self.format, self._compression, list(self.partitions.items())

    @cached_property
    def size(self) -> int:
        """How much of `path` to read. A file that is growing ends at its last whole line."""
        return self.path.stat().st_size

    def head(self, size: int) -> bytes:
        """The first bytes of the unpacked content."""
        with pa.input_stream(self._stored, self._compression or None) as stream:
            return self._unpack(stream, size)

    @cached_property
    def _bytes_id(self) -> object:
        if self.entry.etag:
            return str(self.folder), self.name, self.entry.etag
        # On Windows ctime is the time of creation, which says nothing of a rewrite.
        if self._stamp and sys.platform != "win32":
            if time.time_ns() - self._stamp[-1] > _SETTLED_NANOSECONDS:
                return self._cache.note(("content", self._stamp), str, self._hash)
        return self._hash()

    def _hash(self) -> str:
        digest, block = xxhash.xxh3_128(), bytearray(MEGABYTE)
        with self._stored.open("rb", buffering=0) as file:
            while size := file.readinto(block):
                digest.update(memoryview(block)[:size])
        return digest.hexdigest()

    def _stamp_now(self) -> tuple[int, ...]:
        if self._local is None:
            return ()
        if not self._local.is_file():
            raise BadInput(
                f"{self.name}: is a broken link or no regular file. Repair or remove it."
            )
        status = self._local.stat()
        return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def check_unchanged(self) -> None:
        if self._stamp_now() != self._stamp:
            raise FileChanged(
                f"{self.name}: keeps changing while it is read. Try again once it is written."
            )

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
                        f"{self.name}: unpacks to more than {EXPANSION_FACTOR} times its size, "
                        "which is the limit. If it is genuine, unpack it yourself."
                    )
        return copy

    def _unpack(self, packed: pa.NativeFile, size: int) -> bytes:
        try:
            return bytes(packed.read(size))
        except OSError as error:
            raise BadInput(
                f"{self.name}: is not whole {self._compression} data ({error}). Copy it again."
            ) from None

    def _new_copy(self) -> Path:
        with self._cache.scratch_file() as file:
            self._copies.append(Path(file.name))
        return self._copies[-1]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Downloaded and unpacked copies last as long as this block."""
        try:
            yield
        finally:
            self.__dict__.pop("path", None)
            self.__dict__.pop("_stored", None)
            while self._copies:
                self._copies.pop().unlink(missing_ok=True)
