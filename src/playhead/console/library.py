"""The scenarios under one folder, kept up to date as their files change."""

import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from playhead.console.errors import Conflict, NotFound
from playhead.console.salvage import salvage
from playhead.console.scan import Scan, is_inside, scan
from playhead.console.snapshot import Snapshot
from playhead.core.errors import PlayheadError
from playhead.core.limits import MEGABYTE
from playhead.core.options import ReadingOptions
from playhead.core.text import listing, printable, shortened
from playhead.read.scenarios import Scenario, scenario_ids
from playhead.read.storage import Folder, LocalFolder
from playhead.stages import merge

# Each listing of a remote store is paid for.
_LOCAL_SECONDS, _REMOTE_SECONDS = 0.2, 5.0
# A larger scenario is read only once somebody opens it.
_EAGER_BYTES = 64 * MEGABYTE
_RETRY_SECONDS = 5.0


class ScenarioVersion:
    """One state of a scenario's files. It is read when first needed."""

    def __init__(
        self, scenario: Scenario, files: Scan, reading: ReadingOptions, revision: int
    ) -> None:
        self.scenario, self.files, self.revision = scenario, files, revision
        self.title, self.is_loaded = "", False
        self.is_small = files.size <= _EAGER_BYTES
        self.snapshot: Snapshot | None = None
        self.problems: list[str] = []
        self._reading, self._lock = reading, threading.Lock()
        self._next_attempt = -math.inf

    def load(self) -> None:
        """What could not be read at all is tried again later: a disk or a store may recover."""
        with self._lock:
            if self.snapshot is None and time.monotonic() >= self._next_attempt:
                try:
                    loaded, problems = salvage(self.scenario, self.files, self._reading)
                    if loaded:
                        self.title, self.snapshot = loaded.title, Snapshot(merge(loaded))
                except Exception as error:  # one scenario's fault must not stop the others loading
                    problems = [f"{self.scenario.id}: {type(error).__name__}: {error}"]
                self.problems = list(map(printable, problems))
                self.is_loaded, self._next_attempt = True, time.monotonic() + _RETRY_SECONDS

    def open(self) -> Snapshot:
        self.load()
        if self.snapshot is None:
            raise Conflict(f"{self.scenario.id} cannot be read: {self.problems[-1]}")
        return self.snapshot


class Library:
    def __init__(self, folder: Folder, reading: ReadingOptions) -> None:
        self.folder, self.reading = folder, reading
        # Replaced whole, never changed, so that readers need no lock.
        self.editions: dict[str, ScenarioVersion] = {}
        self.revision = 0  # rises with every change
        self.problem = ""  # why the folder cannot be listed
        self._revisions, self._scanning = count(1), threading.Lock()
        self.refresh()

    def edition(self, session: str, *, fresh: bool = False) -> ScenarioVersion:
        """A name is only ever looked up in the listing, so it cannot be a path."""
        if fresh or session not in self.editions:
            self.refresh(session)
        if (edition := self.editions.get(session)) is None:
            raise NotFound(
                f"There is no session {shortened(session)!r}. "
                f"The sessions are: {listing(self.editions)}."
            )
        return edition

    def refresh(self, only: str | None = None) -> None:
        """List the folder, and look at the files of new scenarios and of one, or of all."""
        with self._scanning:
            known, problem = self.editions, self.problem
            self.editions = {
                name: known[name] if name in known and only not in (None, name) else self._see(name)
                for name in self._names()
            }
            if self.editions != known or self.problem != problem:
                self.revision = next(self._revisions)

    def _names(self) -> list[str]:
        try:
            names, self.problem = scenario_ids(self.folder), ""
        except (OSError, PlayheadError) as error:
            names, self.problem = [], f"The scenarios folder cannot be read: {error}"
        return [name for name in names if printable(name) == name and is_inside(self.folder, name)]

    def _see(self, name: str) -> ScenarioVersion:
        files, known = scan(self.folder, name), self.editions.get(name)
        if known and known.files == files:
            return known
        scenario = Scenario(name, self.folder.child(name))
        return ScenarioVersion(scenario, files, self.reading, next(self._revisions))

    @contextmanager
    def watching(self) -> Iterator[None]:
        closing = threading.Event()
        threading.Thread(
            target=self._watch, args=[closing], name="playhead-watch", daemon=True
        ).start()
        try:
            yield
        finally:
            closing.set()

    def _watch(self, closing: threading.Event) -> None:
        interval = _LOCAL_SECONDS if isinstance(self.folder, LocalFolder) else _REMOTE_SECONDS
        took = 0.0
        with ThreadPoolExecutor(1, "playhead-preload") as loader:
            loading = loader.submit(self._preload, closing)
            # Watching a huge folder may take a third of a core, and no more.
            while not closing.wait(max(interval, 2 * took)):
                began = time.thread_time()
                self.refresh()
                took = time.thread_time() - began
                if loading.done():
                    loading = loader.submit(self._preload, closing)

    def _preload(self, closing: threading.Event) -> None:
        """So that a fault shows beside its scenario before anybody opens it."""
        for edition in self.editions.values():
            if edition.is_small and not (edition.is_loaded or closing.is_set()):
                edition.load()
