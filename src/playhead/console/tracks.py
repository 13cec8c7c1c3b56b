"""Where things were, and when. The whole scenario is charted at once, so a seek costs nothing."""

from array import array
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel, Field

from playhead.console.fields import (
    Point,
    Record,
    features_of,
    keys_of,
    lines_of,
    name_of,
    point_of,
    record_of,
)
from playhead.core.batch import Batch
from playhead.core.text import shortened
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline

MOST_EVENTS, MOST_TRACKS, MOST_POINTS = 1_000_000, 500, 60_000
# A stream with no position in this many events is taken to have none.
_PATIENCE_EVENTS = 2_000
# A track is silent once it has missed this many of its usual reports.
_MISSED_REPORTS = 4
_STILL_DEGREES = 0.0002  # about 20 m


class Track(BaseModel):
    topic: str
    name: str
    is_fixed: bool = Field(description="Whether it never moves, as a buoy or a platform.")
    silent_after: float | None = Field(description="Seconds with no report that count as silence.")
    legs: list[list[tuple[float, float, float]]] = Field(
        description="Runs of offset, latitude and longitude, with a silence between each two."
    )


class Shape(BaseModel):
    topic: str
    name: str
    offset: float
    lines: list[list[Point]]


class Chart(BaseModel):
    tracks: list[Track]
    shapes: list[Shape]
    is_partial: bool = Field(description="Whether a limit on events, tracks or points was reached.")


@dataclass
class _Trace:
    name: str = ""
    points: "array[float]" = field(default_factory=lambda: array("d"))


def chart_of(timeline: Timeline, origin: int) -> Chart:
    survey = _Survey(timeline, origin)
    for batch in timeline.batches(0, MOST_EVENTS):
        survey.read(batch)
    most = MOST_POINTS // max(len(survey.traces), 1)
    tracks = [_track(topic, trace, most) for (topic, _), trace in survey.traces.items()]
    is_partial = survey.is_full or (bool(tracks) and len(timeline) > MOST_EVENTS)
    return Chart(tracks=tracks, shapes=survey.shapes, is_partial=is_partial)


class _Survey:
    def __init__(self, timeline: Timeline, origin: int) -> None:
        self.traces: dict[tuple[str, str], _Trace] = {}
        self.shapes: list[Shape] = []
        self.is_full = False
        self._origin, self._streams = origin, timeline.catalogue.streams
        self._patience = np.full(len(self._streams), _PATIENCE_EVENTS)
        self._placed: set[int] = set()
        self._room = MOST_POINTS

    def read(self, batch: Batch) -> None:
        if not (batch := batch[np.flatnonzero(self._patience[batch.events["stream"]] > 0)]):
            return
        for payload, key, number, offset in zip(
            batch.objects().to_pylist(),
            keys_of(batch),
            batch.events["stream"].tolist(),
            ((batch.events["time"] - self._origin) / SECOND).tolist(),
            strict=True,
        ):
            for feature in features_of(record_of(payload)):
                self._note(feature, key.decode(errors="replace"), number, offset)
        self._patience -= np.bincount(batch.events["stream"], minlength=len(self._streams))
        self._patience[list(self._placed)] = _PATIENCE_EVENTS

    def _note(self, record: Record, key: str, number: int, offset: float) -> None:
        stream = self._streams[number]
        if point := point_of(record):
            name = name_of(record)
            # A log's key that is an object is an envelope, which differs for every message.
            key = "" if key.startswith("{") else key
            group = (key or name) if stream.key else (name or key)
            self._extend((stream.name, group), name, (offset, *point))
        elif lines := lines_of(record):
            self._room -= sum(map(len, lines))
            self.is_full |= self._room < 0
            if self._room >= 0:
                name = shortened(name_of(record))
                self.shapes.append(Shape(topic=stream.name, name=name, offset=offset, lines=lines))
        else:
            return
        self._placed.add(number)

    def _extend(self, group: tuple[str, str], name: str, report: tuple[float, ...]) -> None:
        if (trace := self.traces.get(group)) is None:
            if len(self.traces) >= MOST_TRACKS:
                self.is_full = True
                return
            trace = self.traces[group] = _Trace(shortened(name or group[1] or group[0]))
        trace.points.extend(report)


def _track(topic: str, trace: _Trace, most: int) -> Track:
    """Silences are found in all reports, before they are thinned to about `most`."""
    points = np.frombuffer(trace.points).reshape(-1, 3)
    gaps = np.diff(points[:, 0])
    silent_after, legs = None, [points]
    if gaps.any():
        usual = np.quantile(gaps[gaps > 0], 0.9, method="lower")
        silent_after = float(usual) * _MISSED_REPORTS
        legs = np.split(points, np.flatnonzero(gaps > silent_after) + 1)
    stride = -(-len(points) // most)
    return Track(
        topic=topic,
        name=trace.name,
        is_fixed=bool(np.ptp(points[:, 1:], axis=0).max() < _STILL_DEGREES),
        silent_after=silent_after,
        legs=[np.r_[leg[:-1:stride], leg[-1:]].tolist() for leg in legs],
    )
