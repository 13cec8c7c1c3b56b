"""Which of a scenario's files make which stream, as far as their names tell."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from fnmatch import translate

from playhead.core.errors import BadInput, Setting
from playhead.core.options import LoadOptions, StreamSettings
from playhead.core.text import listing
from playhead.read.formats import EXTENSIONS
from playhead.read.formats.messages import MESSAGE_EXTENSIONS
from playhead.read.manifest import MANIFEST_NAMES, Manifest
from playhead.read.names import HUB_FILE, FileName, no_data
from playhead.read.scenarios import Scenario
from playhead.read.storage import Entry
from playhead.read.table_logs import Table, tables_among

STREAMS_FOLDER = "data/realtime/"
OUTSIDE = f"outside {STREAMS_FOLDER.rstrip('/')}"
_NUMBERED = re.compile(r"(.+)\.\d{1,3}")


class Layout:
    """Every file is in `data`, in `messages`, in a table's log, or `passed_over` with the reason.

    `data` has each stream's files. `messages` has, for each folder, those that are messages
    unless their content says otherwise; "" is the scenario's own folder.
    """

    def __init__(self, scenario: Scenario, manifest: Manifest, options: LoadOptions) -> None:
        self.scenario, self.manifest, self.options = scenario, manifest, options
        self.data: dict[str, list[Entry]] = defaultdict(list)
        self.messages: dict[str, list[Entry]] = defaultdict(list)
        self.passed_over: dict[str, str] = {}
        self.tables: dict[str, Table] = {}  # by the name of each file that lies in one
        self.release_names: dict[str, str] = {}  # by file, where its stream has another name now
        self.root = ""
        self.is_complete = manifest.is_own  # else scenario.yaml may name streams that are not here
        self._is_ignored = matcher(manifest.ignore)
        # A stream that is asked for by the name of one dated file keeps that name.
        self._asked_for = {*manifest.streams, *options.stream, *options.exclude_stream}
        self._settings: dict[str, StreamSettings] = {}

    @property
    def has_all_streams(self) -> bool:
        """If not, what scenario.yaml says may be meant for a stream that is left out."""
        return self.is_complete and not (self.options.stream or self.options.exclude_stream)

    def settings(self, stream: str) -> StreamSettings:
        key = stream if stream in self.manifest.streams else ""
        if key not in self._settings:
            self._settings[key] = settings = self.manifest.settings(key, self.options)
            if f".{settings.format}" not in (".", ".xml", *EXTENSIONS):
                known = listing(sorted({*EXTENSIONS.values(), "xml"}))
                raise BadInput(f"{settings.format!r} is none of {known}.", option="format")
        return self._settings[key]

    def reason_to_pass_over(self, name: str) -> tuple[str, str] | None:
        return (name, "ignored") if self._is_ignored(name) else no_data(name)

    def add(self, entries: Sequence[Entry]) -> None:
        self.tables, entries = tables_among(entries)
        kept = []
        for entry in entries:
            if entry.name.lower() in MANIFEST_NAMES:
                _check_manifest_name(entry.name, entries)
            elif passed := self.reason_to_pass_over(entry.name):
                self.passed_over[passed[0]] = passed[1]
            elif self._is_marker(entry):
                self.passed_over[entry.name] = "empty"
            else:
                kept.append(entry)
        kept = self._without_listed(kept, entries)
        if any(entry.name.startswith(STREAMS_FOLDER) for entry in kept):
            self.root = STREAMS_FOLDER
        for entry in kept:
            if not entry.name.startswith(self.root):
                self.passed_over[entry.name] = OUTSIDE
            elif (folder := self._message_folder(entry)) is not None:
                self.messages[folder].append(entry)
            else:
                self.add_data(entry)

    @staticmethod
    def _is_marker(entry: Entry) -> bool:
        is_empty = entry.is_file and not entry.size
        return is_empty and FileName.of(entry.name).extension not in (*EXTENSIONS, ".xml")

    def _without_listed(self, kept: list[Entry], every: Sequence[Entry]) -> list[Entry]:
        """Give each stream the files that it lists, and return the rest."""
        claimed: set[Entry] = set()
        for name, stream in self.manifest.streams.items():
            listed: set[Entry] = set()
            for pattern in stream.files:
                fits = matcher([pattern])
                found = [it for it in kept if fits(it.name)]
                if not (found := found or [it for it in every if it.name == pattern]):
                    raise BadInput(
                        f"streams.{name}.files: no data file fits {pattern!r}.",
                        place="scenario.yaml",
                    )
                listed.update(found)
            if listed:
                self.data[name] = list(listed)
            claimed |= listed
        for entry in claimed:
            self.passed_over.pop(entry.name, None)
        return [entry for entry in kept if entry not in claimed]

    def _message_folder(self, entry: Entry) -> str | None:
        name = FileName.of(entry.name.removeprefix(self.root))
        folder = name.folders.partition("/")[0]
        settings = self.settings(folder or self.scenario.id)
        if settings.read_as == "messages":
            return folder
        own = self.manifest.streams.get(folder)
        if (
            (own and record_field(own))
            or settings.read_as == "records"
            or entry.name in self.tables
        ):
            return None
        if self.root or name.is_part or name.is_packed or name.rotation:
            return None
        if name.folders.count("/") > 1 or not (folder or self.settings(name.stem) is settings):
            return None
        is_stated = name.extension not in EXTENSIONS and settings.format == "xml"
        return folder if name.extension in MESSAGE_EXTENSIONS or is_stated else None

    def add_data(self, entry: Entry) -> None:
        stream, before = self.stream_names(entry.name)
        if before in self._asked_for:
            stream = before
        elif before not in ("", stream):
            self.release_names[entry.name] = before
        self.data[stream].append(entry)

    def stream_names(self, file: str) -> tuple[str, str]:
        """The stream that a file's place gives it, and the one that release 0.1 gave it."""
        relative, scenario = file.removeprefix(self.root), self.scenario.id
        name = FileName.of(relative)
        if (table := self.tables.get(file)) and table.kind == "Delta":
            stream = table.name(self.root) or scenario
        elif hub_file := HUB_FILE.fullmatch(relative):
            stream = hub_file["hub"] or scenario
        else:
            stream = name.stream(scenario)
        return stream, name.release_stream(scenario)

    def likely_streams(self) -> list[str]:
        """Without a look into any file."""
        at_top = (self.stream_names(entry.name)[0] for entry in self.messages.get("", ()))
        return sorted({*self.data, *self.messages, *at_top} - {""})

    def leave_out(self, files: Collection[str]) -> None:
        self.is_complete &= not files
        for groups in (self.data, self.messages) if files else ():
            for name, entries in list(groups.items()):
                groups[name] = [entry for entry in entries if entry.name not in files]
                if not groups[name]:
                    del groups[name]

    def join_numbered(self) -> None:
        """`eve.1.json` is an older part of `eve.json`, where that is there."""
        for stream in [it for it in self.data if it not in self._asked_for]:
            if (numbered := _NUMBERED.fullmatch(stream)) and numbered[1] in self.data:
                for entry in self.data.pop(stream):
                    self.release_names.setdefault(entry.name, stream)
                    self.data[numbered[1]].append(entry)


def lay_out(scenario: Scenario, manifest: Manifest, options: LoadOptions | None = None) -> Layout:
    layout = Layout(scenario, manifest, options or LoadOptions(scenario=scenario.id))
    if scenario.only_file:
        is_message = layout.settings(scenario.id).read_as == "messages"
        files = layout.messages[""] if is_message else layout.data[scenario.id]
        files.append(scenario.folder.entry(scenario.only_file))
        return layout
    entries = scenario.folder.files() if scenario.entries is None else scenario.entries
    layout.add(sorted(entries, key=lambda entry: entry.name))
    if not layout.data and not layout.messages:
        raise BadInput(
            f"holds no data files. Playhead reads {listing(EXTENSIONS)}, also with .gz or .zst.",
            place=scenario.id,
        )
    return layout


def record_field(settings: StreamSettings) -> str:
    """A field that is stated, and that only files of records are asked for."""
    return settings.records or settings.payload or settings.time_field


def matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """Tells whether a file fits a pattern, or lies in a folder that does. `*` crosses folders."""
    plain = [it.replace("\\", "/").removeprefix("./").strip("/") for it in patterns]
    spellings = [each for it in plain for each in (it, it.replace("**/", ""), f"{it}/*")]
    return re.compile("|".join(map(translate, spellings)) or "(?!)").match


def _check_manifest_name(name: str, entries: Sequence[Entry]) -> None:
    if name not in MANIFEST_NAMES:
        raise BadInput("is read only when it is named in lower case. Rename it.", place=name)
    if name != MANIFEST_NAMES[0] and any(it.name == MANIFEST_NAMES[0] for it in entries):
        raise BadInput(f"is not read beside {MANIFEST_NAMES[0]}. Keep one of them.", place=name)


def ignore_hint(*files: str) -> Setting:
    patterns = (glob.escape(file).replace("'", "''") for file in files)
    return Setting("ignore", "['" + "', '".join(patterns) + "']", in_manifest=True)
