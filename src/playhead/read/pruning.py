"""Which files a window needs. Those whose names or statistics put them outside it are not read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import TypeAlias

from playhead.core.errors import BadInput
from playhead.core.options import ReplayOptions
from playhead.core.times.instants import parse_bound
from playhead.core.times.time_format import EARLIEST, LATEST, SECOND
from playhead.read.formats import FORMATS
from playhead.read.formats.statistics import TimeRange
from playhead.read.formats.tables import partition_evidence
from playhead.read.names import HUB_FILE
from playhead.read.records import ReadSettings
from playhead.read.sources import Sources
from playhead.read.storage import Entry
from playhead.tape.reader import SortedSegment

File: TypeAlias = tuple[str, Entry]  # with its stream
# Reads these files, and with `True` also the messages that lie in no stream's own files.
Read: TypeAlias = Callable[[Collection[File], bool], list[SortedSegment]]

# Capture and IoT Hub close a file at most 15 minutes after the time in its name.
_LONGEST_FILE = 16 * 60 * SECOND
_YEAR = 365 * 86_400 * SECOND


class Pruning:
    def __init__(
        self,
        sources: Sources,
        files: Sequence[File],
        settings: Mapping[str, ReadSettings],
        read: Read,
        window: ReplayOptions,
    ) -> None:
        self._sources, self._files, self._settings, self._read = sources, files, settings, read
        self._window = window
        self._ranges: dict[File, TimeRange] = {}
        # The files of each partition of a hub, in the order of its messages.
        self._partitions: list[list[File]] = []
        series = defaultdict(list)
        for file in files:
            if named := HUB_FILE.fullmatch(file[1].name):
                series[file[0], file[1].name[: named.start("time")]].append((file, named["time"]))
        for (stream, _), named_files in series.items():
            with suppress(ValueError):  # a name such as 02/31
                self._add_partition(named_files, settings[stream])
        rest = [file for file in files if file not in self._ranges]
        for file, found in zip(rest, sources.each(self._range, rest), strict=True):
            if found:
                self._ranges[file] = found

    def _add_partition(self, files: list[tuple[File, str]], settings: ReadSettings) -> None:
        times = {file: _instant(text) for file, text in files}
        near = self._bound("start" if self._window.start else "end", lambda: 0) or 0
        nearest = sorted(times, key=lambda file: abs(times[file] - near))
        if not settings.options.time_field and self._has_messages(nearest):
            self._ranges |= {file: (time, time + _LONGEST_FILE) for file, time in times.items()}
            self._partitions.append(list(times))

    def _has_messages(self, files: Iterable[File]) -> bool:
        """Other files in such folders have times of their own. One file stands for all."""
        for file in files:
            with suppress(BadInput):
                return FORMATS[self._sources.file(*file).format].topics is not None
        return False

    def _range(self, file: File) -> TimeRange | None:
        data, settings = self._sources.file(*file), self._settings[file[0]]
        if (time_range := FORMATS[data.format].time_range) is None:
            return None
        find = partial(time_range, data, settings)
        if not file[1].etag:
            return find()
        key = "times", data.content_id, repr(settings.stream), bool(settings.options.payload)
        return self._sources.cache.note(key, tuple[int, int] | None, find)  # type: ignore[arg-type]

    def _bound(self, option: str, origin: Callable[[], int]) -> int | None:
        return parse_bound(getattr(self._window, option), option, origin, self._window.timezone)

    def needed(self) -> Collection[File]:
        """With these, the window has the same events as with all."""
        if not self._ranges:
            return self._files
        needed = {file for file in self._files if file not in self._ranges}
        runs = self._read(needed, True)
        if any(run.from_start_of_play for run in runs):
            return self._files  # recorded times then count from the earliest of them all
        origin = cache(lambda: self._first_time(needed, runs))
        start, end = self._bound("start", origin), self._bound("end", origin)
        start, end = EARLIEST if start is None else start, LATEST if end is None else end
        since = EARLIEST if self._window.prime else start
        needed |= {it for it, (low, high) in self._ranges.items() if low < end and high >= since}
        for partition in self._partitions:
            needed.update(self._written_late(partition, end))
        needed.update(self._deciding(needed))
        later = [it for it in self._ranges if it not in needed and self._ranges[it][0] >= end]
        # A lone event years before the rest is noticed only beside them.
        if (
            origin.cache_info().currsize
            and later
            and min(self._ranges[it] for it in later)[0] > end + _YEAR
        ):
            needed.add(min(later, key=self._ranges.__getitem__))
        if not any(run.between(start, end) for run in self._read(needed, True)):
            # So that it can be said when there are events.
            for pick in (min, max):
                with suppress(BadInput):
                    self._read([file := pick(self._ranges, key=self._ranges.__getitem__)], False)
                    needed.add(file)
        return needed

    def _first_time(self, needed: set[File], known: list[SortedSegment]) -> int:
        """An offset counts from the first event, so the file that has it is needed too."""
        first = min((run.first for run in known), default=LATEST)
        tables = self._ranges.keys() - {file for it in self._partitions for file in it}
        for files in (*self._partitions, sorted(tables, key=self._ranges.__getitem__)):
            for file in files:
                if file in tables and self._ranges[file][0] >= first:
                    break
                needed.add(file)
                runs = self._read([file], False)
                first = min([first, *(run.first for run in runs)])
                if runs and file not in tables:
                    break
        return 0 if first == LATEST else first

    def _written_late(self, partition: list[File], end: int) -> list[File]:
        """After an outage, a file has messages that are older than its name."""
        files = []
        for file in (it for it in partition if self._ranges[it][0] >= end):
            runs = []
            with suppress(BadInput):
                runs = self._read([file], False)
            if all(run.first >= end for run in runs):
                break
            files.append(file)
        return files

    def _deciding(self, needed: set[File]) -> list[File]:
        """The type of a `column=value` folder is decided from all of a stream's folders."""
        examples: dict[tuple[str, str, str], File] = {}
        for file in sorted(self._files, key=lambda file: file not in needed):
            if "=" in file[1].name:
                found = partition_evidence(self._sources.file(*file), self._settings[file[0]])
                for column, kinds in found.items():
                    for kind in kinds:
                        examples.setdefault((file[0], column, kind), file)
        return list(examples.values())


def _instant(text: str) -> int:
    year, month, day, hour, minute, second, *_ = *map(int, text.split("/")), 0
    return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()) * SECOND
