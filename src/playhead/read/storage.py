"""Where scenarios lie: this machine's disk, or any fsspec URL."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from playhead.core.credentials import SignIn


@dataclass(frozen=True, slots=True)
class Entry:
    """A file below a folder."""

    name: str  # relative, with forward slashes
    size: int
    etag: str = ""  # only where the store changes it with the content


class Folder(Protocol):
    """A place that may hold files."""

    @property
    def name(self) -> str: ...
    def child(self, name: str) -> "Folder": ...
    def parent(self) -> "Folder": ...
    def is_file(self) -> bool: ...
    def is_dir(self) -> bool: ...
    def subfolders(self) -> list[str]: ...
    def files(self) -> list[Entry]: ...
    def entry(self, name: str) -> Entry: ...
    def read(self, entries: Sequence[Entry], most: int) -> list[bytes]: ...
    def local_path(self, name: str, new_file: Callable[[], Path]) -> Path:
        """Where a file lies on this machine: in place, or downloaded to a new file."""


def is_hidden(name: str) -> bool:
    """Names that tools and systems leave beside data, such as .git, _temporary and __MACOSX."""
    return name.startswith((".", "~$")) or name in (
        "_temporary",
        "_delta_log",
        "__MACOSX",
        "__pycache__",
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
        return LocalFolder(self.path.parent)

    def is_file(self) -> bool:
        return os.path.isfile(self.path)  # noqa: PTH113 - false, not an error, for a bad name

    def is_dir(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112

    def subfolders(self) -> list[str]:
        return [path.name for path in self.path.iterdir() if path.is_dir()]

    def files(self) -> list[Entry]:
        return list(self._walk("", (self.path.resolve(),)))

    def _walk(self, prefix: str, above: tuple[Path, ...]) -> Iterator[Entry]:
        with os.scandir(self.path / prefix) as items:
            visible = [item for item in items if not is_hidden(item.name)]
        for item in visible:
            if not item.is_dir():
                # A broken link is listed too: if it is named like data, reading it must fail.
                yield Entry(prefix + item.name, item.stat().st_size if item.is_file() else 0)
            elif (real := Path(item.path).resolve()) not in above:
                yield from self._walk(f"{prefix}{item.name}/", (*above, real))

    def entry(self, name: str) -> Entry:
        return Entry(name, (self.path / name).stat().st_size)

    def read(self, entries: Sequence[Entry], most: int) -> list[bytes]:
        contents = []
        for entry in entries:
            with open(f"{self.path}/{entry.name}", "rb", buffering=0) as file:  # noqa: PTH123
                contents.append(file.read(most) if entry.size > most else file.read())
        return contents

    def local_path(self, name: str, new_file: Callable[[], Path]) -> Path:
        return self.path / name


def folder_at(location: str, sign_in: SignIn) -> Folder:
    if "://" not in location:
        return LocalFolder(Path(os.path.expanduser(location)))  # noqa: PTH111 - never raises
    from playhead.read.remote import folder_at_url

    return folder_at_url(location, sign_in)
