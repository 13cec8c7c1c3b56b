"""The total order of a scenario's events, with any position one seek away."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import msgspec
import numpy as np
import xxhash

from playhead.core.batch import Batch, Catalogue
from playhead.core.columns import Numbers
from playhead.core.times.time_format import SECOND
from playhead.order.repeats import copies_before, copies_before_in_parts
from playhead.order.span import RUN_FACTS, Span
from playhead.order.span_index import SpanIndex
from playhead.tape.index import grain_of
from playhead.tape.reader import SortedSegment

_KEPT_SPANS = 2


class Timeline:
    """Events by time and then in the order of the runs. Positions count from 0.

    Nothing is copied: runs are merged a span at a time, as they are read.
    """

    def __init__(
        self, catalogue: Catalogue, runs: Sequence[SortedSegment], origin: int | None = None
    ) -> None:
        self.catalogue, self.runs = catalogue, runs
        self._count = sum(map(len, runs))
        self.first = min((run.first for run in runs), default=0)
        self.last = max((run.last for run in runs), default=0)
        # The event time that plays at once. Message folders begin before their first message.
        self.origin = self.first if origin is None else origin
        self.has_own_origin = origin is not None
        self._spans: dict[int, Span] = {}
        self._crowded: tuple[range, Numbers] | None = None

    def __len__(self) -> int:
        return self._count

    def counts(self) -> dict[str, int]:
        counts = Counter(dict.fromkeys(self.catalogue.names, 0))
        for run in self.runs:
            counts[run.stream] += len(run)
        return dict(counts)

    def between(self, start: int, end: int) -> "Timeline":
        """The events with `start <= time < end`, in ns since 1970."""
        firsts, lasts = self._ranges
        near = np.flatnonzero((firsts < end) & (lasts >= start)).tolist()
        runs = [part for number in near if (part := self.runs[number].between(start, end))]
        return self._with(runs, max(start, self.origin))

    def only(self, streams: Collection[str]) -> "Timeline":
        return self._with([run for run in self.runs if run.stream in streams], self.origin)

    def as_released(self) -> "Timeline":
        """With ties in the order of version 1, in which each daily file was a stream."""
        runs = sorted(
            self.runs, key=lambda it: (min(name for _, name in it.by_file()), it.file, it.start)
        )
        return self if runs == list(self.runs) else self._with(runs, self.origin)

    def key_fields(self) -> list[str]:
        """That of each stream with events, by the names that the event ids are made with."""
        keys = {stream.name: stream.key for stream in self.catalogue.streams}
        by_name = {name: keys[run.stream] for run in self.runs for _, name in run.by_file()}
        return [by_name[name] for name in sorted(by_name)]

    def _with(self, runs: Sequence[SortedSegment], origin: int) -> "Timeline":
        return Timeline(self.catalogue, runs, origin if self.has_own_origin else None)

    def read(self, start: int, stop: int | None = None) -> Batch:
        """A batch that begins at `start`. It may end before `stop`, but is never empty."""
        span = self.span_at(start)
        stop = len(self) if stop is None else stop
        return span.read(start - span.position, stop - span.position, self.catalogue, self._extras)

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
        stop = len(self) if stop is None else min(stop, len(self))
        while start < stop:
            batch = self.read(start, stop)
            start += len(batch)
            yield batch

    def spans(self) -> Iterator[Span]:
        """Times, sizes, streams and ids of all events, without reading any payload."""
        for number in range(len(self._cuts) if self else 0):
            yield self._span(number)

    def span_at(self, position: int) -> Span:
        if not 0 <= position < len(self):
            raise IndexError(f"position {position} is outside 0 to {len(self) - 1}")
        return self._span(self._cuts.span_at(position))

    def position_at(self, time: int) -> int:
        """The position of the first event at or after a time."""
        if not self or not self.first < time <= self.last:
            return 0 if time <= self.first else len(self)
        span = self._span(self._cuts.span_at(self._cuts.start_near(time)))
        return span.position + int(span.times.searchsorted(time))

    def place(self, position: int) -> str:
        """The file, and the line or row in it, that an event comes from."""
        span = self.span_at(position)
        run, number = span.source(position - span.position)
        return run.place(number)

    def larger_than(self, size: int) -> Iterator[Batch]:
        """Each event that takes more than `size` bytes on its tape."""
        if any(run.largest > size for run in self.runs):
            for span in self.spans():
                for row in np.flatnonzero(span.sizes > size).tolist():
                    yield self.read(span.position + row, span.position + row + 1)

    @cached_property
    def grain(self) -> int:
        """The coarsest of 1 s, 1 ms, 1 µs and 1 ns in which all event times are whole."""
        grain = SECOND
        for run in self.runs:
            for times in run.time_blocks():
                grain = grain_of(times, grain)
        return grain

    @cached_property
    def fingerprint(self) -> str:
        """Equal only for the same events in the same order, so that a position means the same."""
        digest = xxhash.xxh3_128()
        for span in self.spans():
            digest.update(span.events["id"].astype("<u8").tobytes())
        return digest.hexdigest()

    def digests(self) -> dict[str, str]:
        """Per stream with events, a mark of their content in any order. It reads no events."""
        by_stream = self.file_digests().items()
        return {stream: f"{sum(files.values()) % 2**64:016x}" for stream, files in by_stream}

    def file_digests(self) -> dict[str, dict[str, int]]:
        """Per stream, what each of its files adds to its digest."""
        sums: dict[str, dict[str, int]] = {}
        for run in self.runs:
            files = sums.setdefault(run.stream, {})
            for (file, _), digest in run.by_file().items():
                files[file] = (files.get(file, 0) + digest) % 2**64
        return sums

    def _span(self, number: int) -> Span:
        if (span := self._spans.get(number)) is None:
            span = self._merged(number)
            if (copies := self._copies_before(number, span)) is not None:
                span.tell_apart(copies)
            # Replaced whole, never changed, so that threads can share it without a lock.
            self._spans = dict([*self._spans.items(), (number, span)][-_KEPT_SPANS:])
        return span

    def _merged(self, number: int) -> Span:
        position = int(self._cuts.positions[number])
        return Span(position, self.runs, self._facts, self._seeds, self._cuts.pieces(number))

    def _copies_before(self, number: int, span: Span) -> Numbers | None:
        """Identical records are of one instant, whose events may take several spans."""
        if len(spans := self._cuts.period_of(number)) == 1:
            has_ties = (span.times[1:] == span.times[:-1]).any()
            return copies_before(span.events["id"]) if has_ties else None
        start, stop = self._cuts.positions[[spans.start, spans.stop]]
        if not (crowded := self._crowded) or crowded[0] != spans:
            counts = copies_before_in_parts(
                lambda: (self._merged(it).events["id"] for it in spans), stop - start
            )
            crowded = self._crowded = spans, counts
        return crowded[1][span.position - start :][: len(span)]

    @cached_property
    def _cuts(self) -> SpanIndex:
        return SpanIndex(self.runs)

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([run.first for run in self.runs]), np.array([run.last for run in self.runs])

    @cached_property
    def _extras(self) -> tuple[bool, bool]:
        footers = [run.tape.footer for run in self.runs]
        return any(foot.keyed for foot in footers), any(foot.has_headers for foot in footers)

    @cached_property
    def _facts(self) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.catalogue.names)}
        return np.array([(numbers[run.stream], run.shift) for run in self.runs], RUN_FACTS)

    @cached_property
    def _seeds(self) -> list[Numbers]:
        """Per run, what is added to a digest to make an id, for each of the run's files."""
        return [
            np.array(
                [
                    self._seed(name or run.id_stream or run.stream)
                    for name in (run.members.id_streams if run.members else [""])
                ],
                np.uint64,
            )
            for run in self.runs
        ]

    def _seed(self, stream: str) -> tuple[int, int]:
        names = msgspec.json.encode([self.catalogue.scenario, stream])
        return divmod(xxhash.xxh3_128_intdigest(names), 2**64)
