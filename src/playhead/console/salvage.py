"""Loads all of a scenario that can be read, and says what could not."""

import glob
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from playhead.console.scan import Scan
from playhead.core.errors import BadInput, PlayheadError
from playhead.core.options import LoadOptions, ReadingOptions
from playhead.core.text import counted
from playhead.read.layout import lay_out
from playhead.read.manifest import MANIFEST_NAMES, Manifest, read_manifest
from playhead.read.scenarios import Scenario
from playhead.stages.load import Loaded, load_found


def salvage(
    scenario: Scenario, scan: Scan, reading: ReadingOptions
) -> tuple[Loaded | None, list[str]]:
    """The tapes, unless nothing can be read, and one line for each file with a fault."""
    problems = [f"{name}: {why}." for name, why in scan.refused.items()]
    if not scan.refused.keys().isdisjoint({".", *MANIFEST_NAMES}):
        return None, problems
    options = LoadOptions(scenario=".", on_bad_record="skip", **reading.model_dump())
    scenario = replace(scenario, entries=tuple(scan.stamps))
    try:
        loaded = _load_readable(scenario, read_manifest(scenario), options, problems)
    except (PlayheadError, OSError) as error:
        return None, [*problems, _explain(error, scenario)]
    return loaded, problems + _bad_records(loaded)


def _load_readable(
    scenario: Scenario, manifest: Manifest, options: LoadOptions, problems: list[str]
) -> Loaded:
    while True:
        try:
            return load_found(scenario, manifest, options)
        except (PlayheadError, OSError) as error:
            problem, entries = _explain(error, scenario), scenario.entries or ()
            name = next((it.name for it in entries if problem.startswith(f"{it.name}:")), "")
            if not name or name in MANIFEST_NAMES:
                raise
        problems.append(problem)
        manifest = _without(name, scenario, manifest)
        scenario = replace(scenario, entries=tuple(it for it in entries if it.name != name))


def _explain(error: Exception, scenario: Scenario) -> str:
    """Like every error about one file, this begins with the file's name."""
    if isinstance(error, OSError) and error.filename:
        with suppress(ValueError):
            name = Path(error.filename).relative_to(str(scenario.folder)).as_posix()
            return f"{name}: cannot be read: {error.strerror}."
    return str(error).replace(f"{scenario.folder}:", f"{scenario.id}:")


def _without(file: str, scenario: Scenario, manifest: Manifest) -> Manifest:
    """A manifest that does not miss a file which is left out."""
    streams = dict(manifest.streams)
    with suppress(BadInput):  # a file that has no reader is in no stream
        for name, entries in lay_out(scenario, manifest).data.items():
            rest = [glob.escape(entry.name) for entry in entries if entry.name != file]
            if not rest:
                streams.pop(name, None)
            elif name in streams and streams[name].files and len(rest) < len(entries):
                streams[name] = streams[name].model_copy(update={"files": rest})
    return manifest.model_copy(update={"streams": streams})


def _bad_records(loaded: Loaded) -> list[str]:
    problems = []
    for recording in loaded.tapes:
        rejects = recording.tape.rejects()
        # Each message is a file of its own. Of a data file, the first fault stands for all.
        for reject in rejects if recording.messages else rejects[:1]:
            problem = f"{recording.place(reject.place)}: {reject.reason.rstrip('.')}."
            if not recording.messages and len(rejects) > 1:
                problem += f" The file has {counted(len(rejects), 'bad record')}."
            problems.append(problem)
    return problems
