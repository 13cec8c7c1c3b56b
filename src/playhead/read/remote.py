"""Folders at fsspec URLs."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self
from urllib.parse import quote, unquote

import fsspec

from playhead.core.errors import BadInput, PlayheadError
from playhead.core.secrets import redact
from playhead.read.pool import map_in_order
from playhead.read.storage import Denied, Entry, Folder, LocalFolder, is_hidden

_DEEPEST_WEB_FOLDER = 32
_THIS_MACHINE = errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE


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

    def child(self, name: str) -> Self:
        return replace(self, url=f"{self.url}/{name}", path=f"{self.path}/{name}")

    def parent(self) -> Self:
        """The top of a store is its own parent."""
        if "/" not in self.url.partition("://")[2]:
            return self
        return replace(self, url=self.url.rpartition("/")[0], path=self.path.rpartition("/")[0])

    def _details(self) -> dict[str, Any]:
        # Not `isfile` and `isdir`, which would turn a refused identity into "no such scenario".
        with self._reaching():
            try:
                return self._info()
            except FileNotFoundError:
                return {}

    def _info(self) -> dict[str, Any]:
        return dict(self.system.info(self.path))

    def is_file(self) -> bool:
        return self._details().get("type") == "file"

    def is_dir(self) -> bool:
        return self._details().get("type") == "directory"

    def subfolders(self) -> list[str]:
        return [name[:-1] for name in self._children() if name.endswith("/")]

    def own_files(self) -> list[str]:
        return [name for name in self._children() if not name.endswith("/")]

    def _children(self) -> list[str]:
        """A folder's name ends in a slash."""
        with self._reaching():
            items = self.system.ls(self.path, detail=True)
        return [PurePosixPath(it["name"]).name + "/" * (it["type"] == "directory") for it in items]

    def files(self) -> list[Entry]:
        with self._reaching():
            # By default, a folder that cannot be listed would be left out in silence.
            found = self.system.find(self.path, detail=True, on_error="raise")
        return [
            _entry(path.lstrip("/").removeprefix(self.path.lstrip("/")).lstrip("/"), details)
            for path, details in found.items()
        ]

    def entry(self, name: str) -> Entry:
        return _entry(name, self.child(name)._details())

    def read(self, entries: Sequence[Entry], most: int) -> list[bytes]:
        files = [self.child(entry.name) for entry in entries]
        ends = [most if entry.size > most else None for entry in entries]
        with self._reaching():
            contents = self.system.cat_ranges([file.path for file in files], None, ends)
        for file, content in zip(files, contents, strict=True):
            if isinstance(content, Exception):
                raise file._unreadable(content)
        return list(contents)

    def open(self, entry: Entry) -> IO[bytes]:
        file = self.child(entry.name)
        with file._reaching():
            stream: IO[bytes] = self.system.open(file.path, "rb", cache_type="none")
        return stream

    def local_path(self, name: str, new_file: Callable[[], Path]) -> Path:
        file, copy = self.child(name), new_file()
        with file._reaching():
            self.system.get_file(file.path, str(copy))
        return copy

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _THIS_MACHINE:
                raise
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> PlayheadError:
        """A store's own errors are of any type. They may pass, so they are not bad input."""
        cause = redact(str(error).partition("\n")[0].rstrip(".") or type(error).__name__)
        if isinstance(error, FileNotFoundError):
            cause = "it is listed, but not there"
        status = getattr(error, "status_code", getattr(error, "status", 0))
        is_denied = status in (400, 401, 403) or isinstance(error, PermissionError)
        kind = Denied if is_denied else PlayheadError
        return kind(f"cannot be read: {cause}.{self._advice(error)}", place=self.url)

    def _advice(self, error: Exception) -> str:
        return ""


class WebFolder(RemoteFolder):
    """On a web server, a folder is an index page that links to what is in it."""

    @property
    def name(self) -> str:
        return unquote(super().name)

    def child(self, name: str) -> Self:
        return super().child(quote(name))

    def _info(self) -> dict[str, Any]:
        try:
            details = super()._info()
        except FileNotFoundError as error:
            # fsspec calls every failure a missing file, and a missing scenario.yaml is no error.
            cause = error.__cause__
            raise error if cause is None or getattr(cause, "status", 0) == 404 else cause from None
        is_page = details.get("mimetype") == "text/html"
        return details | {"type": "directory" if is_page else "file"}

    def _children(self) -> list[str]:
        """What the page links to directly below it. A folder's name ends in a slash."""
        with self._reaching():
            urls = self.system.ls(f"{self.path}/", detail=False)
        links = {url.removeprefix(f"{self.path}/").removeprefix("./") for url in urls}
        names = (unquote(link) for link in links if "?" not in link and "#" not in link)
        return [it for it in names if it.strip("./") and "/" not in it[:-1]]

    def files(self) -> list[Entry]:
        return list(map_in_order(self._listed, self._names(0)))

    def _listed(self, name: str) -> Entry:
        return Entry(name, 0) if is_hidden(PurePosixPath(name).name) else self.entry(name)

    def _names(self, depth: int) -> Iterator[str]:
        if depth > _DEEPEST_WEB_FOLDER:
            raise BadInput(
                f"lies deeper than the limit of {_DEEPEST_WEB_FOLDER} folders.", place=self.url
            )
        for link in self._children():
            is_entered = link.endswith("/") and not is_hidden(link[:-1])
            below = self.child(link[:-1])._names(depth + 1) if is_entered else [""]
            yield from (link + name for name in below)


def _entry(name: str, details: dict[str, Any]) -> Entry:
    etag = str(details.get("etag") or details.get("ETag") or "")
    # A weak etag may stay the same when the bytes change.
    size = -1 if details.get("size") is None else details["size"]
    return Entry(name, size, "" if etag.startswith("W/") else etag)


def remote_folder(url: str, protocols: list[str]) -> Folder:
    try:
        system, path = fsspec.url_to_fs(url, skip_instance_cache=True, use_listings_cache=False)
    except Exception as error:
        raise BadInput(f"cannot be opened: {redact(str(error))}", place=url) from None
    if protocols == ["file"]:
        return LocalFolder(Path(path))
    kind = WebFolder if protocols[0] in ("http", "https") else RemoteFolder
    return kind(url.rstrip("/"), system, path.rstrip("/"))
