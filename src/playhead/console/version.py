"""One state of a scenario's files. It is read when first needed."""

import math
import threading
import time
from collections.abc import Mapping
from functools import lru_cache

from pydantic import BaseModel

from playhead.console.advice import Advice, advice_on
from playhead.console.errors import Conflict
from playhead.console.loading import Problem, load_readable
from playhead.console.scan import Scan
from playhead.console.snapshot import Snapshot
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.core.options import ReplayOptions, validated
from playhead.core.options.conditions import parse_condition
from playhead.core.options.shaping import FieldShape
from playhead.edit.fields import overlap
from playhead.read.scenarios import Scenario
from playhead.read.storage import LocalFolder

# A larger scenario is read only once somebody opens it.
_EAGER_BYTES = 64 * MEGABYTE
_RETRY_SECONDS = 5.0
_KEPT_SHAPES = 4


class ScenarioVersion:
    def __init__(
        self,
        session: str,
        scenario: Scenario,
        files: Scan,
        options: ReplayOptions,
        chosen: Mapping[str, str],
        revision: int,
    ) -> None:
        self.session, self.scenario, self.files = session, scenario, files
        self.chosen, self.revision = chosen, revision
        self.is_loaded, self.is_small = False, files.size <= _EAGER_BYTES
        self.snapshot: Snapshot | None = None
        self.problems: list[Problem] = []
        self.advice: Advice | None = None
        self._options = ReplayOptions.of(options, **chosen)
        self._lock, self._shaping = threading.Lock(), threading.Lock()
        self._next_attempt = -math.inf
        self._kept_shapes = lru_cache(_KEPT_SHAPES)(self._load_shaped)

    def load(self) -> None:
        """What could not be read at all is tried again later: a disk or a store may recover."""
        with self._lock:
            if self.snapshot is None and time.monotonic() >= self._next_attempt:
                try:
                    loaded, self.problems = load_readable(self.scenario, self.files, self._options)
                    snapshot = Snapshot(self.session, loaded) if loaded else None
                except Exception as error:  # one scenario's fault must not stop the others loading
                    why = f"{self.session}: {type(error).__name__}: {error}"
                    snapshot, self.problems = None, [Problem([why])]
                has_events = bool(snapshot and snapshot.timeline)
                self.advice = advice_on(self.problems, self.scenario, has_events=has_events)
                self.snapshot, self.is_loaded = snapshot, True
                self._next_attempt = time.monotonic() + _RETRY_SECONDS

    def open(self) -> Snapshot:
        self.load()
        if self.snapshot is None:
            raise Conflict(f"{self.session} cannot be read: {self.problems[-1]}")
        return self.snapshot

    def filtered(self, where: list[str]) -> Snapshot:
        return self.shaped(validated(FieldShape, {"where": where})) if where else self.open()

    def shaped(self, shape: FieldShape) -> Snapshot:
        """With a caller's filter and changes of fields, which are applied as files are read."""
        whole = self.open()
        if not any(getattr(shape, name) for name in FieldShape.model_fields):
            return whole
        for field in (parse_condition(condition).field for condition in shape.where):
            if any(overlap(field, path) for path in whole.masked):
                why = f"{field} is masked, and a filter on it would tell its values."
                raise BadInput(why, option="where")
            if any(overlap(field, path) for path in whole.envelope_fields):
                why = f"{field} may be a part of the recorded message that holds masked values."
                raise BadInput(why, option="where")
        with self._shaping:
            return self._kept_shapes(shape.model_dump_json(include=set(FieldShape.model_fields)))

    def _load_shaped(self, shape: str) -> Snapshot:
        options = self._with(FieldShape.model_validate_json(shape))
        loaded, problems = load_readable(self.scenario, self.files, options)
        known = {problem.file for problem in self.problems}
        # A file that cannot be shaped is refused, since nobody would be told that it is left out.
        if new := [it for it in problems if it.file not in known] or (not loaded and problems):
            raise BadInput(*new[-1].words)
        assert loaded
        return Snapshot(self.session, loaded, self.snapshot)

    def replay_options(self, request: BaseModel) -> ReplayOptions:
        """The whole description of a replay, for a process that reads the files itself."""
        place = self.scenario.folder
        place = place.child(self.scenario.only_file) if self.scenario.only_file else place
        path = place.path.absolute() if isinstance(place, LocalFolder) else place
        return ReplayOptions.of(self._with(request), scenario=str(path), scenarios_dir="")

    def _with(self, request: BaseModel) -> ReplayOptions:
        """A caller adds to the server's filters and masks, and takes none away."""
        added = {
            name: [*getattr(self._options, name), *getattr(request, name)]
            for name in request.model_fields_set & FieldShape.model_fields.keys()
        }
        return ReplayOptions.of(self._options, request, **added)
