"""Reads a stream's files under what is decided from all of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NoReturn, Protocol, TypeVar

import msgspec

from playhead.core.errors import BadInput, Setting
from playhead.core.text import iso_time
from playhead.core.times.time_format import DAY_ORDERS, RepeatedHour, TimeFormat, Undecided
from playhead.read.csv_bundles import CsvBundle
from playhead.read.decisions import Cell, Decisions, Evidence
from playhead.read.files import DataFile
from playhead.read.formats import FORMATS
from playhead.read.formats.column_types import decide_columns, readings_of
from playhead.read.formats.tables import partition_evidence
from playhead.read.pool import map_in_order
from playhead.read.records import ParseJob, ReadSettings, Records
from playhead.read.time_hints import format_hints, formats_for
from playhead.read.time_survey import second_hour, time_examples
from playhead.read.where import matching

Note = TypeVar("Note")
Read = TypeVar("Read")


class Notes(Protocol):
    """Gives what a survey of a file finds, and keeps it for as long as the content is the same."""

    def __call__(
        self, file: DataFile, key: object, kind: type[Note], survey: Callable[[], Note]
    ) -> Note: ...


def read_decided(
    files: Sequence[DataFile],
    settings: ReadSettings,
    note: Notes,
    read: Callable[[Sequence[DataFile], ReadSettings], list[Read]],
    pinned: Decisions | None = None,
) -> tuple[list[Read], Decisions]:
    """`pinned` is what an earlier reading decided. Files that would overturn it are refused."""
    decisions = decide_columns(
        _evidence(files, settings, note), settings.options, pinned or Decisions()
    )
    stated = tuple(name for name, column in decisions.columns.items() if column.stated)
    settings = replace(settings, column_kinds=readings_of(decisions), checked_columns=stated)
    # Most times speak for themselves, so they are surveyed only once one has not.
    examples = _TimeNotes(note, settings, time_examples, dict[str, Cell])
    if not (files and examples.has(files[0])):
        with suppress(Undecided):
            return _read_in_order(files, settings, note, read), decisions
    found: dict[str, Cell] = {}
    for file in files:
        found = _placed(examples.of(file), file) | found
    decisions = _decide_times(decisions, found, settings.stream.spelling)
    spelling = replace(settings.stream.spelling, is_epoch=True)
    if spelling.day_first is None:
        spelling = replace(spelling, day_first=decisions.day_order != "month_first")
    settings = replace(settings, stream=replace(settings.stream, spelling=spelling))
    return _read_in_order(files, settings, note, read), decisions


def _evidence(files: Sequence[DataFile], settings: ReadSettings, note: Notes) -> Iterable[Evidence]:
    for file in files:
        if file.partitions:
            found = partition_evidence(file, settings)
            yield {column: _placed(cells, file) for column, cells in found.items()}
        if survey := FORMATS[file.format].survey:
            found = note(file, ("cells", settings.key), Evidence, partial(survey, file, settings))
            yield {column: _placed(cells, file) for column, cells in found.items()}


def _placed(cells: Mapping[str, Cell], file: DataFile) -> dict[str, Cell]:
    """A note outlives a rename, so it does not hold its file's name."""
    places = ((kind, cell, *file.locate(cell.line)) for kind, cell in cells.items())
    return {
        kind: msgspec.structs.replace(cell, file=name, line=line)
        for kind, cell, name, line in places
    }


def _decide_times(
    decisions: Decisions, found: Mapping[str, Cell], spelling: TimeFormat
) -> Decisions:
    if "epoch" in found:
        decisions = msgspec.structs.replace(decisions, has_epoch_numbers=True)
    if (cell := found.get("other format")) and not decisions.has_epoch_numbers:
        day = iso_time(spelling.parse(cell.text))[:10]
        unit = "epoch_s" if len(cell.text) == 10 else "epoch_ns"
        raise BadInput(
            f"{cell.text} and every other time in the stream can be read in two ways.",
            *format_hints(formats_for(cell.text) | {unit: day}),
            place=cell.file,
            line=cell.line,
        )
    if spelling.day_first is not None:
        return decisions
    orders = [order for order in DAY_ORDERS if order in found or order == decisions.day_order]
    if len(orders) > 1:
        one, other = sorted(orders, key=lambda order: order == decisions.day_order)
        cell, earlier = found[one], found.get(other)
        rest = f"{earlier.place} ({earlier.text!r}) has" if earlier else "the delivered events have"
        raise BadInput(
            f"{cell.text!r} has the {one.replace('_', ' ')}, but {rest} the "
            f"{other.replace('_', ' ')}. One order holds for a stream. Correct the dates, or make "
            "two streams of the files, each with its own ",
            Setting("time_format"),
            ".",
            place=cell.file,
            line=cell.line,
        )
    if not orders and (cell := found.get("either")):
        raise BadInput(
            f"{cell.text!r} could have the day or the month first, and no other date in the "
            "stream tells.",
            *format_hints(formats_for(cell.text)),
            place=cell.file,
            line=cell.line,
        )
    order = next(iter(orders), "")
    return msgspec.structs.replace(decisions, day_order=order, day_order_cell=found.get(order))


def _read_in_order(
    files: Sequence[DataFile],
    settings: ReadSettings,
    note: Notes,
    read: Callable[[Sequence[DataFile], ReadSettings], list[Read]],
) -> list[Read]:
    """A file with local times from the hour that clocks repeat is surveyed for its order."""
    hours = _TimeNotes(note, settings, second_hour, list[tuple[int, int]])
    if settings.stream.spelling.zone == "UTC" or not any(map(hours.has, files)):
        with suppress(RepeatedHour):
            return read(files, settings)

    def read_one(file: DataFile) -> list[Read]:
        if not hours.has(file):
            with suppress(RepeatedHour):
                return read([file], settings)
        if isinstance(file, CsvBundle):
            return [it for member in file.files for it in read_one(member)]
        # The empty stretch in front says that the file was surveyed.
        return read([file], replace(settings, second_hour=((0, -1), *hours.of(file))))

    return [it for file in files for it in read_one(file)]


@dataclass(frozen=True)
class _TimeNotes(Generic[Note]):
    """One kind of survey of the times in a stream's files."""

    note: Notes
    settings: ReadSettings
    survey: Callable[[Iterable[Records], ReadSettings], Note]
    kind: type[Note]

    def of(self, file: DataFile) -> Note:
        # No payload is needed, so of a table's columns only those that are asked for are converted.
        settings = self.settings
        asked = {name.casefold() for it in settings.fields for name in (it, it.partition(".")[0])}
        kinds = {
            name: it if name.casefold() in asked else "unused"
            for name, it in settings.column_kinds.items()
        }

        def kept(job: ParseJob) -> Records:
            records = job()
            return records.take(matching(records, settings)) if settings.options.where else records

        def survey() -> Note:
            jobs = FORMATS[file.format].read(file, replace(settings, column_kinds=kinds))
            return self.survey(map_in_order(kept, jobs), settings)

        return self._noted(file, survey)

    def has(self, file: DataFile) -> bool:
        """Whether an earlier run needed the survey, which saves opening the file to find out."""
        if file.is_in_place and FORMATS[file.format].is_ndjson:
            return False  # asking would hash it

        def absent() -> NoReturn:
            raise LookupError

        with suppress(LookupError):
            self._noted(file, absent)
            return True
        return False

    def _noted(self, file: DataFile, survey: Callable[[], Note]) -> Note:
        return self.note(file, (self.survey.__name__, self.settings.key), self.kind, survey)
