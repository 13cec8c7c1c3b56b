"""The cache of tapes and of small notes about files. Any of it can be deleted at any time."""

import errno
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO, TypeVar

import msgspec
import xxhash
from platformdirs import user_cache_path

from playhead.core.errors import BadInput, PlayheadError
from playhead.core.locks import lock
from playhead.tape.format import TAPE_VERSION
from playhead.tape.reader import Damaged, Tape
from playhead.tape.writer import TapeWriter

Note = TypeVar("Note")

_DEFAULT_GIGABYTES = 20.0
_DISK_BLOCK = 4096
_SECONDS_TO_LOCK = 60  # a part that is younger and still empty may be about to be locked
_CHECKSUM_BYTES = 8


def cache_folder() -> Path:
    root = os.environ.get("PLAYHEAD_CACHE_DIR") or user_cache_path("playhead", appauthor=False)
    # A folder of its own, so that trimming never touches a file that Playhead did not write.
    return Path(os.path.expanduser(root), "tapes")  # noqa: PTH111 - never raises


def explained(error: OSError, place: str) -> PlayheadError:
    """What went wrong in a load, which writes nowhere but in the cache."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return PlayheadError(
            f"there is no room for the cache ({error.strerror}). Free some space there, or set "
            "PLAYHEAD_CACHE_DIR to a folder on another disk.",
            place=str(cache_folder().parent),
        )
    if error.errno in (errno.EMFILE, errno.ENFILE):
        return BadInput(
            "has more files than this process may have open. Raise the limit (`ulimit -n`, or "
            "LimitNOFILE for a service) to over twice their number, or play fewer streams.",
            place=place,
        )
    return BadInput(f"{error.strerror or error}.", place=str(error.filename or place))


class Cache:
    def __init__(self) -> None:
        self.folder = cache_folder()
        try:
            self._limit = float(os.environ.get("PLAYHEAD_CACHE_GB") or _DEFAULT_GIGABYTES) * 1e9
        except ValueError:
            raise BadInput("PLAYHEAD_CACHE_GB must be a number of gigabytes, such as 20.") from None
        self._has_grown = False
        self.copies = ExitStack()  # removes what a load has downloaded or unpacked
        self._copying, self._numbers = threading.Lock(), itertools.count()
        self._owner: IO[bytes] | None = None
        _allow_many_open_files()

    def find_tape(self, key: object) -> Tape | None:
        path = self._path(key, ".tape")
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError, Damaged):
            return _used(path, Tape(path))
        return None

    def write_tape(self, key: object, fill: Callable[[TapeWriter], None]) -> Tape:
        path = self._path(key, ".tape")
        for _ in range(3):
            with self._writing(path) as out:
                fill(writer := TapeWriter(out))
                writer.finish()
            # Another run may have removed it since, or put its own in its place.
            if (tape := self.find_tape(key)) and tape.footer == writer.footer:
                return tape
        raise Damaged(path)

    def note(self, key: object, kind: type[Note], work_out: Callable[[], Note]) -> Note:
        with suppress(LookupError):
            return self.read_note(key, kind)
        self.write_note(key, note := work_out())
        return note

    def read_note(self, key: object, kind: type[Note]) -> Note:
        """Raises `LookupError` if there is none, or a damaged one."""
        path = self._path(key, ".note")
        with suppress(OSError, msgspec.DecodeError):
            stored = path.read_bytes()
            if xxhash.xxh3_64_digest(text := stored[_CHECKSUM_BYTES:]) == stored[:_CHECKSUM_BYTES]:
                return _used(path, msgspec.json.decode(text, type=kind))
        raise LookupError(path)

    def write_note(self, key: object, note: object) -> None:
        text = msgspec.json.encode(note)
        with self._writing(self._path(key, ".note")) as out:
            out.write(xxhash.xxh3_64_digest(text) + text)

    def new_copy(self) -> Path:
        """A private file that lasts until `copies` is closed. One locked file stands for all."""
        with self._copying:
            if self._owner is None:
                self._owner = owner = self._scratch_file()
                self.copies.callback(self._end_copies, owner)
                owner.write(b"\n")
                owner.flush()
            copy = Path(self._owner.name).with_suffix(f".{next(self._numbers)}.part")
        copy.touch(0o600)
        self.copies.callback(copy.unlink, missing_ok=True)
        return copy

    def _end_copies(self, owner: IO[bytes]) -> None:
        self._owner = None
        with suppress(OSError):  # on a full disk, closing fails as writing did
            owner.close()
        Path(owner.name).unlink(missing_ok=True)

    def _scratch_file(self) -> IO[bytes]:
        """A private file that the caller removes. It is locked while it is open."""
        try:
            if not self._has_grown:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._remove_abandoned()
            self._has_grown = True
            file = open(f"{self.folder}/{token_hex(8)}.part", "x+b", opener=_private)  # noqa: SIM115
        except FileNotFoundError:
            if not self._has_grown:
                raise self._unusable("it cannot be made") from None
            self._has_grown = False  # the cache was deleted meanwhile
            return self._scratch_file()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE):
                raise
            raise self._unusable(error.strerror or "") from None
        with suppress(OSError):  # some network file systems have no locks
            lock(file.fileno())
        return file

    def _unusable(self, cause: str) -> BadInput:
        return BadInput(
            f"the cache cannot be kept here ({cause}). Set PLAYHEAD_CACHE_DIR to a folder that "
            "this user may write to.",
            place=str(self.folder.parent),
        )

    def trim(self) -> None:
        """Remove what killed loads left, and then what was used longest ago, until it fits."""
        if not self._has_grown:
            return
        self._remove_abandoned()
        entries = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                entries.append((path, path.stat()))
        room = self._limit
        for path, status in sorted(
            entries, key=lambda it: (it[0].suffix != ".part", -it[1].st_mtime)
        ):
            room -= max(status.st_size, _DISK_BLOCK)
            if room < 0 and path.suffix in (".tape", ".note"):
                with suppress(OSError):
                    path.unlink()

    def _remove_abandoned(self) -> None:
        for path in self.folder.glob("*.part"):
            with suppress(OSError):
                if not _is_in_use(path.with_name(f"{path.name.partition('.')[0]}.part")):
                    path.unlink()

    def _path(self, key: object, suffix: str) -> Path:
        encoded = msgspec.json.encode([TAPE_VERSION, key], order="deterministic")
        return self.folder / (xxhash.xxh3_128_hexdigest(encoded) + suffix)

    @contextmanager
    def _writing(self, path: Path) -> Iterator[IO[bytes]]:
        out = self._scratch_file()
        draft = Path(out.name)
        try:
            with out:
                yield out
            # The cache was deleted meanwhile, or (on Windows) another run has the result open.
            with suppress(FileNotFoundError, PermissionError):
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _is_in_use(part: Path) -> bool:
    try:
        with part.open("r+b") as file:
            status = os.fstat(file.fileno())
            if not status.st_size and time.time() - status.st_mtime < _SECONDS_TO_LOCK:
                return True
            lock(file.fileno())
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def _used(path: Path, value: Note) -> Note:
    with suppress(OSError):
        os.utime(path)
    return value


def _allow_many_open_files() -> None:
    """A replay keeps each data file and its tape open, and the usual soft limit is low."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 131_072 if hard == resource.RLIM_INFINITY else min(hard, 131_072)
        if 0 < soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
