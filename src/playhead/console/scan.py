"""One look at a scenario's files. Looks are compared, since mounted folders send no events."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from playhead.core.errors import PlayheadError
from playhead.read.manifest import MANIFEST_NAMES
from playhead.read.scenarios import Scenario
from playhead.read.storage import Entry, Folder, LocalFolder, is_hidden


@dataclass
class Scan:
    """Two scans are equal if nothing changed between them."""

    stamps: dict[Entry, tuple[int, ...]] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # what must not be read, and why

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.stamps)


def scan(root: Folder, scenario: Scenario) -> Scan:
    found, file = Scan(), scenario.only_file
    try:
        if not isinstance(root, LocalFolder):
            entries = [root.entry(file)] if file else scenario.folder.files()
            found.stamps = dict.fromkeys(entries, ())
        elif file:
            # A scenario.yaml beside it has its settings.
            for name in (file, *MANIFEST_NAMES):
                _Walk(root.path.resolve(), found).look_at(root.path / name, name)
        else:
            _Walk(root.path.resolve(), found).enter(root.path / scenario.id, "", ())
    except (PlayheadError, OSError) as error:
        found.refused["."] = str(error)
    return found


def is_inside(root: Folder, scenario: str) -> bool:
    if not isinstance(root, LocalFolder):
        return True
    return _real(root.path / scenario).is_relative_to(root.path.resolve())


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, it does not raise on a loop of links


@dataclass
class _Walk:
    root: Path
    found: Scan

    def enter(self, folder: Path, prefix: str, above: tuple[Path, ...]) -> None:
        real = _real(folder)
        if real in above or self._leaves_root(real, prefix or "."):
            return
        try:
            with os.scandir(folder) as listed:
                items = list(listed)
        except OSError as error:
            self.found.refused[prefix or "."] = f"cannot be read: {error.strerror}"
            return
        for item in items:
            name = prefix + item.name
            with suppress(OSError):  # removed meanwhile: the next scan will agree
                if name.encode(errors="replace").decode() != name:
                    self.found.refused[ascii(name)] = "this name is not UTF-8. Rename it"
                elif is_hidden(item.name):
                    # A hidden folder may tell that this is a table of a kind that has no reader.
                    if item.is_dir(follow_symlinks=False):
                        self.found.stamps[Entry(f"{name}/", 0)] = ()
                elif item.is_dir():
                    self.enter(Path(item.path), f"{name}/", (*above, real))
                else:
                    self.look_at(item, name)

    def _leaves_root(self, real: Path, name: str) -> bool:
        if leaves := not real.is_relative_to(self.root):
            self.found.refused[name] = "is a link that leaves the scenarios folder. Copy it here"
        return leaves

    def look_at(self, item: Path | os.DirEntry[str], name: str) -> None:
        if item.is_symlink() and self._leaves_root(_real(os.fspath(item)), name):
            return
        if item.is_file():
            status = item.stat()
            self.found.stamps[Entry(name, status.st_size)] = status.st_mtime_ns, status.st_ctime_ns
        elif os.path.lexists(item):
            self.found.refused[name] = "is a broken link or no regular file"
