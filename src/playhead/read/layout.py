"""Which of a scenario's files make which stream."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from playhead.core.errors import BadInput
from playhead.core.text import listing
from playhead.read.files import split_name
from playhead.read.formats import FORMATS
from playhead.read.formats.messages import MESSAGE_EXTENSIONS
from playhead.read.manifest import MANIFEST_NAMES, Manifest
from playhead.read.scenarios import Scenario
from playhead.read.storage import Entry

_STREAMS_FOLDER = "data/realtime/"
_SPARK_PART = re.compile(r"part[-._]\d.*|data_\d+")
_STRAY = re.compile(
    r"(.*/)?(_metadata|_common_metadata|_(committed|started)_.*|.*\.rejects\.ndjson|"
    r"(.*\.)?checkpoint\.json)",
)
# Surely data, in a form that has no reader. Passing over these would lose events in silence.
_UNREADABLE = (
    *(".xlsx", ".xls", ".ods", ".avro", ".orc", ".feather", ".arrow", ".xml"),
    *(".zip", ".bz2", ".xz", ".lz4", ".7z", ".tar", ".tgz"),
)


@dataclass
class Layout:
    """Per stream, its files in name order."""

    data: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    messages: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))


def lay_out(scenario: Scenario, manifest: Manifest) -> Layout:
    layout = Layout()
    if scenario.only_file:
        layout.data[scenario.id].append(_readable(scenario.folder.entry(scenario.only_file)))
        return layout
    files = scenario.folder.files() if scenario.entries is None else scenario.entries
    entries = sorted(files, key=lambda entry: entry.name)
    entries = [entry for entry in entries if not _STRAY.fullmatch(entry.name)]
    for name in (entry.name for entry in entries):
        if name.lower() in MANIFEST_NAMES and name not in MANIFEST_NAMES:
            raise BadInput(f"{name}: is read only when it is named in lower case. Rename it.")
    if any(stream.files for stream in manifest.streams.values()):
        entries = _claim_listed_files(layout, entries, manifest)
    root = _STREAMS_FOLDER if any(e.name.startswith(_STREAMS_FOLDER) for e in entries) else ""
    for entry in entries:
        if entry.name.startswith(root):
            _place(layout, entry, root, scenario.id)
    if not layout.data and not layout.messages:
        raise BadInput(
            f"{scenario.folder}: holds no data files. Playhead reads {listing(FORMATS)}, "
            "also with .gz or .zst."
        )
    return layout


def _claim_listed_files(layout: Layout, entries: list[Entry], manifest: Manifest) -> list[Entry]:
    """Give each stream the files that it lists, and return the rest."""
    for name, stream in manifest.streams.items():
        for pattern in stream.files:
            pattern = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
            spellings = {pattern, pattern.replace("**/", ""), f"{pattern}/*"}
            found = [e for e in entries if any(fnmatchcase(e.name, each) for each in spellings)]
            found = [e for e in found if e.name == pattern or _is_data(e)]
            if not found:
                raise BadInput(
                    f"scenario.yaml: streams.{name}.files: no data file fits {pattern!r}."
                )
            known = {*layout.data[name], *map(_readable, found)}
            layout.data[name] = sorted(known, key=lambda entry: entry.name)
    claimed = {entry for files in layout.data.values() for entry in files}
    return [entry for entry in entries if entry not in claimed]


def _place(layout: Layout, entry: Entry, root: str, scenario_id: str) -> None:
    stem, extension, compression = split_name(entry.name)
    folders = [part for part in entry.name[len(root) :].split("/")[:-1] if "=" not in part]
    is_part = "=" in entry.name.rpartition("/")[0] or _SPARK_PART.fullmatch(stem)
    if folders and extension in MESSAGE_EXTENSIONS and not (root or is_part or compression):
        layout.messages[folders[0]].append(entry)
    elif _is_data(entry):
        stream = folders[0] if folders else scenario_id if is_part else stem
        layout.data[stream].append(_readable(entry))


def _is_data(entry: Entry) -> bool:
    _, extension, compression = split_name(entry.name)
    return extension in FORMATS or extension in _UNREADABLE or bool(compression)


def _readable(entry: Entry) -> Entry:
    if split_name(entry.name)[1] not in FORMATS:
        raise BadInput(
            f"{entry.name}: there is no reader for this kind of file. Save it as one of "
            f"{listing(FORMATS)} (also with .gz or .zst), or move it out of the scenario."
        )
    return entry
