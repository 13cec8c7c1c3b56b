"""A scenario as it was loaded once. It never changes, so a play keeps what it started with."""

import threading
from collections.abc import Callable, Collection, Sequence
from copy import copy
from functools import lru_cache
from typing import ParamSpec, TypeVar

import numpy as np
from pydantic import BaseModel

from playhead.console.errors import NotFound
from playhead.console.search import positions_with
from playhead.console.series import FieldValues, fields_of
from playhead.console.tracks import chart_of
from playhead.core.options import ReplayOptions
from playhead.core.options.shaping import FieldShape
from playhead.core.text import listing, shortened
from playhead.core.times.time_format import LATEST, SECOND
from playhead.inspection.facts import moment
from playhead.order import Timeline
from playhead.order.schedule import Schedule
from playhead.stages import merge, prepare
from playhead.stages.load import Loaded

DENSITY_BINS = 240
_KEPT_ANSWERS = 4

Question = ParamSpec("Question")
Answer = TypeVar("Answer")


class Snapshot:
    """Offsets are those of the `whole` scenario, of which a filtered one holds a part."""

    def __init__(self, session: str, loaded: Loaded, whole: "Snapshot | None" = None) -> None:
        self._loaded, self.title, self.notes = loaded, loaded.title, loaded.notes
        self.timeline = timeline = merge(loaded)
        self.session, self.topics = session, timeline.catalogue.names
        self.masked = {path for stream in loaded.streams for path in stream.masked}
        self.envelope_fields = _masked_envelope_fields(loaded)
        self.origin: int = whole.origin if whole else timeline.origin
        last = self.offset_of(timeline.last) if timeline else 0.0
        self.length: float = whole.length if whole else last
        self._only = lru_cache(2 * _KEPT_ANSWERS)(timeline.only)
        self.search: Callable[[Timeline, str], Sequence[int]] = _kept(positions_with)
        self.density = _kept(self._density)
        self.chart = _kept(lambda: chart_of(timeline, self.origin))
        self.fields = _kept(lambda: fields_of(timeline))
        self.values = _kept(self._values)

    def offset_of(self, time: int) -> float:
        """Seconds from the scenario's start to an event time."""
        return (time - self.origin) / SECOND

    def time_at(self, offset: float) -> int:
        return self.origin + round(min(offset, self.length + 1) * SECOND)

    def moment_of(self, time: int) -> str:
        """An event time as the start or end of a window, whichever events a replay leaves out."""
        if self.timeline.has_own_origin:
            time = min(max(time, 0), LATEST)
        return moment(self.timeline, time)

    def moment_at(self, offset: float | None) -> str:
        return "" if offset is None else self.moment_of(self.time_at(round(offset, 3)))

    def known(self, topics: Collection[str]) -> frozenset[str]:
        if unknown := sorted(set(topics).difference(self.topics)):
            raise NotFound(
                f"{self.session} has no topic {shortened(unknown[0])!r}. "
                f"Its topics are: {listing(self.topics)}."
            )
        return frozenset(topics)

    def only(self, topics: Collection[str], without: Collection[str] = ()) -> Timeline:
        """The named topics, or all if none is named. It is kept, so that paging stays cheap."""
        chosen = self.known(topics or self.topics) - self.known(without)
        return self.timeline if len(chosen) == len(self.topics) else self._only(chosen)

    def schedule(self, *requests: BaseModel, **changes: object) -> Schedule:
        """A replay of these events. Their fields stay shaped as they were loaded."""
        loaded = copy(self._loaded)
        shape = {name: getattr(loaded.options, name) for name in FieldShape.model_fields}
        loaded.options = ReplayOptions.of(loaded.options, *requests, **shape | changes)
        chosen = self.known(loaded.options.stream or self.topics)
        loaded.streams = tuple(stream for stream in loaded.streams if stream.name in chosen)
        return prepare(loaded)

    def _density(self, start: float, end: float) -> list[list[int]]:
        """Per topic, how many events fall in each of equal parts of a range of offsets."""
        counts = np.zeros(len(self.topics) * DENSITY_BINS, np.int64)
        first, last = self.time_at(start), self.time_at(end)
        # An offset is a float, which may fall a little short of the last event.
        for span in self.timeline.between(first, last + SECOND // 1000).spans():
            shares = (span.times - first) / max(last - first, 1)
            bins = np.minimum((shares * DENSITY_BINS).astype(np.int64), DENSITY_BINS - 1)
            counts += np.bincount(span.events["stream"] * DENSITY_BINS + bins, None, len(counts))
        rows: list[list[int]] = counts.reshape(-1, DENSITY_BINS).tolist()
        return rows

    def _values(self, topic: str, field: str, by: str) -> FieldValues:
        return FieldValues(self.only([topic]), self.origin, field, by)


def _masked_envelope_fields(loaded: Loaded) -> set[str]:
    """What a payload lacks is looked for in its envelope, where nothing is masked."""
    return {
        name
        for source in loaded.tapes
        if (it := source.settings).stream.masked and it.stream.is_messages and not source.messages
        for name in ("key", "headers", it.options.payload or "value")
    }


def _kept(work: Callable[Question, Answer]) -> Callable[Question, Answer]:
    """For work that reads every event: one caller at a time does it, and answers are kept."""
    lock, cached = threading.Lock(), lru_cache(_KEPT_ANSWERS)(work)

    def answer(*question: Question.args, **more: Question.kwargs) -> Answer:
        with lock:
            return cached(*question, **more)  # type: ignore[arg-type]

    return answer
