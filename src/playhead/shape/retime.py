"""Which fields of an event are times, and how far a retimed run moves them."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Annotated, Any

import msgspec
import numpy as np

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Column, Numbers
from playhead.core.times.time_fields import parts_of
from playhead.core.times.time_format import SECOND, DayOrderUnknown
from playhead.edit.fields import text_of
from playhead.edit.scan import Scan
from playhead.edit.spans import Spans, replaced, texts_at
from playhead.edit.times import TimeMover
from playhead.order import Timeline
from playhead.order.schedule import Schedule
from playhead.shape.groups import StreamGroup, groups_of


class Retiming(msgspec.Struct, frozen=True):
    """What one retimed run keeps across resumes."""

    mode: str
    shift_ns: int = 0
    salt: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0  # makes the run's event ids its own


def begin_retiming(schedule: Schedule) -> Retiming:
    mode = schedule.options.retime
    if mode == "off":
        return Retiming(mode)
    # Whole seconds, so that fields of any precision move by the same amount.
    shift = round((time.time_ns() - schedule.timeline.first) / SECOND) * SECOND
    return Retiming(mode, shift if mode == "shift" else 0, secrets.randbits(53))


class FoundTimes(msgspec.Struct, frozen=True):
    """One time field of a batch. It has several parts where a date and a time of day are apart."""

    parts: Sequence[Spans]
    mover: TimeMover

    def taken(self, rows: Numbers, source: Column, taken: Column) -> "FoundTimes":
        return FoundTimes([part.taken(rows, source, taken)[0] for part in self.parts], self.mover)

    def moved(self, payloads: Column, by: Numbers, at: Numbers) -> list[tuple[Spans, Column]]:
        tokens, rows = [texts_at(payloads, part) for part in self.parts], self.parts[0].rows
        if len(tokens) == 1:
            return [(self.parts[0], self.mover.column(tokens[0], by[rows], at[rows]))]
        each = zip(*(part.to_pylist() for part in tokens), strict=True)
        moved = zip(*map(self.mover.parts, each, by[rows].tolist(), at[rows].tolist()), strict=True)
        return list(zip(self.parts, map(columns.from_bytes, moved), strict=True))


def find_times(groups: Sequence[StreamGroup], scan: Scan, streams: Numbers) -> list[FoundTimes]:
    """The first field that has a value is an event's own time."""
    found, has_time = [], np.zeros(len(streams), bool)
    for group in groups:
        for parts in _time_fields(group, scan, streams):
            is_first = ~has_time[parts[0].rows]
            has_time[parts[0].rows] = True
            for chosen, is_event_time in ((is_first, True), (~is_first, False)):
                if chosen.any():
                    mover = TimeMover(group.stream.spelling, is_event_time)
                    found.append(FoundTimes([part[chosen] for part in parts], mover))
    return found


def _time_fields(group: StreamGroup, scan: Scan, streams: Numbers) -> Iterator[list[Spans]]:
    taken: set[str] = set()  # no field may move twice
    for entry in (*group.stream.time_fields, *group.stream.retime_fields):
        if taken.intersection(group.spellings(entry)):
            continue
        names = parts_of(entry)
        taken.update(*map(group.spellings, (entry, *names)))
        if whole := group.find(scan, streams, entry):
            yield [scan.texts_and_numbers(whole)]
        if len(names) > 1:
            parts = [group.find(scan, streams, name).last_in_each_row() for name in names]
            rows = np.setdiff1d(reduce(np.intersect1d, (it.rows for it in parts)), whole.rows)
            yield [part[np.isin(part.rows, rows)] for part in parts]


def moved(batch: Batch, found: Sequence[FoundTimes], by: Numbers) -> Batch:
    edits = [edit for it in found for edit in it.moved(batch.payloads, by, batch.events["time"])]
    return replace(batch, payloads=replaced(batch.payloads, *edits))


def moved_one(source: Column, found: Sequence[FoundTimes], row: int, by: int, at: int) -> Any:
    """As `moved` does it, for the single events of a paced play, on which kernels are wasted."""
    payload, offsets = source[row].as_py(), columns.offsets_of(source)
    first, edits = offsets[row] - offsets[0], list[tuple[slice, bytes]]()
    for times in found:
        for number in range(*times.parts[0].rows.searchsorted((row, row + 1))):
            cuts = [
                slice(it.starts[number] - first, it.stops[number] - first) for it in times.parts
            ]
            tokens, mover = [payload[cut] for cut in cuts], times.mover
            new = mover.parts(tokens, by, at) if cuts[1:] else [mover.token(tokens[0], by, at)]
            edits += zip(cuts, new, strict=True)
    for cut, token in sorted(edits, key=lambda edit: -edit[0].start):
        payload = payload[: cut.start] + token + payload[cut.stop :]
    return payload


def first_written_time(timeline: Timeline) -> tuple[int, int] | None:
    """The first time that stands in a payload, and the time of that event on the timeline."""
    groups = groups_of(timeline)
    for batch in timeline.batches():
        scan = Scan(batch.payloads, batch.events["form"])
        written = [
            (row, token, times.mover.spelling)
            for times in find_times(groups, scan, batch.events["stream"])
            if times.mover.is_event_time
            for row, *token in zip(
                times.parts[0].rows.tolist(),
                *(texts_at(batch.payloads, part).to_pylist() for part in times.parts),
                strict=True,
            )
        ]
        for row, tokens, spelling in sorted(written, key=lambda it: it[0]):
            with suppress(ValueError, DayOrderUnknown):
                text = b" ".join(map(text_of, tokens)).decode()
                return spelling.parse(text), int(batch.events["time"][row])
    return None
