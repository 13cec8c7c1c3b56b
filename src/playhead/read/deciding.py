"""Reads a stream's files under what is decided from all of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from playhead.core.times.time_format import DayOrderUnknown
from playhead.read.day_order import day_order_evidence, is_day_first
from playhead.read.decisions import ColumnType, Decisions
from playhead.read.files import DataFile
from playhead.read.formats import FORMATS
from playhead.read.formats.column_kinds import decide_kinds, partition_evidence
from playhead.read.pool import map_in_order
from playhead.read.records import ReadSettings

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
    evidence = [partition_evidence(file) for file in files if file.partitions]
    for file in files:
        if survey := FORMATS[file.extension].survey:
            key = "columns", settings.stream.time_fields
            found = note(file, key, dict[str, dict[str, str]], partial(survey, file, settings))
            evidence.append(
                {
                    column: {kind: f"{file.name}: {cell!r}" for kind, cell in kinds.items()}
                    for column, kinds in found.items()
                }
            )
    kinds = decide_kinds(evidence, settings.options.decimal_mark)
    decisions = Decisions({name: ColumnType("number") for name in kinds})
    settings = replace(settings, column_kinds=kinds)
    try:
        return read(files, settings), decisions
    except DayOrderUnknown:
        days: dict[str, str] = {}
        for file in files:
            pieces = map_in_order(lambda job: job(), FORMATS[file.extension].read(file, settings))
            dates = partial(day_order_evidence, file.name, pieces, settings)
            days = note(file, ("days", file.name, repr(settings)), dict[str, str], dates) | days
        spelling = replace(settings.stream.spelling, day_first=is_day_first(days))
        settings = replace(settings, stream=replace(settings.stream, spelling=spelling))
        return read(files, settings), decisions
