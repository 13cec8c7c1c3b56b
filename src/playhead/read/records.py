"""What every reader takes and gives."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import msgspec
import numpy as np

from playhead.core.columns import Column, Numbers
from playhead.core.options import StreamSettings
from playhead.core.options.conditions import parse_condition
from playhead.core.payloads import Form
from playhead.core.stream import Stream
from playhead.core.times.time_fields import field_names
from playhead.read import json_scan
from playhead.read.files import DataFile
from playhead.tape.source import LinesInFile, as_column
from playhead.tape.writer import Reject, TapeChunk, make_chunk


@dataclass(frozen=True)
class ReadSettings:
    """All that decides what a file's tape holds, beside the file's content."""

    stream: Stream
    options: StreamSettings = field(default_factory=StreamSettings)
    skip_bad: bool = False
    topic: str = ""  # the one to take from a topic log
    # Decided from the whole stream, for columns that come as text.
    column_kinds: Mapping[str, str] = field(default_factory=dict)
    checked_columns: tuple[str, ...] = ()  # whose type is stated, so that each cell is checked
    # Ranges of places whose local times are of the repeated hour when clocks go back.
    second_hour: tuple[tuple[int, int], ...] = ()

    @property
    def fields(self) -> list[str]:
        """The fields whose values the loader will ask for."""
        filtered = [parse_condition(it).field for it in self.options.where]
        return list(
            filter(None, [*field_names(self.stream.time_fields), self.stream.key, *filtered])
        )

    @cached_property
    def key(self) -> msgspec.Raw:
        """The settings without what has no effect on a tape."""
        stream = replace(self.stream, name="", retime_fields=(), vary=())
        options = self.options.model_dump(exclude={"retime_fields", "vary"}, exclude_defaults=True)
        key = vars(self) | {"stream": stream, "options": options}
        return msgspec.Raw(msgspec.json.encode(key, order="deterministic"))


class _LazyPayloads:
    """Lines stay in their file until they are asked for. Other payloads replace them for good."""

    stored: Column | LinesInFile

    @property
    def payloads(self) -> Column:
        if self._column is None:
            self._column: Column | None = as_column(self.stored)
        return self._column

    @payloads.setter
    def payloads(self, payloads: Column | LinesInFile) -> None:
        self.stored, self._column = payloads, None


@dataclass
class Records(_LazyPayloads):
    """Some records of one file, in the file's order."""

    payloads: Column = field()  # of records: JSON objects, each on one line
    digests: Numbers
    places: Numbers
    # A field's value in each record, as text. Null where it is absent.
    values: Callable[[str], Column]
    rejects: list[Reject] = field(default_factory=list)
    # The rest is for messages, which bring these along.
    offsets: Numbers | None = None  # ns from the start of play, in place of a time field
    time_fields: tuple[str, ...] = ()
    keys: Column | None = None
    headers: Column | None = None
    forms: Numbers | int = Form.RECORD
    times: Numbers | None = None  # the broker's, in ns since 1970
    # Of a table: its columns, and those whose bytes are written as base64.
    column_names: Sequence[str] = ()
    binary_fields: Collection[str] = ()

    def take(self, rows: Numbers) -> "Records":
        per_row = ("digests", "places", "offsets", "keys", "headers", "forms", "times")
        taken: dict[str, Any] = {
            name: it.take(rows, 0) if isinstance(it, np.ndarray) else it.take(rows)
            for name in per_row
            if not isinstance(it := getattr(self, name), int | None)
        }
        values = self.values
        return replace(
            self,
            payloads=self.stored.take(rows),
            values=lambda it: values(it).take(rows),
            **taken,
        )

    def chunk(self, times: Numbers, keys: Column | None) -> TapeChunk:
        return make_chunk(
            times, self.digests, self.places, self.stored, keys, self.headers, self.forms
        )


# A reader splits its file in order, and leaves the parsing of each piece to a thread pool.
ParseJob: TypeAlias = Callable[[], Records]


@dataclass(frozen=True)
class Format:
    read: Callable[[DataFile, ReadSettings], Iterator[ParseJob]]
    # For formats without types: what kinds of value each column of a file holds.
    survey: Callable[[DataFile, ReadSettings], Any] | None = None
    # Whether a file that begins with these bytes is of this format, whatever its name.
    recognises: Callable[[bytes], bool] | None = None
    # For recorded messages: the topics in a file. "" is the stream that its place gives it.
    topics: Callable[[DataFile], list[str]] | None = None
    # The first and last event time that a file's own statistics allow, if they tell.
    time_range: Callable[[DataFile, ReadSettings], tuple[int, int] | None] | None = None
    # Whether `read_ndjson` reads this file, which is then indexed where it lies.
    is_ndjson: Callable[[DataFile], bool] | None = None
    # For other files that grow by lines, and end in no line break: how many bytes to leave out.
    # It is told whether a later run comes back for them, as a backfill does.
    unfinished: Callable[[DataFile, ReadSettings, bool], int] | None = None


def digests_of(contents: Iterable[Any]) -> Numbers:
    """128 bits per record, from which its event id is made."""
    return as_digests(json_scan.digests(contents))


def as_digests(hashed: bytes | bytearray) -> Numbers:
    return np.frombuffer(hashed, "<u8").reshape(-1, 2)
