"""Reads a source into a folder, until a limit is reached."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, PassingError, PlayheadError, Refused, Setting
from playhead.core.recording import VERSION
from playhead.core.text import iso_time
from playhead.play.retry import OPENING_BUDGET, Retrier
from playhead.record.folder import Folder, Run, State, Topic, claimed
from playhead.record.lines import is_time
from playhead.record.options import NOW, RecordOptions
from playhead.record.report import Loss, RecordReport
from playhead.targets import Target
from playhead.targets.reader import Extent, Fetched, Partition, Reader

log = logging.getLogger("playhead")

Watch = Callable[[RecordReport], None]

_WATCH_SECONDS, _SAVE_SECONDS, _LOOK_SECONDS = 0.25, 1.0, 10.0
_CLOCK_ERROR = 60 * 10**9
_ELSEWHERE = ("Record to a new folder, named with ", Setting("output"), ".")


def record(
    options: RecordOptions,
    source: Target,
    sign_in: SignIn | None = None,
    watch: Watch | None = None,
) -> RecordReport:
    """Record a topic or a hub as a scenario, or go on with the recording that the folder holds.

    `watch` is told how far it is a few times a second, and last on Ctrl-C. If it raises, the
    recording is left whole.
    """
    if not (source.is_remote and source.framing):
        raise BadInput(f"{source.address} cannot be recorded. Name a Kafka topic or an event hub.")
    if options.topic:
        if "topic" not in type(source).model_fields:
            raise BadInput(f"{source.address} has no topics. Leave it out.", option="topic")
        source = source.model_copy(update={"topic": ""})
    now = time.time_ns()
    since, until = options.since_at(now), options.until_at(now)
    if since is not None and since > now:
        raise BadInput("is in the future. Start recording then, or from now.", option="since")
    retrier = Retrier(options.retry_budget or OPENING_BUDGET, threading.Event())
    reader = retrier.call(
        lambda: source.open_reader(options.topic, sign_in or default_chain()), OPENING_BUDGET
    )
    with closing(reader):
        # Before the folder is made, so that a wrong name leaves nothing behind.
        extents = retrier.call(reader.extents, OPENING_BUDGET)
        if not extents:
            raise BadInput("this is required.", option="topic")
        new = State(VERSION, source.address, options.since)
        with claimed(Path(options.output).expanduser(), new) as folder:
            _refuse_another_recording(folder, new)
            if not folder.state.topics and since is not None and until and until <= since:
                raise BadInput("must be later than ", Setting("since"), ".", option="until")
            retrier.call(lambda: _begin_topics(folder.state, reader, extents, options, since))
            return _Recorder(options, reader, folder, retrier, until).run(watch)


def _refuse_another_recording(folder: Folder, new: State) -> None:
    saved, place = folder.state, str(folder.path)
    if saved.source != new.source:
        raise BadInput(f"is a recording of {saved.source}. ", *_ELSEWHERE, place=place)
    if new.since not in (saved.since, NOW):
        began = Setting("since", saved.since)
        raise BadInput("was begun with ", began, ", and only goes on. ", *_ELSEWHERE, place=place)


def _begin_topics(
    state: State,
    reader: Reader,
    extents: dict[Partition, Extent],
    options: RecordOptions,
    since: int | None,
) -> None:
    """Give the topics that are new to the recording their first positions."""
    new = {it: extent for it, extent in extents.items() if it.topic not in state.topics}
    if since is None:
        starts = {it: extent.first for it, extent in new.items()}
    elif options.since == NOW or not new:
        starts = {it: extent.end for it, extent in new.items()}
    else:
        starts = reader.offsets_at(since)
        for topic in sorted({it.topic for it in new if starts[it] == new[it].first > 0}):
            log.warning(
                "%s keeps nothing older than %s, so retention may have taken some of what was "
                "asked for.",
                topic,
                iso_time(since // 10**9 * 10**9),
            )
    for it in new:
        state.topics.setdefault(it.topic, Topic({})).positions[it.id] = starts[it]


class _Recorder:
    def __init__(
        self,
        options: RecordOptions,
        reader: Reader,
        folder: Folder,
        retrier: Retrier,
        until: int | None,
    ) -> None:
        self._options, self._reader, self._folder = options, reader, folder
        self._retrier, self._until = retrier, until
        self._extents: dict[Partition, Extent] = {}
        self._reading: Iterator[Fetched | None] | None = None
        self._stop: dict[Partition, int] | None = None
        self._gaps: list[Loss] = []  # offsets that were passed over, for whatever cause
        self._told: set[str] = set()  # the topics whose times were said to go back
        self._is_done = False
        state, limits = folder.state, f"{options.count} {options.duration}"
        if state.run.is_over:
            state.earlier_losses += state.run.losses
            state.run.losses = []
        if state.run.is_over or state.run.limits != limits:
            state.run = Run(limits, state.count, losses=state.run.losses)
        self._run, self._count_before, self._seconds_before = (
            state.run,
            state.count,
            state.run.seconds,
        )
        self._began = self._looked = time.monotonic()

    def run(self, watch: Watch | None) -> RecordReport:
        self._folder.save()
        watched = saved = 0.0
        try:
            while not (self._is_done or self._is_at_limit()):
                self._retrier.call(self._step)
                now = time.monotonic()
                self._run.seconds = self._seconds_before + now - self._began
                if now - saved >= _SAVE_SECONDS:
                    saved = now
                    if self._gaps or now - self._looked >= _LOOK_SECONDS:
                        self._retrier.call(self._look)
                    self._folder.save()
                if watch and now - watched >= _WATCH_SECONDS:
                    watched = now
                    watch(self._report())
            if self._gaps or not self._is_done:
                self._retrier.call(self._look)
        except KeyboardInterrupt:
            if watch:
                self._folder.recover()
                watch(self._report())
            self._run.is_over = not self._options.has_limit
            raise
        finally:
            self._stop_reading()
        self._run.is_over = True
        return self._report()

    def _is_at_limit(self) -> bool:
        duration = self._options.duration
        return self._room() == 0 or bool(duration and self._run.seconds >= duration)

    def _room(self) -> int | None:
        """How many more messages the count allows."""
        taken = self._folder.state.count - self._run.counted_from
        return max(self._options.count - taken, 0) if self._options.count else None

    def _positions(self) -> dict[Partition, int]:
        topics = self._folder.state.topics
        return {it: topics[it.topic].positions.get(it.id, 0) for it in self._extents}

    def _step(self) -> None:
        try:
            self._reading = self._reading or self._start_reading()
            fetched = next(self._reading)
        except StopIteration:
            self._reach_stop()
            return
        except PassingError:
            self._stop_reading()
            raise
        if self._stop is None and self._is_past_until():
            self._stop_reading()  # to read again, up to the offsets that are now known
        elif fetched:
            self._take(fetched)

    def _is_past_until(self) -> bool:
        return self._until is not None and time.time_ns() >= self._until

    def _start_reading(self) -> Iterator[Fetched | None]:
        self._look()
        self._check_marks()
        for partition, position in self._positions().items():
            first, end = self._extents[partition].first, self._extents[partition].end
            if position > end:
                raise self._rewound(partition)
            if position < first:
                self._run.losses.append(Loss(partition.topic, partition.id, position, first))
                self._folder.state.topics[partition.topic].positions[partition.id] = first
        self._folder.save()
        if self._is_past_until() and not self._stop:
            is_now = self._options.until == NOW
            ends = {} if is_now else self._reader.offsets_at(self._until or 0)
            self._stop = {it: ends.get(it, extent.end) for it, extent in self._extents.items()}
        start = {
            it: at for it, at in self._positions().items() if not self._stop or it in self._stop
        }
        return self._reader.read(start, self._stop)

    def _check_marks(self) -> None:
        """A topic that was made anew may have grown past the recording's offsets."""
        topics = self._folder.state.topics
        marks = {
            it: mark
            for it, extent in self._extents.items()
            if (mark := topics[it.topic].marks.get(it.id)) and extent.first <= mark[0] < extent.end
        }
        start, stop = ({it: marks[it][0] + more for it in marks} for more in (0, 1))
        for fetched in filter(None, self._reader.read(start, stop) if marks else ()):
            if (fetched.offsets[0], fetched.times[0]) != marks[fetched.partition]:
                raise self._rewound(fetched.partition)

    def _stop_reading(self) -> None:
        reading, self._reading = self._reading, None
        if isinstance(reading, Generator):
            reading.close()

    def _reach_stop(self) -> None:
        """What lay before the stop and never came was no message, or has just expired."""
        for partition, position in self._positions().items():
            if (end := (self._stop or {}).get(partition, 0)) > position:
                self._gaps.append(Loss(partition.topic, partition.id, position, end))
                self._folder.state.topics[partition.topic].positions[partition.id] = end
        self._is_done = True

    def _look(self) -> None:
        """Ask for new partitions, and whether it was retention that made the gaps."""
        known, self._extents = self._extents, self._reader.extents()
        self._looked = time.monotonic()
        for partition in self._extents.keys() - known.keys():
            self._folder.state.topics[partition.topic].positions.setdefault(partition.id, 0)
            self._stop_reading()
        for gap in self._gaps:
            if (first := self._extents[Partition(gap.topic, gap.partition)].first) > gap.first:
                self._run.losses.append(replace(gap, end=min(first, gap.end)))
        self._gaps.clear()

    def _take(self, fetched: Fetched) -> None:
        partition = fetched.partition
        position = self._folder.state.topics[partition.topic].positions[partition.id]
        if fetched.offsets[0] < position:
            raise self._rewound(partition)
        if (room := self._room()) is not None and room < len(fetched.offsets):
            parts = {name: it[:room] for name, it in vars(fetched).items() if name != "partition"}
            fetched = Fetched(partition, **parts)
        if fetched.offsets[-1] - position >= len(fetched.offsets):
            self._gaps += [
                Loss(partition.topic, partition.id, before + 1, after)
                for before, after in pairwise([position - 1, *fetched.offsets])
                if after > before + 1
            ]
        if (plays_at := self._folder.append(fetched)) != fetched.times:
            self._tell_of_times(fetched, plays_at)

    def _tell_of_times(self, fetched: Fetched, plays_at: Sequence[int]) -> None:
        """Once for a topic, and not for the usual small differences between producers' clocks."""
        topic = fetched.partition.topic
        for offset, own, at in zip(fetched.offsets, fetched.times, plays_at, strict=True):
            if topic not in self._told and is_time(own) and at - own > _CLOCK_ERROR:
                self._told.add(topic)
                log.warning(
                    "%s, partition %s: the time goes back from %s to %s at offset %d. To keep the "
                    "partition's order, such messages will play at the later time.",
                    *(topic, fetched.partition.id, iso_time(at), iso_time(own), offset),
                )

    def _rewound(self, partition: Partition) -> PlayheadError:
        return Refused(
            f"{partition.topic}, partition {partition.id}, no longer holds what was recorded from "
            "it. It was made anew, or has lost its end.\n",
            *_ELSEWHERE,
        )

    def _report(self) -> RecordReport:
        state = self._folder.state
        ends = self._stop or {it: extent.end for it, extent in self._extents.items()}
        return RecordReport(
            state.source,
            self._options.output,
            state.count - self._count_before,
            state.count,
            time.monotonic() - self._began,
            tuple(self._run.losses),
            sum(max(ends.get(it, 0) - at, 0) for it, at in self._positions().items()),
        )
