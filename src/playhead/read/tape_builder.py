"""Gets the tapes of a stream's files, from the cache or by reading them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from playhead.core.errors import BadInput
from playhead.core.times.time_format import DayOrderUnknown
from playhead.read.day_order import day_order_evidence, is_day_first
from playhead.read.files import DataFile
from playhead.read.formats import FORMATS
from playhead.read.formats.column_kinds import decide_kinds, partition_evidence
from playhead.read.pool import map_in_order
from playhead.read.records import ParseJob, ReadSettings
from playhead.read.scan_pool import SCAN_POOL
from playhead.read.timing import to_chunk
from playhead.tape.cache import Cache, Note
from playhead.tape.reader import SortedSegment, Tape
from playhead.tape.writer import TapeChunk

_FILE = "\0"  # stands for the file's name in a note, which outlives a rename


@dataclass(frozen=True)
class SourceTape:
    """A tape, and what it was made from."""

    tape: Tape
    settings: ReadSettings
    file: str
    messages: Sequence[str] = ()

    def runs(self) -> list[SortedSegment]:
        return [
            SortedSegment(
                self.tape,
                self.settings.stream.name,
                self.file,
                run.start,
                run.stop,
                run.first,
                run.last,
                run.largest,
                run.from_start_of_play,
                messages=self.messages,
            )
            for run in self.tape.footer.runs
        ]

    def place(self, number: int) -> str:
        return self.messages[number] if self.messages else f"{self.file}:{number}"


@dataclass(frozen=True)
class TapeBuilder:
    cache: Cache
    on_events: Callable[[int], None] = lambda count: None

    def close(self) -> None:
        SCAN_POOL.dismiss()
        self.cache.trim()

    def record_files(self, files: Sequence[DataFile], settings: ReadSettings) -> list[SourceTape]:
        settings = replace(settings, column_kinds=self._column_kinds(files, settings))
        try:
            return [self._record_file(file, settings) for file in files]
        except DayOrderUnknown:
            spelling = replace(
                settings.stream.spelling, day_first=self._is_day_first(files, settings)
            )
            settings = replace(settings, stream=replace(settings.stream, spelling=spelling))
            return [self._record_file(file, settings) for file in files]

    def record(
        self,
        content_id: object,
        pieces: Callable[[], Iterable[ParseJob]],
        settings: ReadSettings,
        file: str,
        messages: Sequence[str] = (),
    ) -> SourceTape:
        def takes() -> Iterator[TapeChunk]:
            for take in map_in_order(lambda piece: to_chunk(piece(), settings), pieces()):
                if take.rejects and not settings.skip_bad:
                    first = take.rejects[0]
                    place = messages[first.place] if messages else f"{file}:{first.place}"
                    raise BadInput(
                        f"{place}: {first.reason.rstrip('.')}\nNothing was sent. "
                        "To go on without bad records, add --on-bad-record skip."
                    )
                self.on_events(len(take.rows))
                yield take

        return SourceTape(
            self.cache.tape((content_id, _key(settings)), takes), settings, file, messages
        )

    def _record_file(self, file: DataFile, settings: ReadSettings) -> SourceTape:
        def pieces() -> Iterator[ParseJob]:
            yield from FORMATS[file.extension].read(file, settings)
            file.check_unchanged()

        with file.in_use():
            return self.record(file.content_id, pieces, settings, file.name)

    def _column_kinds(self, files: Sequence[DataFile], settings: ReadSettings) -> dict[str, str]:
        evidence = [partition_evidence(file) for file in files if file.partitions]
        for file in files:
            if survey := FORMATS[file.extension].survey:
                key = "columns", settings.stream.time_fields
                found = self.note(
                    file, key, dict[str, dict[str, str]], partial(survey, file, settings)
                )
                evidence.append(
                    {
                        column: {kind: f"{file.name}: {cell!r}" for kind, cell in kinds.items()}
                        for column, kinds in found.items()
                    }
                )
        return decide_kinds(evidence, settings.options.decimal_mark)

    def _is_day_first(self, files: Sequence[DataFile], settings: ReadSettings) -> bool:
        def survey(file: DataFile) -> dict[str, str]:
            pieces = FORMATS[file.extension].read(file, settings)
            return day_order_evidence(_FILE, map_in_order(lambda piece: piece(), pieces), settings)

        evidence: dict[str, str] = {}
        for file in files:
            found = self.note(file, ("days", _key(settings)), dict[str, str], partial(survey, file))
            evidence = {
                kind: text.replace(_FILE, file.name, 1) for kind, text in found.items()
            } | evidence
        return is_day_first(evidence)

    def note(
        self, file: DataFile, key: object, kind: type[Note], survey: Callable[[], Note]
    ) -> Note:
        """What a survey of a file finds, kept for as long as the content is the same."""

        def checked() -> Note:
            note = survey()
            file.check_unchanged()
            return note

        with file.in_use():
            return self.cache.note((file.content_id, key), kind, checked)


def _key(settings: ReadSettings) -> object:
    """The settings without what has no effect on a tape."""
    stream = replace(settings.stream, name="", retime_fields=())
    options = settings.options.model_dump(exclude={"retime_fields"}, exclude_defaults=True)
    return vars(settings) | {"stream": stream, "options": options}
