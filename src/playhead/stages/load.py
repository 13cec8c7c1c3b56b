"""Load: a scenario's files become tapes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput
from playhead.core.options import LoadOptions, ReplayOptions
from playhead.core.stream import TIME_FIELDS, Stream
from playhead.core.text import counted, flag, listing
from playhead.core.times.instants import parse_instant
from playhead.core.times.time_format import TimeFormat
from playhead.read.files import DataFile, FileChanged
from playhead.read.formats import FORMATS
from playhead.read.formats.json_documents import JSON, head_of, topics_in
from playhead.read.formats.topic_log import is_topic_log
from playhead.read.layout import lay_out
from playhead.read.manifest import Manifest, read_manifest
from playhead.read.message_folders import read_topic_folder
from playhead.read.records import ReadSettings
from playhead.read.rejects import write_rejects
from playhead.read.scenarios import Scenario, find_scenario
from playhead.read.tape_builder import SourceTape, TapeBuilder
from playhead.tape.cache import Cache


class Loaded:
    """The tapes of a scenario's chosen streams. A plain class, which Prefect passes unopened."""

    def __init__(
        self,
        scenario: str,
        streams: Sequence[Stream],
        tapes: Sequence[SourceTape],
        options: ReplayOptions,
        title: str = "",
    ) -> None:
        self.scenario, self.options, self.title = scenario, options, title
        self.streams = tuple(sorted(streams, key=lambda stream: stream.name))
        self.tapes = tapes
        self.skipped = sum(recording.tape.footer.rejected for recording in tapes)
        self.rejects_file = ""


def load(
    options: LoadOptions,
    sign_in: SignIn | None = None,
    on_events: Callable[[int], None] = lambda count: None,
    files: Collection[str] | None = None,
) -> Loaded:
    """Read and check every record of the chosen streams, or find their tapes in the cache.

    `on_events` is told how many more events have been read. With `files`, no other data file is.
    """
    builder = TapeBuilder(Cache(), on_events)
    try:
        scenario = find_scenario(options.scenario, options.scenarios_dir, sign_in)
        loaded = _load_steadily(scenario, options, builder, files)
    except OSError as error:
        raise BadInput(
            f"{error.filename or options.scenario}: {error.strerror or error}."
        ) from None
    except UnicodeEncodeError as error:
        raise BadInput(f"{error.object!a}: this name is not UTF-8. Rename it.") from None
    finally:
        builder.close()
    if loaded.skipped:
        rejects = Path(options.rejects or f"{scenario.id}.rejects.ndjson").absolute()
        write_rejects(loaded.tapes, rejects)
        loaded.rejects_file = str(rejects)
    _refuse_idle_options(loaded, options)
    return loaded


def load_found(scenario: Scenario, manifest: Manifest, options: LoadOptions) -> Loaded:
    """One attempt at `load`, for a caller who reports bad records itself: no file is written."""
    builder = TapeBuilder(Cache())
    try:
        return _Loading(scenario, manifest, options, builder).load()
    finally:
        builder.close()


def _load_steadily(
    scenario: Scenario, options: LoadOptions, builder: TapeBuilder, files: Collection[str] | None
) -> Loaded:
    manifest = read_manifest(scenario)
    for _ in range(2):
        with suppress(FileChanged):
            return _Loading(scenario, manifest, options, builder).load(files)
    return _Loading(scenario, manifest, options, builder).load(files)


class _Loading:
    def __init__(
        self, scenario: Scenario, manifest: Manifest, options: LoadOptions, builder: TapeBuilder
    ) -> None:
        self._scenario, self._options, self._recorder = scenario, options, builder
        self._manifest = manifest

    def load(self, files: Collection[str] | None = None) -> Loaded:
        layout = lay_out(self._scenario, self._manifest)
        folder, cache = self._scenario.folder, self._recorder.cache
        topics = {name: read_topic_folder(folder, it) for name, it in layout.messages.items()}
        logs = [DataFile(folder, log, cache) for topic in topics.values() for log in topic.logs]
        data: dict[str, list[DataFile]] = {}
        for name, entries in layout.data.items():
            wanted = [entry for entry in entries if files is None or entry.name in files]
            if not wanted:
                data[name] = []
            for file in (DataFile(folder, entry, cache) for entry in wanted):
                (logs if self._is_log(file) else data.setdefault(name, [])).append(file)
        topics = {name: topic for name, topic in topics.items() if topic.names}
        # Only its content tells which streams a log holds, so every log is read.
        tapes = [recording for log in logs for recording in self._record_log(log)]
        streams = {it.settings.stream.name: it.settings.stream for it in tapes}
        chosen = _choose({*streams, *topics, *data}, self._options, self._manifest)
        for name in chosen:
            settings = self._settings(name)
            more = self._recorder.record_files(data.get(name, []), settings)
            if name in topics:
                more.append(topics[name].record(self._recorder, settings))
            streams[name] = more[-1].settings.stream if more else streams.get(name, settings.stream)
            tapes += more
            self._refuse_idle_key(name, more)
        return Loaded(
            self._scenario.id,
            [streams[name] for name in chosen],
            tapes,
            ReplayOptions.of(self._options),
            self._manifest.title,
        )

    def _refuse_idle_key(self, name: str, tapes: list[SourceTape]) -> None:
        entry = self._manifest.streams.get(name)
        footers = [it.tape.footer for it in tapes if it.tape.footer.runs]
        if (
            entry
            and entry.key
            and footers
            and not (self._options.key or any(it.keyed for it in footers))
        ):
            raise BadInput(
                f"scenario.yaml: streams.{name}.key: no record has a field {entry.key!r}."
            )

    def _is_log(self, file: DataFile) -> bool:
        if FORMATS[file.extension] is not JSON:
            return False
        return self._recorder.note(file, "is a log", bool, lambda: is_topic_log(head_of(file)))

    def _record_log(self, log: DataFile) -> Iterator[SourceTape]:
        """A tape per topic, since scenario.yaml may have settings for each."""
        topics = self._recorder.note(log, "topics", list[str], lambda: topics_in(log))
        for topic in topics:
            settings = self._settings(topic)
            stream = replace(settings.stream, is_messages=True)
            yield from self._recorder.record_files(
                [log], replace(settings, stream=stream, topic=topic)
            )

    def _settings(self, name: str) -> ReadSettings:
        settings = self._manifest.settings(name, self._options)
        zone = settings.timezone or "UTC"
        origin = settings.time_origin and parse_instant(settings.time_origin, zone, "time_origin")
        stream = Stream(
            name,
            (settings.time_field,) if settings.time_field else TIME_FIELDS,
            TimeFormat(settings.time_format, zone, origin if isinstance(origin, int) else None),
            settings.key,
            tuple(settings.retime_fields),
        )
        skip_bad = self._options.on_bad_record == "skip"
        return ReadSettings(stream, settings, skip_bad)


def _choose(names: Collection[str], options: LoadOptions, manifest: Manifest) -> list[str]:
    for place, given in (
        ("scenario.yaml: streams", manifest.streams),
        ("--stream", options.stream),
        ("--exclude-stream", options.exclude_stream),
    ):
        if unknown := [name for name in given if name not in names]:
            raise BadInput(
                f"{place}: there is no stream {unknown[0]!r}. "
                f"The streams are: {listing(sorted(names))}."
            )
    chosen = sorted(set(options.stream or names) - set(options.exclude_stream))
    if not chosen:
        raise BadInput("--exclude-stream: no stream is left to play.")
    return chosen


def _refuse_idle_options(loaded: Loaded, options: LoadOptions) -> None:
    """An option that took no effect is most likely misspelt."""
    footers = [recording.tape.footer for recording in loaded.tapes]
    if not any(footer.runs for footer in footers):
        if loaded.skipped:
            first = next(it for it in loaded.tapes if it.tape.footer.rejected)
            reject = first.tape.rejects()[0]
            raise BadInput(
                f"Every record is bad ({counted(loaded.skipped, 'record')}). The first is "
                f"{first.place(reject.place)}: {reject.reason}"
            )
        return
    if options.key and not any(footer.keyed for footer in footers):
        raise BadInput(f"--key: no record has a field {options.key!r}. Check its spelling.")
    if all(recording.messages for recording in loaded.tapes):
        for name in ("time_field", "time_format", "time_origin"):
            if getattr(options, name):
                raise BadInput(
                    f"{flag(name)}: message folders are timed by their file names. To read the "
                    "files as a stream instead, list them under `files` in scenario.yaml."
                )
