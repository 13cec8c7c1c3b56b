"""The scenarios under one folder, kept up to date as their files change."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from playhead.console.errors import NotFound, for_files
from playhead.console.scan import is_inside, scan
from playhead.console.version import ScenarioVersion
from playhead.core.errors import PlayheadError
from playhead.core.options import ReplayOptions
from playhead.core.text import listing, printable, shortened
from playhead.read.scenarios import Scenario, scenarios_in
from playhead.read.storage import Folder, LocalFolder

# Each listing of a remote store is paid for.
_LOCAL_SECONDS, _REMOTE_SECONDS = 0.2, 5.0


class Library:
    """`options` hold for every scenario, and `chosen` gives the reading options of one."""

    def __init__(
        self, folder: Folder, options: ReplayOptions, chosen: Callable[[str], Mapping[str, str]]
    ) -> None:
        self.folder, self._options, self._chosen = folder, options, chosen
        # Replaced whole, never changed, so that readers need no lock.
        self.versions: dict[str, ScenarioVersion] = {}
        self.revision = 0  # rises with every change
        self.problem = ""  # why the folder cannot be listed
        self._revisions, self._scanning = count(1), threading.Lock()
        self.refresh()

    def version(self, session: str, *, fresh: bool = False) -> ScenarioVersion:
        """A name is only ever looked up in the listing, so it cannot be a path."""
        if fresh or session not in self.versions:
            self.refresh(session)
        if (version := self.versions.get(session)) is None:
            raise NotFound(
                f"There is no session {shortened(session)!r}. "
                f"The sessions are: {listing(self.versions)}."
            )
        return version

    def refresh(self, only: str | None = None) -> None:
        """List the folder, and look at the files of new scenarios and of one, or of all."""
        with self._scanning:
            known, problem = self.versions, self.problem
            self.versions = {
                name: known[name]
                if name in known and only not in (None, name)
                else self._see(name, it)
                for name, it in self._scenarios().items()
            }
            if self.versions != known or self.problem != problem:
                self.revision = next(self._revisions)

    def _scenarios(self) -> dict[str, Scenario]:
        try:
            found, self.problem = scenarios_in(self.folder), ""
        except (OSError, PlayheadError) as error:
            why = error.strerror if isinstance(error, OSError) else error.worded(for_files)
            found, self.problem = {}, f"The scenarios folder cannot be read: {why}"
        return {
            name: scenario
            for name, scenario in found.items()
            if printable(name) == name and is_inside(self.folder, scenario.only_file or name)
        }

    def _see(self, session: str, scenario: Scenario) -> ScenarioVersion:
        files, chosen = scan(self.folder, scenario), self._chosen(session)
        known = self.versions.get(session)
        if known and (known.scenario, known.files, known.chosen) == (scenario, files, chosen):
            return known
        revision = next(self._revisions)
        return ScenarioVersion(session, scenario, files, self._options, chosen, revision)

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
        for version in self.versions.values():
            if version.is_small and not (version.is_loaded or closing.is_set()):
                version.load()
