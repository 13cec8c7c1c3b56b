"""The cache of tapes and of small notes about files. Any of it can be deleted at any time."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TypeVar

import msgspec
import xxhash
from platformdirs import user_cache_path

from playhead.core.errors import BadInput
from playhead.tape.format import FOOTER_SIZE_BYTES, TAPE_VERSION
from playhead.tape.reader import Tape
from playhead.tape.writer import TapeChunk, write_tape

Note = TypeVar("Note")

_DEFAULT_GIGABYTES = 20.0
_ABANDONED_SECONDS = 24 * 3600
_DISK_BLOCK = 4096


class Cache:
    def __init__(self) -> None:
        root = os.environ.get("PLAYHEAD_CACHE_DIR") or user_cache_path("playhead", appauthor=False)
        # A folder of its own, so that trimming never touches a file that Playhead did not write.
        self.folder = Path(root).expanduser() / "tapes"
        try:
            self._limit = float(os.environ.get("PLAYHEAD_CACHE_GB") or _DEFAULT_GIGABYTES) * 1e9
        except ValueError:
            raise BadInput("PLAYHEAD_CACHE_GB must be a number of gigabytes, such as 20.") from None
        self._has_grown = False
        _allow_many_open_files()

    def tape(self, key: object, record: Callable[[], Iterable[TapeChunk]]) -> Tape:
        """The tape for a key, recorded now if it is missing or damaged."""
        path = self._path(key, ".tape")
        for _ in range(3):
            with suppress(FileNotFoundError, ValueError, msgspec.DecodeError):
                if path.stat().st_size > FOOTER_SIZE_BYTES:
                    return self._used(path, Tape(path))
            self._write(path, lambda out: write_tape(record(), out))
        return Tape(path)

    def note(self, key: object, kind: type[Note], work_out: Callable[[], Note]) -> Note:
        path = self._path(key, ".note")
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return self._used(path, msgspec.json.decode(path.read_bytes(), type=kind))
        note = work_out()
        self._write(path, lambda out: out.write(msgspec.json.encode(note)))
        return note

    def scratch_file(self) -> IO[bytes]:
        """A private file that the caller removes. One left by a killed run is trimmed later."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False)

    def trim(self) -> None:
        """Remove what was used longest ago until the cache fits its limit."""
        if not self._has_grown:
            return
        entries = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                entries.append((path, path.stat()))
        room = self._limit
        for path, status in sorted(entries, key=lambda entry: -entry[1].st_mtime):
            if path.suffix == ".part":
                unwanted = time.time() - status.st_mtime > _ABANDONED_SECONDS
            else:
                room -= max(status.st_size, _DISK_BLOCK)
                unwanted = room < 0 and path.suffix in (".tape", ".note")
            if unwanted:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: object, suffix: str) -> Path:
        encoded = msgspec.json.encode([TAPE_VERSION, key], order="deterministic")
        return self.folder / (xxhash.xxh3_128_hexdigest(encoded) + suffix)

    @staticmethod
    def _used(path: Path, value: Note) -> Note:
        with suppress(OSError):
            os.utime(path)
        return value

    def _write(self, path: Path, write: Callable[[IO[bytes]], object]) -> None:
        self._has_grown = True
        out = self.scratch_file()
        try:
            with out:
                write(out)
            # The cache was deleted meanwhile, or (on Windows) another run has the result open.
            with suppress(FileNotFoundError, PermissionError):
                Path(out.name).replace(path)
        finally:
            Path(out.name).unlink(missing_ok=True)


def _allow_many_open_files() -> None:
    """Each data file of a replay keeps one tape open, and the usual soft limit is low."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        if 0 < soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
