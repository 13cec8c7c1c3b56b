"""Gets the tapes of a stream's files, from the cache or by reading them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from playhead.errors import BadInput
from playhead.sources.day_order import day_order_evidence, is_day_first
from playhead.sources.files import DataFile
from playhead.sources.formats import FORMATS
from playhead.sources.formats.column_kinds import decide_kinds, partition_evidence
from playhead.sources.pickers import PICKERS
from playhead.sources.pool import map_in_order
from playhead.sources.records import Piece, Rules
from playhead.sources.timing import to_take
from playhead.tape.cache import Cache, Note
from playhead.tape.reader import Run, Tape
from playhead.tape.writer import Take
from playhead.times.spelling import DayOrderUnknown

_FILE = "\0"  # stands for the file's name in a note, which outlives a rename


@dataclass(frozen=True)
class Recording:
    """A tape, and what it was made from."""

    tape: Tape
    rules: Rules
    file: str
    messages: Sequence[str] = ()

    def runs(self) -> list[Run]:
        return [
            Run(
                self.tape,
                self.rules.stream.name,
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
class Recorder:
    cache: Cache
    on_events: Callable[[int], None] = lambda count: None

    def close(self) -> None:
        PICKERS.dismiss()
        self.cache.trim()

    def record_files(self, files: Sequence[DataFile], rules: Rules) -> list[Recording]:
        rules = replace(rules, column_kinds=self._column_kinds(files, rules))
        try:
            return [self._record_file(file, rules) for file in files]
        except DayOrderUnknown:
            spelling = replace(rules.stream.spelling, day_first=self._is_day_first(files, rules))
            rules = replace(rules, stream=replace(rules.stream, spelling=spelling))
            return [self._record_file(file, rules) for file in files]

    def record(
        self,
        content_id: object,
        pieces: Callable[[], Iterable[Piece]],
        rules: Rules,
        file: str,
        messages: Sequence[str] = (),
    ) -> Recording:
        def takes() -> Iterator[Take]:
            for take in map_in_order(lambda piece: to_take(piece(), rules), pieces()):
                if take.rejects and not rules.skip_bad:
                    first = take.rejects[0]
                    place = messages[first.place] if messages else f"{file}:{first.place}"
                    raise BadInput(
                        f"{place}: {first.reason.rstrip('.')}\nNothing was sent. "
                        "To go on without bad records, add --on-bad-record skip."
                    )
                self.on_events(len(take.rows))
                yield take

        return Recording(self.cache.tape((content_id, _key(rules)), takes), rules, file, messages)

    def _record_file(self, file: DataFile, rules: Rules) -> Recording:
        def pieces() -> Iterator[Piece]:
            yield from FORMATS[file.extension].read(file, rules)
            file.check_unchanged()

        with file.in_use():
            return self.record(file.content_id, pieces, rules, file.name)

    def _column_kinds(self, files: Sequence[DataFile], rules: Rules) -> dict[str, str]:
        evidence = [partition_evidence(file) for file in files if file.partitions]
        for file in files:
            if survey := FORMATS[file.extension].survey:
                key = "columns", rules.stream.time_fields
                found = self.note(
                    file, key, dict[str, dict[str, str]], partial(survey, file, rules)
                )
                evidence.append(
                    {
                        column: {kind: f"{file.name}: {cell!r}" for kind, cell in kinds.items()}
                        for column, kinds in found.items()
                    }
                )
        return decide_kinds(evidence, rules.decimal_mark)

    def _is_day_first(self, files: Sequence[DataFile], rules: Rules) -> bool:
        def survey(file: DataFile) -> dict[str, str]:
            pieces = FORMATS[file.extension].read(file, rules)
            return day_order_evidence(_FILE, map_in_order(lambda piece: piece(), pieces), rules)

        evidence: dict[str, str] = {}
        for file in files:
            found = self.note(file, ("days", _key(rules)), dict[str, str], partial(survey, file))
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


def _key(rules: Rules) -> Rules:
    """The rules without what has no effect on a tape."""
    return replace(rules, stream=replace(rules.stream, name="", retime_fields=()))
