"""The part of a replay's shape that decides which events are sent, and when."""

from dataclasses import replace
from functools import cached_property

from playhead.core.batch import Catalogue
from playhead.core.errors import BadInput, Setting
from playhead.core.options.shaping import ReplayShape, parse_late, parse_pair, parse_share
from playhead.core.text import listing
from playhead.core.times.time_format import EARLIEST
from playhead.edit.scan import Scan
from playhead.order import Timeline, Window
from playhead.read.shaping import no_such_field
from playhead.shape.copies import Copied
from playhead.shape.disturbed import Disturbance, Disturbed
from playhead.shape.groups import groups_of
from playhead.shape.primed import primed
from playhead.shape.view import marked


def shaped(window: Window, shape: ReplayShape) -> Timeline:
    """What is sent of a window. With no shape, that is the window's own timeline."""
    if window.whole.catalogue.options.vary and shape.copies == 1:
        raise BadInput("only copies vary. Add ", Setting("copies", "10"), ".", option="vary")
    names = _new_names(window.whole.catalogue, shape)
    timeline = _renamed(window.timeline, names)
    if not timeline:
        return timeline
    if disturbance := _disturbance(shape):
        timeline = Disturbed(timeline, disturbance)
    if shape.prime and window.start is not None:
        timeline = primed(timeline, _renamed(window.whole.between(EARLIEST, window.start), names))
    if shape.copies > 1:
        _refuse_identical_copies(window.whole)
        timeline = Copied(timeline, shape.copies)
    return timeline


def shape_mark(catalogue: Catalogue) -> str:
    """Of all that shapes a replay but is not in its timeline's digests. Empty if nothing does."""
    shape = catalogue.options
    varied = sorted({it.vary or (it.key,) for it in catalogue.streams})
    parts = dict(map(parse_pair, shape.rename_stream)), _disturbance(shape)
    copies = shape.copies > 1 and (shape.copies, varied)
    return marked("", *parts, copies) if any(parts) or copies else ""


def _disturbance(shape: ReplayShape) -> Disturbance | None:
    late_share, longest = parse_late(shape.late) if shape.late else (0.0, 0)
    doubled_share = parse_share(shape.duplicate or "0%")
    if not (late_share or doubled_share):
        return None
    return Disturbance(late_share, longest, doubled_share, shape.seed)


def _new_names(catalogue: Catalogue, shape: ReplayShape) -> dict[str, str]:
    names = {old: new.strip() for old, new in map(parse_pair, shape.rename_stream)}
    if unknown := sorted(names.keys() - {*catalogue.names}):
        raise BadInput(
            f"there is no stream {unknown[0]!r} among those that play: {listing(catalogue.names)}.",
            option="rename_stream",
        )
    sent: dict[str, str] = {}
    for old in catalogue.names:
        if (other := sent.setdefault(new := names.get(old, old), old)) != old:
            raise BadInput(
                f"both {other} and {old} would be called {new}. Give each a name of its own.",
                option="rename_stream",
            )
    return {old: new for new, old in sent.items() if old != new}


class _Renamed(Timeline):
    def as_released(self) -> Timeline:
        return self

    @cached_property
    def fingerprint(self) -> str:
        return marked(super().fingerprint, self.catalogue.names)


def _renamed(timeline: Timeline, names: dict[str, str]) -> Timeline:
    """The events keep their order and their ids."""
    if not names:
        return timeline
    streams = tuple(
        replace(it, name=names.get(it.name, it.name)) for it in timeline.catalogue.streams
    )
    runs = [
        replace(
            run, stream=names.get(run.stream, run.stream), id_stream=run.id_stream or run.stream
        )
        for run in timeline.runs
    ]
    origin = timeline.origin if timeline.has_own_origin else None
    return _Renamed(replace(timeline.catalogue, streams=streams), runs, origin)


def _refuse_identical_copies(whole: Timeline) -> None:
    counts = whole.counts()
    streams = [stream for stream in whole.catalogue.streams if counts[stream.name]]
    for path in dict.fromkeys(path for stream in streams for path in stream.vary):
        if not _has_any(whole.only([it.name for it in streams if path in it.vary]), (path,)):
            raise no_such_field(path, "vary")
    keyed = {run.stream for run in whole.runs if run.tape.footer.keyed}
    for stream in streams:
        has_fields = stream.vary and _has_any(whole.only([stream.name]), stream.vary)
        if not (has_fields if stream.vary else stream.name in keyed):
            raise BadInput(
                f"the events of {stream.name} have nothing to vary, so their copies would all be "
                "one device. Name the field that tells its devices apart with ",
                *(Setting("key"), " or ", Setting("vary"), ", or use "),
                *(Setting("exclude_stream", stream.name), "."),
                option="copies",
            )


def _has_any(timeline: Timeline, paths: tuple[str, ...]) -> bool:
    """Whether some event has a text or a number in one of these fields."""
    groups = groups_of(timeline)
    for batch in timeline.batches():
        scan, streams = Scan(batch.payloads, batch.events["form"]), batch.events["stream"]
        found = (group.find(scan, streams, path) for group in groups for path in paths)
        if any(map(scan.texts_and_numbers, found)):
            return True
    return False
