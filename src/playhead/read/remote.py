"""Folders at fsspec URLs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Self
from urllib.parse import quote, unquote

import fsspec

from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, PlayheadError
from playhead.core.secrets import redact
from playhead.read.pool import map_in_order
from playhead.read.storage import Entry, Folder, LocalFolder, is_hidden

_AZURE_PROTOCOLS = ("abfs", "abfss", "az")
_DEEPEST_WEB_FOLDER = 32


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
        with self._reaching():
            items = self.system.ls(self.path, detail=True)
        return [PurePosixPath(item["name"]).name for item in items if item["type"] == "directory"]

    def files(self) -> list[Entry]:
        with self._reaching():
            # By default, a folder that cannot be listed would be left out in silence.
            found = self.system.find(self.path, detail=True, on_error="raise")
        entries = [
            _entry(path.lstrip("/").removeprefix(self.path.lstrip("/")).lstrip("/"), details)
            for path, details in found.items()
        ]
        return [entry for entry in entries if not any(map(is_hidden, entry.name.split("/")))]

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
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> PlayheadError:
        """A store's own errors are of any type. They may pass, so they are not bad input."""
        cause = redact(str(error).partition("\n")[0].rstrip(".") or type(error).__name__)
        if isinstance(error, FileNotFoundError):
            cause = "it is listed, but not there"
        return PlayheadError(f"{self.url}: cannot be read: {cause}.{self._advice(error)}")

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

    def _links(self) -> list[str]:
        """What the page links to directly below it. A folder's name ends in a slash."""
        with self._reaching():
            urls = self.system.ls(f"{self.path}/", detail=False)
        links = {url.removeprefix(f"{self.path}/").removeprefix("./") for url in urls}
        names = (unquote(link) for link in links if "?" not in link and "#" not in link)
        return [
            it
            for it in names
            if it.strip("/") and "/" not in it[:-1] and not is_hidden(it.rstrip("/"))
        ]

    def subfolders(self) -> list[str]:
        return [link[:-1] for link in self._links() if link.endswith("/")]

    def files(self) -> list[Entry]:
        return list(map_in_order(self.entry, self._names(0)))

    def _names(self, depth: int) -> Iterator[str]:
        if depth > _DEEPEST_WEB_FOLDER:
            raise BadInput(f"{self}: lies deeper than the limit of {_DEEPEST_WEB_FOLDER} folders.")
        for link in self._links():
            below = self.child(link[:-1])._names(depth + 1) if link.endswith("/") else [""]
            yield from (link + name for name in below)


def _entry(name: str, details: dict[str, Any]) -> Entry:
    etag = str(details.get("etag") or details.get("ETag") or "")
    # A weak etag may stay the same when the bytes change.
    return Entry(name, details.get("size") or 0, "" if etag.startswith("W/") else etag)


def folder_at_url(url: str, sign_in: SignIn) -> Folder:
    protocols = [part.partition("://")[0].lower() for part in url.split("::")]
    if not set(protocols).isdisjoint(_AZURE_PROTOCOLS):
        from playhead.read.blob_storage import blob_folder

        return blob_folder(url, sign_in)
    try:
        system, path = fsspec.url_to_fs(url, skip_instance_cache=True, use_listings_cache=False)
    except Exception as error:
        raise BadInput(f"{url}: cannot be opened: {redact(str(error))}") from None
    if protocols == ["file"]:
        return LocalFolder(Path(path))
    kind = WebFolder if protocols[0] in ("http", "https") else RemoteFolder
    return kind(url.rstrip("/"), system, path.rstrip("/"))
