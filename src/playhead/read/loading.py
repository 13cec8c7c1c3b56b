"""Reads the chosen streams of a scenario."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from playhead.core.errors import BadInput
from playhead.core.options import ReplayOptions
from playhead.core.stream import Stream
from playhead.core.times.time_fields import timing_of
from playhead.read.bundles import lone_small
from playhead.read.decisions import Decisions
from playhead.read.files import DataFile
from playhead.read.formats import FORMATS
from playhead.read.layout import Layout
from playhead.read.names import undated
from playhead.read.pruning import File, Pruning
from playhead.read.records import ReadSettings
from playhead.read.scan_ahead import ScanAhead
from playhead.read.scenarios import suggestion
from playhead.read.sources import Sources
from playhead.read.tape_builder import SourceTape, TapeBuilder
from playhead.read.twins import (
    refuse_converted_copies,
    refuse_copies,
    refuse_links,
    refuse_overlapping_dumps,
)
from playhead.tape.reader import SortedSegment


@dataclass
class StreamTapes:
    stream: Stream
    tapes: list[SourceTape] = field(default_factory=list)
    decisions: Decisions = field(default_factory=Decisions)


class Loading:
    """`pinned` is what an earlier reading decided."""

    def __init__(
        self, layout: Layout, builder: TapeBuilder, pinned: Mapping[str, Decisions] | None = None
    ) -> None:
        self._layout, self._builder, self._pinned = layout, builder, pinned or {}
        self._sources = Sources(layout, builder)
        chosen = _choose(self._sources.streams, layout)
        self._settings = {name: self._read_settings(name) for name in chosen}
        self._files = [(name, it) for name in chosen for it in self._sources.entries(name)]
        refuse_links(entry for _, entry in self._files)
        self.unread = 0  # files that lie outside the window

    def read(self, window: ReplayOptions | None = None) -> list[StreamTapes]:
        files: Collection[File] = self._files
        if window and (window.start or window.end):
            files = Pruning(self._sources, self._files, self._settings, self._runs, window).needed()
        self.unread = len(self._files) - len(files)
        by_stream = self._opened(files)
        refuse_copies(file for files in by_stream.values() for file in files)
        streams = []
        with ScanAhead([it for name in self._settings for it in lone_small(by_stream[name])]):
            for name in self._settings:
                streams.append(self._read_stream(name, by_stream[name], with_messages=True))
                refuse_converted_copies(streams[-1].tapes)
                logs = self._sources.streams[name].topic_files
                refuse_overlapping_dumps([*logs, *by_stream[name]], streams[-1].tapes)
        return streams

    def _opened(self, files: Collection[File]) -> dict[str, list[DataFile]]:
        ordered = sorted(files, key=lambda file: file[1].name)
        by_stream = defaultdict(list)
        opened = self._sources.each(lambda file: self._sources.file(*file), ordered)
        for (stream, _), file in zip(ordered, opened, strict=True):
            by_stream[stream].append(file)
        return by_stream

    def _runs(self, files: Collection[File], with_messages: bool) -> list[SortedSegment]:
        by_stream = self._opened(files)
        return [
            run
            for name in (self._settings if with_messages else list(by_stream))
            for tape in self._read_stream(name, by_stream[name], with_messages).tapes
            for run in tape.runs()
        ]

    def _read_stream(self, name: str, files: list[DataFile], with_messages: bool) -> StreamTapes:
        sources, settings = self._sources.streams[name], self._settings[name]
        found = StreamTapes(settings.stream)

        def read(some: list[DataFile], how: ReadSettings) -> None:
            tapes, found.decisions = self._builder.record_stream(some, how, self._pinned.get(name))
            found.tapes += tapes

        if sources.topic_files and with_messages:
            read(sources.topic_files, _as_messages(settings, topic=name))
        if dumps := [it for it in files if FORMATS[it.format].topics]:
            read(dumps, _as_messages(settings))
        if plain := [it for it in files if not FORMATS[it.format].topics]:
            read(plain, settings)
        if sources.messages and with_messages:
            found.tapes.append(sources.messages.record(self._builder, _as_messages(settings)))
        if found.tapes:
            is_messages = any(it.settings.stream.is_messages for it in found.tapes)
            found.stream = replace(found.tapes[-1].settings.stream, is_messages=is_messages)
        return found

    def _read_settings(self, name: str) -> ReadSettings:
        settings = self._layout.settings(name)
        time_fields, spelling = timing_of(settings)
        stream = Stream(
            name,
            time_fields,
            spelling,
            settings.key,
            tuple(settings.retime_fields),
            is_messages=bool(settings.payload),
            vary=tuple(settings.vary),
            masked=tuple(settings.mask),
        )
        return ReadSettings(stream, settings, self._layout.options.on_bad_record == "skip")


def _as_messages(settings: ReadSettings, topic: str = "") -> ReadSettings:
    return replace(settings, stream=replace(settings.stream, is_messages=True), topic=topic)


def _choose(names: Collection[str], layout: Layout) -> list[str]:
    options = layout.options
    for option, given in (
        ("", layout.manifest.streams if layout.is_complete else ()),
        ("stream", options.stream),
        ("exclude_stream", options.exclude_stream),
    ):
        for name in (it for it in given if it not in names):
            raise BadInput(
                f"there is no stream {name!r}",
                *suggestion(undated(name), names, option, "The streams are"),
                place="" if option else "scenario.yaml: streams",
                option=option,
            )
    chosen = sorted(set(options.stream or names) - set(options.exclude_stream))
    if not chosen:
        raise BadInput("no stream is left to play.", option="exclude_stream" * bool(names))
    return chosen
