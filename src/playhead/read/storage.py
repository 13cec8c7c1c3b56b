"""Where scenarios lie: this machine's disk, or any fsspec URL."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import IO, Protocol

import msgspec

from playhead.core.errors import BadInput, PlayheadError
from playhead.core.limits import MEGABYTE


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A file below a folder."""

    name: str  # relative, with forward slashes
    size: int  # -1 where the store does not tell
    etag: str = ""  # only where the store changes it with the content
    is_file: bool = True  # not so for a pipe, a device or a broken link
    inode: int = 0  # the same for a local file and a link to it


class Denied(PlayheadError):
    """A store answered, and does not let this identity look there."""


class Folder(Protocol):
    """A place that may hold files."""

    @property
    def name(self) -> str: ...
    def child(self, name: str) -> "Folder": ...
    def parent(self) -> "Folder": ...
    def is_file(self) -> bool: ...
    def is_dir(self) -> bool: ...
    def subfolders(self) -> list[str]: ...
    def own_files(self) -> list[str]: ...
    def files(self) -> list[Entry]:
        """All below it. A hidden folder may stand for its files, as a name that ends in a slash."""

    def entry(self, name: str) -> Entry: ...
    def read(self, entries: Sequence[Entry], most: int) -> list[bytes]: ...
    def open(self, entry: Entry) -> IO[bytes]:
        """For reading a small part of a file."""

    def local_path(self, name: str, new_file: Callable[[], Path]) -> Path:
        """Where a file lies on this machine: in place, or downloaded to a new file."""


def is_hidden(name: str) -> bool:
    """Names that tools and systems leave beside data, such as .git, _temporary and __MACOSX."""
    return name.startswith((".", "~$")) or name in ("_temporary", "__MACOSX", "__pycache__")


def refuse_irregular(entries: Iterable[Entry]) -> None:
    """Opening a pipe would wait for ever."""
    for entry in (it for it in entries if not it.is_file):
        raise BadInput(
            "is a broken link, a pipe or a device. Put a regular file in its place, or remove it.",
            place=entry.name,
        )


@dataclass(frozen=True)
class LocalFolder:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return Path(os.path.abspath(self.path)).name  # noqa: PTH100 - a link keeps its own name

    def child(self, name: str) -> "LocalFolder":
        return LocalFolder(self.path / name)

    def parent(self) -> "LocalFolder":
        return LocalFolder(self.path / ".." if self.path.name in ("", "..") else self.path.parent)

    def is_file(self) -> bool:
        return os.path.isfile(self.path)  # noqa: PTH113 - false, not an error, for a bad name

    def is_dir(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112

    def subfolders(self) -> list[str]:
        return [path.name for path in self.path.iterdir() if path.is_dir()]

    def own_files(self) -> list[str]:
        return [path.name for path in self.path.iterdir() if path.is_file()]

    def files(self) -> list[Entry]:
        return list(self._walk("", (os.path.realpath(self.path),)))

    def _walk(self, prefix: str, above: tuple[str, ...]) -> Iterator[Entry]:
        """`above` are the real paths of the folders on the way here, to stop at a loop of links."""
        with os.scandir(f"{self.path}/{prefix}") as listed:
            items = list(listed)
        for item in items:
            if is_hidden(item.name):
                yield Entry(prefix + item.name + "/" * item.is_dir(follow_symlinks=False), 0)
            elif item.is_file():
                status = item.stat()
                inode = status.st_dev << 128 | status.st_ino if status.st_nlink == 1 else 0
                yield Entry(prefix + item.name, status.st_size, inode=inode)
            elif not item.is_dir():
                yield Entry(prefix + item.name, 0, is_file=False)
            else:
                real = (
                    os.path.realpath(item) if item.is_symlink() else above[-1] + os.sep + item.name
                )
                if real not in above:
                    yield from self._walk(f"{prefix}{item.name}/", (*above, real))

    def entry(self, name: str) -> Entry:
        return Entry(name, (self.path / name).stat().st_size)

    def read(self, entries: Sequence[Entry], most: int) -> list[bytes]:
        contents = []
        for entry in entries:
            with FileIO(f"{self.path}/{entry.name}") as file:
                # Reading to the end takes more calls, but a read of a size takes that much room.
                contents.append(file.read(most if most <= max(entry.size, MEGABYTE) else -1))
        return contents

    def open(self, entry: Entry) -> IO[bytes]:
        return (self.path / entry.name).open("rb")

    def local_path(self, name: str, new_file: Callable[[], Path]) -> Path:
        return self.path / name
