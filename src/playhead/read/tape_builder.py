"""Gets the tapes of a stream's files, from the cache or by reading them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec
import pyarrow as pa

from playhead.core.errors import BadInput, Setting
from playhead.read.bundles import Bundle, bundled
from playhead.read.csv_bundles import CsvBundle, csv_bundled
from playhead.read.deciding import read_decided
from playhead.read.decisions import Decisions
from playhead.read.files import DataFile, Reading
from playhead.read.formats import FORMATS
from playhead.read.formats.ndjson import is_whole_record
from playhead.read.growth import rest_after, still_holds, unfinished_line
from playhead.read.masking import mask_mark
from playhead.read.pool import map_files, map_pieces
from playhead.read.records import ParseJob, ReadSettings
from playhead.read.scan_pool import SCAN_POOL
from playhead.read.shaping import shaped_chunk
from playhead.tape.cache import Cache, Note, explained
from playhead.tape.format import Piece
from playhead.tape.members import Members
from playhead.tape.reader import SortedSegment, Tape, place_of
from playhead.tape.source import FileChanged
from playhead.tape.writer import TapeChunk, TapeWriter


class SourceTape(msgspec.Struct, frozen=True):
    """A tape, and what it was made from."""

    tape: Tape
    settings: ReadSettings
    file: str
    messages: Sequence[str] = ()
    id_stream: str = ""
    members: Members | None = None  # where files share the tape; `file` is the first of them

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
                members=self.members,
            )
            for run in self.tape.footer.runs
        ]

    def place(self, number: int) -> str:
        return place_of(number, self.file, self.messages, self.members)


@dataclass(frozen=True)
class TapeBuilder:
    cache: Cache
    on_events: Callable[[int], None] = lambda count: None
    growing: bool = False  # an unfinished last line is left for the next run
    unfinished: list[str] = field(default_factory=list)  # the files that end in one

    def close(self) -> None:
        SCAN_POOL.dismiss()
        self.cache.copies.close()
        self.cache.trim()
        pa.default_memory_pool().release_unused()  # or the play would come on top of it

    def record_stream(
        self, files: Sequence[DataFile], settings: ReadSettings, pinned: Decisions | None = None
    ) -> tuple[list[SourceTape], Decisions]:
        """The tapes of a stream's files, and what was decided from all of them."""
        try:
            for file in files:
                self._end_at_whole_line(file, settings)
            with csv_bundled(files, settings) as grouped:
                return read_decided(grouped, settings, self.note, self._record_each, pinned)
        finally:
            for file in () if settings.topic else files:  # a log is read for each of its topics
                file.release()

    def record(
        self,
        content_id: object,
        jobs: Callable[[], Iterable[ParseJob]],
        settings: ReadSettings,
        file: str,
        messages: Sequence[str] = (),
    ) -> SourceTape:
        """A tape of converted bytes."""
        key = content_id, settings.key, mask_mark(settings.options)

        def locate(place: int) -> tuple[str, int]:
            return (messages[place], 0) if messages else (file, place)

        def write(builder: TapeBuilder) -> Tape:
            def fill(writer: TapeWriter) -> None:
                chunks = map_pieces(partial(_chunk, settings), jobs())
                writer.add(builder._checked(chunks, settings, locate))

            return self.cache.write_tape(key, fill)

        tape = self.cache.find_tape(key) or write(self)
        tape.remake = partial(self._again, write)
        return SourceTape(tape, settings, file, messages)

    def note(
        self, file: DataFile, key: object, kind: type[Note], survey: Callable[[], Note]
    ) -> Note:
        """What a survey of a file finds, kept for as long as the content is the same."""

        def checked() -> Note:
            note = survey()
            file.check_unchanged()
            return note

        return self.cache.note((file.content_id, key), kind, checked)

    def _end_at_whole_line(self, file: DataFile, settings: ReadSettings) -> None:
        kind = FORMATS[file.format]
        if not (kind.unfinished or kind.is_ndjson):
            return

        def unfinished() -> int:
            if not file.last_line.strip():
                return 0
            if kind.unfinished:
                return kind.unfinished(file, settings, self.growing)
            is_open = _is_ndjson(file, settings) and not is_whole_record(file.last_line)
            return unfinished_line(file, is_cut=self.growing) if is_open else 0

        if file.is_in_place:
            rest = unfinished()
        else:
            rest = self.growing and self.note(file, ("end", settings.key), int, unfinished)
        if rest:
            file.cut_at(file.size - rest)
            self.unfinished.append(file.name)

    def _record_each(self, files: Sequence[DataFile], settings: ReadSettings) -> list[SourceTape]:
        grouped = list(bundled(files, partial(_is_ndjson, settings=settings)))
        sizes = list(map(_likely_size, files))
        return list(map_files(partial(self._record_file, settings=settings), grouped, sizes))

    def _record_file(self, file: DataFile, settings: ReadSettings) -> SourceTape:
        def jobs() -> Iterator[ParseJob]:
            yield from FORMATS[file.format].read(file, settings)
            file.check_unchanged()

        if isinstance(file, Bundle):
            tape = self._index(file, settings)
            return SourceTape(
                tape, settings, file.entry.name, members=file.members(_pieces_of(tape))
            )
        if file.is_in_place and _is_ndjson(file, settings):
            tape = self._index(file, settings)
        else:
            tape = self.record(file.content_id, jobs, settings, file.name).tape
        members = file.members if isinstance(file, CsvBundle) else None
        return SourceTape(tape, settings, file.name, id_stream=file.id_stream, members=members)

    def _index(self, file: DataFile, settings: ReadSettings) -> Tape:
        """A tape over an NDJSON file's own bytes. Of one that has grown, only the rest is read."""
        key = file.beginning_id, settings.key, mask_mark(settings.options)

        def write(earlier: Tape | None, readings: list[Reading], builder: TapeBuilder) -> Tape:
            def fill(writer: TapeWriter) -> None:
                if earlier:
                    writer.begin_with(earlier.contents(), earlier.footer)
                for reading in readings:
                    builder._add_lines(writer, file, replace(reading, pieces=[]), settings)

            return self.cache.write_tape(key, fill)

        tape = self.cache.find_tape(key)
        if not (tape and (rest := rest_after(_pieces_of(tape), file))):
            tape, rest = None, Reading(0, file.size, 1)
        if tape is None or rest.start < rest.stop:
            tape = write(tape, [rest], self)
            file.remembered(("holds", _pieces_of(tape)), bool, lambda: True)
        if any(block.in_source for block in tape.footer.blocks):
            tape.source = file.opened, file.name
        tape.remake = partial(self._again, partial(write, None, _readings_of(tape)))
        return tape

    def _add_lines(
        self, writer: TapeWriter, file: DataFile, reading: Reading, settings: ReadSettings
    ) -> None:
        try:
            with file.narrowed(reading):
                jobs = FORMATS[file.format].read(file, settings)
                # Child processes do the most, and more threads would only get in their way.
                chunks = self._checked(map(partial(_chunk, settings), jobs), settings, file.locate)
                writer.add(chunks, in_place=True)
        finally:
            # A rewrite also explains a record that seemed to be bad.
            if not (file.is_untouched or still_holds(file.opened, reading.pieces)):
                raise FileChanged.while_read(file.name)
        writer.footer.readings += [reading.pieces] if reading.pieces else []

    def _again(self, write: Callable[["TapeBuilder"], Tape]) -> Tape:
        """For a tape that turns out to be damaged, when the load is long over."""
        try:
            return write(TapeBuilder(self.cache))
        except OSError as error:
            raise explained(error, str(self.cache.folder)) from None
        finally:
            self.close()

    def _checked(
        self,
        chunks: Iterable[TapeChunk],
        settings: ReadSettings,
        locate: Callable[[int], tuple[str, int]],
    ) -> Iterator[TapeChunk]:
        for chunk in chunks:
            if chunk.rejects and not settings.skip_bad:
                *words, last = (first := chunk.rejects[0]).words
                file, line = locate(first.place)
                raise BadInput(
                    *words,
                    last.rstrip(".") if isinstance(last, str) else last,
                    "\nNothing was sent. To go on without bad records, add ",
                    Setting("on_bad_record", "skip"),
                    ".",
                    place=file,
                    line=line,
                )
            self.on_events(len(chunk.rows))
            yield chunk


def _chunk(settings: ReadSettings, job: ParseJob) -> TapeChunk:
    return shaped_chunk(job(), settings)


def _likely_size(file: DataFile) -> int:
    """Of its events. Files that are read side by side each have their pieces in memory."""
    is_packed = file.format in ("parquet", "delta") or file.compression
    return file.entry.size * (10 if is_packed else 1)


def _is_ndjson(file: DataFile, settings: ReadSettings) -> bool:
    is_ndjson = FORMATS[file.format].is_ndjson
    return bool(is_ndjson and not settings.options.records and is_ndjson(file))


def _pieces_of(tape: Tape) -> list[Piece]:
    return [piece for pieces in tape.footer.readings for piece in pieces]


def _readings_of(tape: Tape) -> list[Reading]:
    lines = [1, *(pieces[-1].next_line for pieces in tape.footer.readings)]
    return [
        Reading(pieces[0].start, pieces[-1].stop, line)
        for pieces, line in zip(tape.footer.readings, lines, strict=False)
    ]
