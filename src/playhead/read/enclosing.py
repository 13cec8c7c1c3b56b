"""A file or folder that is played by its path may be a part of a scenario, or of a table."""

import glob
from contextlib import suppress
from typing import Any, ClassVar

from playhead.core.errors import BadInput, Setting
from playhead.core.options import LoadOptions
from playhead.core.options.shaping import parse_pair
from playhead.read.layout import STREAMS_FOLDER, Layout, matcher
from playhead.read.manifest import MANIFEST_NAMES, Manifest, read_manifest
from playhead.read.names import no_data
from playhead.read.scenarios import Scenario
from playhead.read.storage import Denied, Folder

# As far as from <id>/data/realtime/<stream>/<file> to <id>.
_LEVELS = 3


class _Inherited(Manifest):
    is_own: ClassVar[bool] = False


def manifest_for(scenario: Scenario) -> Manifest:
    """Its own scenario.yaml, or else what the one above it says of these files."""
    own = read_manifest(scenario)
    if own.model_fields_set or not scenario.is_path:
        return own
    folder, prefix = scenario.folder, ""
    _refuse_part_of_table(scenario)
    for _ in range(_LEVELS + 1):
        if (prefix or scenario.only_file) and _has_manifest(folder):
            whole = Scenario(folder.name, folder)
            return _narrowed(read_manifest(whole), whole, prefix, scenario)
        if folder.parent() == folder or not folder.name:
            break
        folder, prefix = folder.parent(), f"{folder.name}/{prefix}"
    return own


def _has_manifest(folder: Folder) -> bool:
    with suppress(Denied):  # an identity may be let into one folder only
        return any(folder.child(name).is_file() for name in MANIFEST_NAMES)
    return False


def _refuse_part_of_table(scenario: Scenario) -> None:
    table = scenario.folder
    while "=" in table.name and table.parent() != table and not scenario.only_file:
        table = table.parent()
        if any(table.child(log).is_dir() for log in ("_delta_log", "_spark_metadata")):
            raise BadInput(
                "is a partition of a table, and only the table's log tells which of its files "
                "count. Play the table, ",
                Setting("scenario", str(table)),
                ", and choose the rows with ",
                Setting("where"),
                ".",
                place=str(scenario.folder),
            )


def _narrowed(manifest: Manifest, whole: Scenario, prefix: str, part: Scenario) -> Manifest:
    """The manifest of the whole, with each stream under the name that it has in the part."""
    options = LoadOptions(scenario=whole.id)
    outer, inner = Layout(whole, manifest, options), Layout(part, Manifest(), options)
    outer.root = STREAMS_FOLDER if prefix.startswith(STREAMS_FOLDER) else ""
    listed = {name: matcher(it.files) for name, it in manifest.streams.items()}
    renamed = dict(map(parse_pair, manifest.rename_stream))
    named = {*listed, *renamed}
    is_ignored = matcher(manifest.ignore)
    files = [part.only_file] if part.only_file else [it.name for it in part.folder.files()]
    ignored = [it for it in files if is_ignored(prefix + it) and not part.only_file]
    stream_of: dict[str, str] = {}
    for file in sorted(set(files) - set(ignored)):
        streams = [name for name, fits in listed.items() if fits(prefix + file)]
        streams = streams or [it for it in outer.stream_names(prefix + file) if it in named][-1:]
        # A file at the top is a stream, or a message of the topic that is named after the part.
        here = [part.id] if part.only_file else [inner.stream_names(file)[0], part.id]
        for stream in () if no_data(file) else streams:
            if stream_of.setdefault(here[0], stream) != stream:
                raise BadInput(
                    f"{whole.id}/scenario.yaml has other settings for it as {stream} than as "
                    f"{stream_of[here[0]]}. Play that scenario, ",
                    Setting("scenario", str(whole.folder)),
                    ", with ",
                    Setting("stream", stream),
                    ".",
                    place=file,
                )
            stream_of.setdefault(here[-1], stream)
    entries = {name: it.model_copy(update={"files": []}) for name, it in manifest.streams.items()}
    renamed |= {name: renamed[it] for name, it in stream_of.items() if it in renamed}
    changes: dict[str, Any] = {
        "title": "",
        "ignore": list(map(glob.escape, ignored)),
        "streams": entries | {name: entries[it] for name, it in stream_of.items() if it in entries},
        "rename_stream": [f"{old}={new}" for old, new in renamed.items()],
    }
    return _Inherited.model_construct(manifest.model_fields_set, **dict(manifest) | changes)
