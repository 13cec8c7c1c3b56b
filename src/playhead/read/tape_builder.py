"""Gets the tapes of a stream's files, from the cache or by reading them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from playhead.core.errors import BadInput
from playhead.read.deciding import read_decided
from playhead.read.decisions import Decisions
from playhead.read.files import DataFile
from playhead.read.formats import FORMATS
from playhead.read.pool import map_in_order
from playhead.read.records import ParseJob, ReadSettings
from playhead.read.scan_pool import SCAN_POOL
from playhead.read.timing import to_chunk
from playhead.tape.cache import Cache, Note
from playhead.tape.reader import SortedSegment, Tape
from playhead.tape.writer import TapeChunk


@dataclass(frozen=True)
class SourceTape:
    """A tape, and what it was made from."""

    tape: Tape
    settings: ReadSettings
    file: str
    messages: Sequence[str] = ()
    id_stream: str = ""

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
                id_stream=self.id_stream,
            )
            for run in self.tape.footer.runs
        ]

    def place(self, number: int) -> str:
        return self.messages[number] if self.messages else f"{self.file}:{number}"


@dataclass(frozen=True)
class TapeBuilder:
    cache: Cache
    on_events: Callable[[int], None] = lambda count: None
    growing: bool = False  # an unfinished last line is left for the next run
    unfinished: list[str] = field(default_factory=list)  # the files that end in one

    def close(self) -> None:
        SCAN_POOL.dismiss()
        self.cache.trim()

    def record_stream(
        self, files: Sequence[DataFile], settings: ReadSettings, pinned: Decisions | None = None
    ) -> tuple[list[SourceTape], Decisions]:
        """The tapes of a stream's files, and what was decided from all of them."""
        return read_decided(files, settings, self.note, self._record_each, pinned)

    def record_files(self, files: Sequence[DataFile], settings: ReadSettings) -> list[SourceTape]:
        return self.record_stream(files, settings)[0]

    def _record_each(self, files: Sequence[DataFile], settings: ReadSettings) -> list[SourceTape]:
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
            yield from FORMATS[file.format].read(file, settings)
            file.check_unchanged()

        with file.in_use():
            tape = self.record(file.content_id, pieces, settings, file.name)
        return replace(tape, id_stream=file.id_stream)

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
