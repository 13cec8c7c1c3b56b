"""An option that took no effect is most likely misspelt."""

from collections.abc import Sequence

from playhead.core.errors import BadInput, Setting
from playhead.core.options import ReplayOptions
from playhead.core.options.shaping import parse_pair
from playhead.edit.fields import column_named
from playhead.read.layout import Layout
from playhead.read.loading import StreamTapes
from playhead.read.manifest import Manifest
from playhead.read.masking import is_masked_value_in
from playhead.read.scenarios import suggestion
from playhead.read.shaping import refuse_idle_fields
from playhead.read.tape_builder import SourceTape


def refuse_idle_manifest(streams: Sequence[StreamTapes], layout: Layout) -> None:
    """`streams` must have been read from all their files."""
    options, manifest = ReplayOptions.of(layout.options), layout.manifest
    if layout.has_all_streams:
        _refuse_idle_types(streams, manifest)
    tapes = [tape for it in streams for tape in it.tapes]
    refuse_idle_fields(tapes, only=None if layout.has_all_streams else options)
    for it in streams:
        entry = manifest.streams.get(it.stream.name)
        if entry and entry.key and not options.key and _is_unkeyed(it.tapes):
            raise BadInput(
                f"streams.{it.stream.name}.key: no record has a field {entry.key!r}.",
                place="scenario.yaml",
            )
    _refuse_telling_names(streams, layout, options)


def _refuse_telling_names(
    streams: Sequence[StreamTapes], layout: Layout, options: ReplayOptions
) -> None:
    """A mask hides nothing if its value is in a name that goes out with every event."""
    renamed = dict(map(parse_pair, [*layout.manifest.rename_stream, *options.rename_stream]))
    for it in streams:
        name, settings = it.stream.name, layout.settings(it.stream.name)
        counts = {count for tape in it.tapes if settings.mask for count in tape.tape.footer.counts}
        if is_masked_value_in(layout.scenario.id, counts, settings):
            raise BadInput(
                "the scenario's name holds a masked value, and is sent with every event. Give "
                "its file or folder another name.",
                place=layout.scenario.id,
            )
        if is_masked_value_in(renamed.get(name, name), counts, settings):
            raise BadInput(
                "its stream's name holds a masked value, and is sent with every event. Move all "
                "such files into one folder, which makes them one stream, or use ",
                Setting("rename_stream", f"{name}=masked"),
                ".",
                place=it.tapes[0].file,
            )


def refuse_idle_options(streams: Sequence[StreamTapes], layout: Layout) -> None:
    """Also those that the console states for all its scenarios, and so does not check."""
    refuse_idle_manifest(streams, layout)
    options, tapes = layout.options, [tape for it in streams for tape in it.tapes]
    if options.key and _is_unkeyed(tapes):
        raise BadInput(f"no record has a field {options.key!r}. Check its spelling.", option="key")
    for name in ("time_field", "time_format", "time_origin"):
        if getattr(options, name) and tapes and all(it.messages for it in tapes):
            raise BadInput(
                "message folders are timed by their file names. To read the files as a stream "
                "instead, use ",
                Setting("read_as", "records"),
                ".",
                option=name,
            )


def _is_unkeyed(tapes: Sequence[SourceTape]) -> bool:
    footers = [it.tape.footer for it in tapes if it.tape.footer.runs]
    return bool(footers) and not any(footer.keyed for footer in footers)


def _refuse_idle_types(streams: Sequence[StreamTapes], manifest: Manifest) -> None:
    columns = {it.stream.name: set(it.decisions.columns) for it in streams}
    stated = [("types", manifest.types, {name for it in columns.values() for name in it})]
    stated += [(f"streams.{k}.types", v.types, columns[k]) for k, v in manifest.streams.items()]
    for key, types, known in stated:
        for name in (it for it in types if column_named(known, it) is None):
            raise BadInput(
                f"{key}: there is no CSV column {name!r}",
                *suggestion(name, known, "", "The columns are"),
                place="scenario.yaml",
            )
