"""Streams that name their fields alike, so that a batch is searched once for all of them."""

from dataclasses import replace

import msgspec
import numpy as np

from playhead.core.columns import Numbers
from playhead.core.stream import Stream
from playhead.core.times.time_fields import field_names
from playhead.edit.fields import spelled
from playhead.edit.scan import Scan
from playhead.edit.spans import Spans, merged
from playhead.order import Timeline
from playhead.read.shaping import table_headers

# A path that a stream names, and how a table among its files spells it.
_Spellings = frozenset[tuple[str, str]]


class StreamGroup(msgspec.Struct, frozen=True):
    stream: Stream  # any of them, without its name
    in_tables: _Spellings
    is_member: Numbers  # per stream of the catalogue

    def spellings(self, path: str) -> tuple[str, ...]:
        return tuple(sorted({path, *(own for named, own in self.in_tables if named == path)}))

    def find(self, scan: Scan, streams: Numbers, path: str) -> Spans:
        """A field's values in those events of a batch that are of this group."""
        spans, _ = merged([scan.find(it) for it in self.spellings(path)])
        return spans if self.is_member.all() else spans[self.is_member[streams[spans.rows]]]


def groups_of(timeline: Timeline) -> list[StreamGroup]:
    streams = timeline.catalogue.streams
    headers: dict[str, set[tuple[str, ...]]] = {stream.name: set() for stream in streams}
    for run in timeline.runs:
        headers[run.stream].update(table_headers(run.tape.footer))
    members: dict[tuple[Stream, _Spellings], Numbers] = {}
    for number, stream in enumerate(streams):
        paths = *field_names((*stream.time_fields, *stream.retime_fields)), *stream.vary, stream.key
        in_tables = ((it, spelled(it, header)) for it in paths for header in headers[stream.name])
        alike = replace(stream, name=""), frozenset(in_tables)
        members.setdefault(alike, np.zeros(len(streams), bool))[number] = True
    return [StreamGroup(*alike, is_member) for alike, is_member in members.items()]
