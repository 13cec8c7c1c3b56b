"""What each stream is read from, once the files' first bytes have had their say."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from playhead.core.errors import BadInput
from playhead.read.delta_log import delta_parts
from playhead.read.files import DataFile
from playhead.read.formats import EXTENSIONS, FORMATS
from playhead.read.formats.delta import DeltaFile, DeltaPart
from playhead.read.formats.recognition import placed
from playhead.read.layout import Layout, ignore_hint
from playhead.read.message_folders import Messages, messages_among
from playhead.read.names import HUB_FILE, FileName
from playhead.read.pool import Item, Result, map_in_order
from playhead.read.recognising import format_of
from playhead.read.storage import Entry, LocalFolder, refuse_irregular
from playhead.read.table_logs import Table, committed_by_databricks, committed_by_spark
from playhead.read.tape_builder import TapeBuilder
from playhead.tape.source import FileChanged

# Faults of one file, unlike those of this machine or of the way to a store.
_FAULTS = BadInput, PermissionError


@dataclass
class StreamSources:
    entries: list[Entry] = field(default_factory=list)  # all of each is this stream's
    topic_files: list[DataFile] = field(default_factory=list)  # each names it among its topics
    messages: Messages | None = None
    problem: Exception | None = None  # it matters only if the stream is played


class Sources:
    def __init__(self, layout: Layout, builder: TapeBuilder) -> None:
        self._layout, self._builder = layout, builder
        self._folder, self.cache = layout.scenario.folder, builder.cache
        self._files: dict[Entry, DataFile] = {}
        self._tables: dict[Table, Collection[str]] = {}
        self._parts: dict[str, DeltaPart] = {}
        self.streams: dict[str, StreamSources] = defaultdict(StreamSources)
        with_data = {it.name.rpartition("/")[0] for group in layout.data.values() for it in group}
        for folder, entries in layout.messages.items():
            self._add_messages(folder, entries, with_data)
        layout.join_numbered()
        for stream, entries in layout.data.items():
            self._add_files(stream, sorted(entries, key=lambda entry: entry.name))

    def _add_messages(self, folder: str, entries: list[Entry], with_data: set[str]) -> None:
        topic = folder or self._layout.scenario.id
        settings = self._layout.settings(topic)
        try:
            messages = messages_among(
                self._folder, entries, settings, is_among_data=folder in with_data
            )
        except _FAULTS as error:
            if folder:
                self.streams[topic].problem = error
                return
            messages = Messages(self._folder)
        if messages.heads:
            self.streams[topic].messages = messages
        for entry in entries:
            if entry not in messages.heads:
                self._layout.add_data(entry)

    def _add_files(self, stream: str, entries: list[Entry]) -> None:
        found = self.each(partial(self._topics, stream), entries)
        for entry, topics in zip(entries, found, strict=True):
            for topic in topics:
                if topic:
                    self.streams[topic].topic_files.append(self._files[entry])
                else:
                    self.streams[stream].entries.append(entry)

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Threads pay only where each file is waited for."""
        is_local = isinstance(self._folder, LocalFolder)
        return map(work, items) if is_local else map_in_order(work, items)

    def _topics(self, stream: str, entry: Entry) -> list[str]:
        """Only its content tells which streams a log holds, so each possible log is looked at."""
        is_table = EXTENSIONS.get(FileName.of(entry.name).extension) in ("csv", "parquet")
        if is_table or entry.name in self._layout.tables or HUB_FILE.fullmatch(entry.name):
            return [""]
        try:
            file = self.file(stream, entry)
        except _FAULTS:
            return [""]  # it is raised again if the stream is played
        topics = FORMATS[file.format].topics
        if topics is None or topics is placed:
            return [""]
        return self._builder.note(file, "topics", list[str], partial(topics, file)) or [""]

    def file(self, stream: str, entry: Entry) -> DataFile:
        """It is opened, and its format told, only when it is first asked for."""
        if entry not in self._files:
            refuse_irregular([entry])
            file: DataFile
            if part := self._parts.get(entry.name):
                file = DeltaFile(self._folder, entry, self.cache, part)
            else:
                file = DataFile(self._folder, entry, self.cache)
                file.format = self._format(stream, file)
            file.id_stream = self._layout.release_names.get(entry.name, "")
            self._files[entry] = file
        return self._files[entry]

    def _format(self, stream: str, file: DataFile) -> str:
        settings, options, entry = self._layout.settings(stream), self._layout.options, file.entry
        is_left_out = stream in options.exclude_stream or stream not in (options.stream or [stream])

        def head(size: int) -> bytes:
            if is_left_out and not FileName.of(file.name).is_packed:
                return self._folder.read([entry], size)[0]  # a file that is left out is not fetched
            return file.head(size)

        tell = partial(format_of, file.name, settings, head)
        if not entry.etag:
            return tell()
        key = "format", str(self._folder), entry.name, entry.etag, settings.format, settings.read_as
        return self.cache.note(key, str, tell)

    def entries(self, stream: str) -> list[Entry]:
        """The files of a stream that is played, without those that a table's log leaves out."""
        if problem := self.streams[stream].problem:
            raise problem
        entries = []
        for entry in self.streams[stream].entries:
            table = self._layout.tables.get(entry.name)
            if table is None or entry.name in self._listed_in(table):
                entries.append(entry)
            elif entry.name in table.files:
                self._layout.passed_over[entry.name] = "not in its table's log"
        return entries

    def _listed_in(self, table: Table) -> Collection[str]:
        if table not in self._tables:
            listed = self._read_log(table)
            for name in sorted(set(listed) - table.files):
                is_new = self._folder.child(name).is_file()
                raise (FileChanged if is_new else BadInput)(
                    "is in its table's log, but not among the files. Copy the whole table again.",
                    place=name,
                )
            self._tables[table] = listed
        return self._tables[table]

    def _read_log(self, table: Table) -> Collection[str]:
        if table.kind == "Spark":
            return committed_by_spark(table, self._folder)
        if table.kind == "Databricks":
            return committed_by_databricks(table, self._folder)
        if table.kind == "Delta":
            self._parts |= (parts := delta_parts(table, self._folder))
            return parts
        raise BadInput(
            f"is an Apache {table.kind} table. Only its log tells which rows count, and Playhead "
            "does not read that. Export it as Parquet or Delta",
            *((", or leave it out with ", ignore_hint(table.root[:-1])) if table.root else ()),
            ".",
            place=table.place(self._folder),
        )
