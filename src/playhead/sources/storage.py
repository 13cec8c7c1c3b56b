"""Where scenarios lie: this machine's disk, or any fsspec URL."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from playhead.credentials import SignIn
from playhead.errors import BadInput, PlayheadError
from playhead.secrets import redact

_AZURE_PROTOCOLS = ("abfs", "abfss", "az")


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


@dataclass(frozen=True)
class RemoteFolder:
    url: str
    system: Any
    path: str

    def __str__(self) -> str:
        return self.url

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def child(self, name: str) -> "RemoteFolder":
        return RemoteFolder(f"{self.url}/{name}", self.system, f"{self.path}/{name}")

    def parent(self) -> "RemoteFolder":
        return RemoteFolder(self.url.rpartition("/")[0], self.system, self.path.rpartition("/")[0])

    def _details(self) -> dict[str, Any]:
        # Not `isfile` and `isdir`, which would turn a refused identity into "no such scenario".
        with _reaching(self.url):
            try:
                return dict(self.system.info(self.path))
            except FileNotFoundError:
                return {}

    def is_file(self) -> bool:
        return self._details().get("type") == "file"

    def is_dir(self) -> bool:
        return self._details().get("type") == "directory"

    def subfolders(self) -> list[str]:
        with _reaching(self.url):
            items = self.system.ls(self.path, detail=True)
        return [PurePosixPath(item["name"]).name for item in items if item["type"] == "directory"]

    def files(self) -> list[Entry]:
        with _reaching(self.url):
            found = self.system.find(self.path, detail=True)
        entries = [
            _entry(path.lstrip("/").removeprefix(self.path.lstrip("/")).lstrip("/"), details)
            for path, details in found.items()
        ]
        return [entry for entry in entries if not any(map(is_hidden, entry.name.split("/")))]

    def entry(self, name: str) -> Entry:
        return _entry(name, self.child(name)._details())

    def read(self, entries: Sequence[Entry], most: int) -> list[bytes]:
        paths = [f"{self.path}/{entry.name}" for entry in entries]
        ends = [most if entry.size > most else None for entry in entries]
        with _reaching(self.url):
            contents: list[bytes | Exception] = self.system.cat_ranges(paths, 0, ends)
            for content in contents:
                if isinstance(content, Exception):
                    raise content
        return [content for content in contents if not isinstance(content, Exception)]

    def local_path(self, name: str, new_file: Callable[[], Path]) -> Path:
        copy = new_file()
        with _reaching(f"{self.url}/{name}"):
            self.system.get_file(f"{self.path}/{name}", str(copy))
        return copy


def _entry(name: str, details: dict[str, Any]) -> Entry:
    return Entry(
        name, details.get("size") or 0, str(details.get("etag") or details.get("ETag") or "")
    )


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    """A store's own errors are of any type. They may pass, so they are not bad input."""
    try:
        yield
    except Exception as error:
        advice = (
            " The identity needs the role Storage Blob Data Reader."
            if url.partition("://")[0] in _AZURE_PROTOCOLS
            else ""
        )
        cause = redact(str(error).partition("\n")[0] or type(error).__name__)
        raise PlayheadError(f"{url}: cannot be read: {cause}.{advice}") from None


def folder_at(location: str, sign_in: SignIn) -> Folder:
    protocol, is_url, _ = location.partition("://")
    if not is_url:
        return LocalFolder(Path(os.path.expanduser(location)))  # noqa: PTH111 - never raises
    import fsspec

    try:
        options = _azure_options(location, sign_in) if protocol in _AZURE_PROTOCOLS else {}
        system, path = fsspec.url_to_fs(
            location, skip_instance_cache=True, use_listings_cache=False, **options
        )
    except (ImportError, ValueError, OSError) as error:
        raise BadInput(f"{location}: cannot be opened: {error}") from None
    if protocol == "file":
        return LocalFolder(Path(path))
    return RemoteFolder(location.rstrip("/"), system, path.rstrip("/"))


def _azure_options(location: str, sign_in: SignIn) -> dict[str, object]:
    # adlfs would prefer these to the identity that it is given.
    for secret in ("CONNECTION_STRING", "ACCOUNT_KEY", "SAS_TOKEN"):
        if os.environ.get(f"AZURE_STORAGE_{secret}"):
            raise ValueError(f"Playhead uses Entra identities only: unset AZURE_STORAGE_{secret}")
    if "@" not in location:
        raise ValueError("write it as abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH")
    return {"credential": sign_in(), "anon": False}
