"""Load: a scenario's files become tapes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.options import LoadOptions, ReplayOptions
from playhead.core.stream import Stream
from playhead.core.text import counted, listing
from playhead.read.decisions import Decisions
from playhead.read.enclosing import manifest_for
from playhead.read.files import FileChanged
from playhead.read.formats.tables import column_named
from playhead.read.layout import OUTSIDE, Layout, ignore_hint, lay_out
from playhead.read.loading import Loading
from playhead.read.manifest import Manifest
from playhead.read.outputs import refuse_outputs_in_scenario
from playhead.read.rejects import write_rejects
from playhead.read.scenarios import Scenario, find_scenario, suggestion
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
        self.skipped = sum(source.tape.footer.rejected for source in tapes)
        self.rejects_file = ""
        self.decisions: dict[str, Decisions] = {}  # by stream
        self.unfinished: list[str] = []  # files whose last line is left for the next run
        self.passed_over: dict[str, str] = {}  # files that are not played, each with the reason
        self.unread = 0  # files that lie outside the window, and so were not checked
        # The stream that release 0.1 gave a file, where it has another name now.
        self.release_names: dict[str, str] = {}
        self.notes: list[tuple[Words, ...]] = []  # what the user should be told


def load(
    options: LoadOptions,
    sign_in: SignIn | None = None,
    on_events: Callable[[int], None] = lambda count: None,
    files: Collection[str] | None = None,
    *,
    decisions: Mapping[str, Decisions] | None = None,
    growing: bool = False,
    window_only: bool = False,
) -> Loaded:
    """Read and check every record of the chosen streams, or find their tapes in the cache.

    `on_events` is told how many more events have been read. With `files`, no other data file is.
    `decisions` are those of an earlier reading, which must still hold. With `growing`, an
    unfinished last line is left for the next run. With `window_only`, files that cannot hold the
    options' window are not read, so what is loaded is good for that window alone.
    """
    if not Path(options.rejects).exists():
        refuse_outputs_in_scenario(options, {"rejects": options.rejects})

    def attempt() -> Loaded:
        layout = lay_out(scenario, manifest_for(scenario), options)
        builder.unfinished.clear()
        return _load(layout, builder, Loading(layout, builder, files, decisions), window_only)

    builder = TapeBuilder(Cache(), on_events, growing)
    try:
        scenario = find_scenario(options.scenario, options.scenarios_dir, sign_in)
        loaded = _steadily(attempt)
    except OSError as error:
        raise BadInput(
            f"{error.strerror or error}.", place=str(error.filename or options.scenario)
        ) from None
    except UnicodeEncodeError as error:
        raise BadInput("this name is not UTF-8. Rename it.", place=ascii(error.object)) from None
    finally:
        builder.close()
    if loaded.skipped:
        rejects = Path(options.rejects or f"{scenario.id}.rejects.ndjson").absolute()
        write_rejects(loaded.tapes, rejects)
        loaded.rejects_file = str(rejects)
    _refuse_idle_options(loaded, options)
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
        return _load(layout, builder, Loading(layout, builder), window_only=False)
    finally:
        builder.close()


def _steadily(attempt: Callable[[], Loaded]) -> Loaded:
    for _ in range(2):
        with suppress(FileChanged):
            return attempt()
    return attempt()


def _load(layout: Layout, builder: TapeBuilder, loading: Loading, window_only: bool) -> Loaded:
    manifest = layout.manifest
    options = ReplayOptions.of(manifest.replay_shape(), layout.options)
    found = loading.read(options if window_only else None)
    tapes = [tape for it in found for tape in it.tapes]
    loaded = Loaded(layout.scenario.id, [it.stream for it in found], tapes, options, manifest.title)
    loaded.decisions = {it.stream.name: it.decisions for it in found}
    loaded.unfinished = sorted(set(builder.unfinished))
    loaded.passed_over = dict(sorted(layout.passed_over.items()))
    loaded.unread, loaded.release_names = loading.unread, layout.release_names
    if outside := [name for name, why in loaded.passed_over.items() if why == OUTSIDE]:
        loaded.notes.append(
            (
                f"Not played, since {OUTSIDE}: {listing(outside, 3)}. To say that this is meant, "
                "name such files as in ",
                ignore_hint(outside[0]),
                ".",
            )
        )
    if layout.is_complete and not (loading.is_partial or options.stream or options.exclude_stream):
        _refuse_idle_types(manifest, loaded.decisions)
    for it in found:
        entry = manifest.streams.get(it.stream.name)
        if entry and entry.key and not options.key and _is_unkeyed(it.tapes):
            raise BadInput(
                f"streams.{it.stream.name}.key: no record has a field {entry.key!r}.",
                place="scenario.yaml",
            )
    return loaded


def _refuse_idle_types(manifest: Manifest, decisions: Mapping[str, Decisions]) -> None:
    every = [column for it in decisions.values() for column in it.columns]
    for key, types, columns in (
        ("types", manifest.types, every),
        *(
            (f"streams.{name}.types", entry.types, list(decisions[name].columns))
            for name, entry in manifest.streams.items()
        ),
    ):
        for name in (it for it in types if column_named(columns, it) is None):
            raise BadInput(
                f"{key}: there is no CSV column {name!r}",
                *suggestion(name, set(columns), "", "The columns are"),
                place="scenario.yaml",
            )


def _is_unkeyed(tapes: Sequence[SourceTape]) -> bool:
    footers = [it.tape.footer for it in tapes if it.tape.footer.runs]
    return bool(footers) and not any(footer.keyed for footer in footers)


def _refuse_idle_options(loaded: Loaded, options: LoadOptions) -> None:
    """An option that took no effect is most likely misspelt."""
    if not any(it.tape.footer.runs for it in loaded.tapes):
        if loaded.skipped:
            first = next(it for it in loaded.tapes if it.tape.footer.rejected)
            reject = first.tape.rejects()[0]
            raise BadInput(
                f"Every record is bad ({counted(loaded.skipped, 'record')}). The first is "
                f"{first.place(reject.place)}: ",
                *reject.words,
            )
        return
    if options.key and _is_unkeyed(loaded.tapes):
        raise BadInput(f"no record has a field {options.key!r}. Check its spelling.", option="key")
    if all(it.messages for it in loaded.tapes):
        for name in ("time_field", "time_format", "time_origin"):
            if getattr(options, name):
                raise BadInput(
                    "message folders are timed by their file names. To read the files as a "
                    "stream instead, use ",
                    Setting("read_as", "records"),
                    ".",
                    option=name,
                )
