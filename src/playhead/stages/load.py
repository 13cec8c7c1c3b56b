"""Load: a scenario's files become tapes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, Words
from playhead.core.options import LoadOptions, ReplayOptions
from playhead.core.options.shaping import parse_pair
from playhead.core.stream import Stream
from playhead.core.text import counted, listing
from playhead.read.decisions import Decisions
from playhead.read.enclosing import manifest_for
from playhead.read.idle_options import refuse_idle_manifest, refuse_idle_options
from playhead.read.layout import OUTSIDE, Layout, ignore_hint, lay_out
from playhead.read.loading import Loading, StreamTapes
from playhead.read.manifest import Manifest
from playhead.read.outputs import refuse_outputs_in_scenario
from playhead.read.rejects import write_rejects
from playhead.read.scenarios import Scenario, find_scenario
from playhead.read.tape_builder import SourceTape, TapeBuilder
from playhead.tape.cache import Cache, explained
from playhead.tape.source import FileChanged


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
        self.skipped = sum(source.tape.footer.rejected for source in tapes)
        self.rejects_file = ""
        self.decisions: dict[str, Decisions] = {}  # by stream
        self.unfinished: list[str] = []  # files whose last line is left for the next run
        self.passed_over: dict[str, str] = {}  # files that are not played, each with the reason
        self.unread = 0  # files that lie outside the window, and so were not checked
        self.notes: list[tuple[Words, ...]] = []  # what the user should be told

    @cached_property
    def tapes_by_stream(self) -> Mapping[str, list[SourceTape]]:
        tapes = defaultdict(list)
        for tape in self.tapes:
            tapes[tape.settings.stream.name].append(tape)
        return tapes


def load(
    options: LoadOptions,
    sign_in: SignIn | None = None,
    on_events: Callable[[int], None] = lambda count: None,
    *,
    decisions: Mapping[str, Decisions] | None = None,
    growing: bool = False,
    window_only: bool = False,
) -> Loaded:
    """Read and check every record of the chosen streams, or find their tapes in the cache.

    `on_events` is told how many more events have been read.
    `decisions` are those of an earlier reading, which must still hold. With `growing`, an
    unfinished last line is left for the next run. With `window_only`, files that cannot hold the
    options' window are not read, so what is loaded is good for that window alone.
    """
    if not Path(options.rejects).exists():
        refuse_outputs_in_scenario(options, {"rejects": options.rejects})

    def attempt() -> Loaded:
        layout = lay_out(scenario, manifest_for(scenario), options)
        builder.unfinished.clear()
        loading = Loading(layout, builder, decisions)
        streams = loading.read(_options_of(layout) if window_only else None)
        try:
            refuse_idle_options(streams, layout)
        except BadInput:
            if not loading.unread:
                raise
            # Only files outside the window may have the field.
            refuse_idle_options(streams := loading.read(), layout)
        loaded = _loaded(layout, streams)
        loaded.unfinished, loaded.unread = sorted(set(builder.unfinished)), loading.unread
        return loaded

    builder = TapeBuilder(Cache(), on_events, growing)
    try:
        scenario = find_scenario(options.scenario, options.scenarios_dir, sign_in)
        loaded = _steadily(attempt)
    except OSError as error:
        raise explained(error, options.scenario) from None
    except UnicodeEncodeError as error:
        raise BadInput("this name is not UTF-8. Rename it.", place=ascii(error.object)) from None
    finally:
        builder.close()
    if loaded.skipped:
        rejects = Path(options.rejects or f"{scenario.id}.rejects.ndjson").absolute()
        write_rejects(loaded.tapes, rejects)
        loaded.rejects_file = str(rejects)
        _refuse_only_bad_records(loaded)
    return loaded


def load_found(
    scenario: Scenario, manifest: Manifest, options: LoadOptions, without: Collection[str] = ()
) -> Loaded:
    """One attempt at `load`, for a caller who reports bad records itself: no file is written.

    The files named in `without` are left out, even where scenario.yaml names them.
    """
    builder = TapeBuilder(Cache())
    try:
        layout = lay_out(scenario, manifest, options)
        layout.leave_out(without)
        streams = Loading(layout, builder).read()
        refuse_idle_manifest(streams, layout)
        return _loaded(layout, streams)
    finally:
        builder.close()


def _steadily(attempt: Callable[[], Loaded]) -> Loaded:
    for _ in range(2):
        with suppress(FileChanged):
            return attempt()
    return attempt()


def _options_of(layout: Layout) -> ReplayOptions:
    return ReplayOptions.of(layout.manifest.replay_shape(), layout.options)


def _new_names(layout: Layout, played: Collection[str]) -> list[str]:
    """Those of the options add to scenario.yaml's, which may be for streams that are left out."""
    stated = dict(map(parse_pair, layout.manifest.rename_stream))
    names = {old: new for old, new in stated.items() if old in played or layout.has_all_streams}
    given = ReplayOptions.of(layout.options).rename_stream
    overridden = {parse_pair(text)[0] for text in given}
    return [*(f"{old}={new}" for old, new in names.items() if old not in overridden), *given]


def _loaded(layout: Layout, streams: Sequence[StreamTapes]) -> Loaded:
    new_names = _new_names(layout, {it.stream.name for it in streams})
    loaded = Loaded(
        layout.scenario.id,
        [it.stream for it in streams],
        [tape for it in streams for tape in it.tapes],
        ReplayOptions.of(_options_of(layout), rename_stream=new_names),
        layout.manifest.title,
    )
    loaded.decisions = {it.stream.name: it.decisions for it in streams}
    loaded.passed_over = dict(sorted(layout.passed_over.items()))
    if outside := [name for name, why in loaded.passed_over.items() if why == OUTSIDE]:
        told = f"Not played, since {OUTSIDE}: {listing(outside, 3)}. If that is meant, put "
        folders = sorted(
            {"/".join(name.split("/")[: 1 + name.startswith("data/")]) for name in outside}
        )
        loaded.notes.append((told, ignore_hint(*folders), "."))
    return loaded


def _refuse_only_bad_records(loaded: Loaded) -> None:
    if not any(it.tape.footer.runs for it in loaded.tapes):
        first = next(it for it in loaded.tapes if it.tape.footer.rejected)
        reject = first.tape.rejects()[0]
        raise BadInput(
            f"Every record is bad ({counted(loaded.skipped, 'record')}). The first is "
            f"{first.place(reject.place)}: ",
            *reject.words,
        )
