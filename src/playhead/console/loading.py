"""Loads all of a scenario that can be read, and says what could not."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from playhead.console.errors import for_files
from playhead.console.scan import Scan
from playhead.core.errors import PlayheadError, Setting, Words, worded
from playhead.core.options import ReplayOptions
from playhead.core.text import counted, printable, shortened
from playhead.read.enclosing import manifest_for
from playhead.read.manifest import MANIFEST_NAMES
from playhead.read.scenarios import Scenario
from playhead.stages.load import Loaded, load_found

_SHOWN_RECORDS, _SHOWN_CHARACTERS = 3, 400


@dataclass(frozen=True)
class Problem:
    words: Sequence[Words]
    file: str = ""
    stream: str = ""
    is_whole_file: bool = True  # none of it is played
    records: list[str] = field(default_factory=list)  # the first that were left out

    @property
    def settings(self) -> list[Setting]:
        return [word for word in self.words if isinstance(word, Setting)]

    def __str__(self) -> str:
        return printable(worded(self.words, for_files))


def load_readable(
    scenario: Scenario, scan: Scan, options: ReplayOptions
) -> tuple[Loaded | None, list[Problem]]:
    """The tapes, unless nothing can be read, and a problem for each file with a fault."""
    problems = [Problem([f"{name}: {why}."], name) for name, why in scan.refused.items()]
    if not scan.refused.keys().isdisjoint({".", scenario.only_file, *MANIFEST_NAMES}):
        return None, problems
    scenario = msgspec.structs.replace(scenario, entries=tuple(scan.stamps))
    files = {entry.name for entry in scan.stamps}.difference(MANIFEST_NAMES)
    options, left_out = ReplayOptions.of(options, on_bad_record="skip"), set[str]()
    while True:
        try:
            loaded = load_found(scenario, manifest_for(scenario), options, without=left_out)
            return loaded, problems + _bad_records(loaded)
        except PlayheadError as error:
            problems.append(Problem(error.message, error.place))
        except OSError as error:
            file = Path(os.path.relpath(error.filename or ".", str(scenario.folder))).as_posix()
            file = file if file in files else scenario.id
            problems.append(Problem([f"{file}: cannot be read: {error.strerror}."], file))
        left_out.add(file := problems[-1].file)
        if file not in files or not (files := files - left_out):
            return None, problems


def _bad_records(loaded: Loaded) -> list[Problem]:
    problems = []
    for source in loaded.tapes:
        rejects, stream = source.tape.rejects(), source.settings.stream.name
        if source.messages:  # each is a file of its own
            places = [(source.place(reject.place), reject) for reject in rejects]
            problems += [Problem([f"{file}: ", *it.words], file, stream) for file, it in places]
        elif rejects:
            words = [f"{source.place(rejects[0].place)}: ", *rejects[0].words]
            if len(rejects) > 1:
                words.append(f"\nThe file has {counted(len(rejects), 'bad record')}.")
            first = filter(None, (reject.record for reject in rejects[:_SHOWN_RECORDS]))
            records = [printable(shortened(record, _SHOWN_CHARACTERS)) for record in first]
            problems.append(Problem(words, source.file, stream, not source.runs(), records))
    return problems
