"""Merge: tapes become one timeline, which fixes the total order."""

from playhead.core.batch import Catalogue
from playhead.order import Timeline
from playhead.read.shaping import removed
from playhead.stages.load import Loaded


def merge(loaded: Loaded) -> Timeline:
    """Order events by time, then stream name, then file name, then position in the file."""
    catalogue = Catalogue(
        loaded.scenario,
        loaded.streams,
        loaded.skipped,
        loaded.rejects_file,
        loaded.options,
        removed=removed(loaded.tapes),
    )
    chosen = set(catalogue.names)
    runs = [run for source in loaded.tapes for run in source.runs() if run.stream in chosen]
    origin = None
    if any(run.from_start_of_play for run in runs):
        # Messages count from the start of play, so recorded times must do so too.
        origin = 0
        earliest = min((run.first for run in runs if not run.from_start_of_play), default=0)
        runs = [run if run.from_start_of_play else run.shifted(-earliest) for run in runs]
    return Timeline(
        catalogue, sorted(runs, key=lambda run: (run.stream, run.file, run.start)), origin
    )
