"""A scenario as it was loaded once. It never changes, so a play keeps what it started with."""

import threading
from collections.abc import Collection
from functools import cached_property, lru_cache

import numpy as np

from playhead.console.errors import NotFound
from playhead.console.tracks import Chart, chart_of
from playhead.core.text import listing, shortened
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline

DENSITY_BINS = 240
_KEPT_SELECTIONS = 8


class Snapshot:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.session, self.topics = timeline.catalogue.scenario, timeline.catalogue.names
        self.length = self.offset_of(timeline.last) if timeline else 0.0
        self._only = lru_cache(_KEPT_SELECTIONS)(timeline.only)
        self._charting = threading.Lock()
        self._chart: Chart | None = None

    def offset_of(self, time: int) -> float:
        """Seconds from the scenario's start to an event time."""
        return (time - self.timeline.origin) / SECOND

    def time_at(self, offset: float) -> int:
        return self.timeline.origin + round(min(offset, self.length + 1) * SECOND)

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

    @cached_property
    def density(self) -> list[list[int]]:
        """Per topic, how many events fall in each of equal parts of the length."""
        counts = np.zeros(len(self.topics) * DENSITY_BINS, np.int64)
        for span in self.timeline.spans():
            shares = (span.times - self.timeline.origin) / SECOND / (self.length or 1)
            bins = np.minimum((shares * DENSITY_BINS).astype(np.int64), DENSITY_BINS - 1)
            counts += np.bincount(span.events["stream"] * DENSITY_BINS + bins, None, len(counts))
        rows: list[list[int]] = counts.reshape(-1, DENSITY_BINS).tolist()
        return rows

    def chart(self) -> Chart:
        with self._charting:
            self._chart = self._chart or chart_of(self.timeline)
            return self._chart
