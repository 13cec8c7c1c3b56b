"""Events on the move: a run of them in columns, and the forms that targets take them in."""

import binascii
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.options import ReplayOptions
from playhead.core.payloads import Form, json_object
from playhead.core.stream import Stream

EVENT = np.dtype(
    [
        ("position", "i8"),  # in the play order, counting on through the passes of a loop
        ("time", "i8"),  # event time, ns since 1970
        ("id", "<u8", 2),
        ("offset", "f8"),  # scenario seconds from the start of play
        ("due", "f8"),  # on the timer; NaN where the pace sets no deadline
        ("stream", "i4"),  # index into the catalogue
        ("lane", "u2"),  # of the sink
        ("form", "u1"),  # a `Form`
        ("is_repeat", "?"),  # the second of a doubled pair
        ("delay", "i8"),  # ns by which it is sent late
    ],
    align=True,
)
_ID_WIDTH = 32


def emit_time() -> bytes:
    """Now, as `_emit_ts` spells it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")[:-6].encode() + b"Z"


def emitted_at(tagged: Column, emitted: bytes, end: bytes = b"") -> Column:
    """What `Batch.tagged` has made, with another `_emit_ts`. It is changed in place."""
    starts = columns.offsets_of(tagged)[1:] - len(emitted + b'"}' + end)
    columns.windows(np.frombuffer(tagged.buffers()[2], np.uint8), len(emitted))[starts] = emitted
    return tagged


@dataclass(frozen=True)
class Catalogue:
    """A scenario's id and its streams in name order, shared by all its batches."""

    scenario: str
    streams: tuple[Stream, ...]
    skipped: int = 0  # bad records that were left out
    rejects_file: str = ""
    # Those that it was loaded with. A stage that is handed none uses these.
    options: ReplayOptions = field(default_factory=lambda: ReplayOptions(scenario="."))
    removed: int = 0  # records that the filter left out

    @cached_property
    def names(self) -> list[str]:
        return [stream.name for stream in self.streams]

    @cached_property
    def name_column(self) -> Column:
        return columns.from_bytes([name.encode() for name in self.names])

    @cached_property
    def name_hashes(self) -> Numbers:
        return _hashes_of(self.name_column)

    @cached_property
    def tags(self) -> Column:
        """Per stream, the control fields up to the value of `_event_id`."""
        fields = [{"_stream": name, "_scenario": self.scenario} for name in self.names]
        return columns.from_bytes(
            [msgspec.json.encode(it)[1:-1] + b',"_event_id":"' for it in fields]
        )


@dataclass(frozen=True, slots=True)
class Batch:
    catalogue: Catalogue
    events: Numbers  # of dtype EVENT
    payloads: Column  # any bytes; null for a tombstone
    keys: Column | None = None  # null for an event without a key
    headers: Column | None = None  # as `core.headers` packs them
    # What `Sink.encode` has made of exactly these events. A part or a join of batches has none.
    encoded: Column | None = None

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, rows: slice | Numbers) -> Self:
        """A slice, or the rows with the given numbers."""
        if isinstance(rows, slice):
            events = self.events[rows]
            parts = [None if part is None else part[rows] for part in self._columns]
        else:
            events, numbers = self.events.take(rows), columns.row_numbers(rows)
            parts = [None if part is None else part.take(numbers) for part in self._columns]
        return type(self)(self.catalogue, events, *parts)

    @property
    def _columns(self) -> tuple[Column, Column | None, Column | None]:
        return self.payloads, self.keys, self.headers

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        first = batches[0]
        if len(batches) == 1:
            return first
        parts = zip(*(batch._columns for batch in batches), strict=True)
        return cls(
            first.catalogue,
            np.frombuffer(
                bytearray().join(batch.events.view(np.uint8).data for batch in batches), EVENT
            ),
            *(None if part[0] is None else pa.concat_arrays(part) for part in parts),
        )

    @property
    def nbytes(self) -> int:
        return sum(part.total_values_length for part in self._columns if part is not None)

    def stream_names(self) -> Column:
        return self.catalogue.name_column.take(columns.row_numbers(self.events["stream"]))

    def event_ids(self) -> Column:
        return columns.cut_evenly(self._id_digits(), _ID_WIDTH)

    def _id_digits(self) -> bytes:
        return binascii.hexlify(columns.pairs(self.events["id"]).tobytes())

    @property
    def is_message(self) -> Numbers:
        is_message: Numbers = self.events["form"] != Form.RECORD
        return is_message

    def raw(self) -> Column:
        """Each event as it was recorded, with no control field."""
        return self.payloads.fill_null(b"")

    def objects(self) -> Column:
        """Each event as a JSON object on one line, for the targets that take nothing else."""
        forms = self.events["form"]
        if forms.max(initial=0) <= Form.OBJECT:
            return self.payloads
        others = forms > Form.OBJECT
        own = self.payloads if (is_all := others.all()) else self.payloads.filter(others)
        pairs = zip(own.to_pylist(), forms[others].tolist(), strict=True)
        carried = columns.from_bytes([json_object(payload, form) for payload, form in pairs])
        return carried if is_all else pc.replace_with_mask(self.payloads, others, carried)

    def tagged(self, emitted: bytes, end: bytes = b"") -> Column:
        """Each event as one line of JSON with the control fields in it, followed by `end`."""
        tail, objects = b'","_emit_ts":"%b"}%b' % (emitted, end), self.objects()
        if len(self) == 1:
            # The usual batch of a paced play, for which Arrow's kernels cost more than the work.
            tag = self.catalogue.tags[self.events["stream"].item()].as_py()
            head = b"{" if (record := objects[0].as_py()) == b"{}" else record[:-1] + b","
            return columns.single(bytearray(head + tag + self._id_digits() + tail))
        tags = self.catalogue.tags.take(columns.row_numbers(self.events["stream"]))
        ends = np.empty(len(self), [("id", f"V{_ID_WIDTH}"), ("tail", f"V{len(tail)}")])
        ends["id"], ends["tail"] = np.frombuffer(self._id_digits(), ends.dtype["id"]), tail
        if (is_empty := columns.sizes_of(objects) == len(b"{}")).any():
            objects = pc.if_else(is_empty, pa.scalar(b"{", columns.BYTES), objects)
        lines = pc.binary_join_element_wise(
            objects, columns.cut_evenly(ends.view(np.uint8), ends.itemsize), tags
        )
        # Each closing brace becomes a comma where it now lies, which saves a copy of every event.
        braces = columns.offsets_of(lines)[:-1] + columns.sizes_of(objects) - 1
        np.frombuffer(lines.buffers()[2], np.uint8)[braces[~is_empty]] = ord(",")
        return lines

    def order_hashes(self) -> Numbers:
        """A number per event that is the same, on every machine, for events that keep order.

        Those are the events of one key or, where there is no key, of one stream.
        """
        by_stream: Numbers = self.catalogue.name_hashes[self.events["stream"]]
        if self.keys is None:
            return by_stream
        distinct = self.keys.fill_null(b"").dictionary_encode()
        by_key = _hashes_of(distinct.dictionary)[np.asarray(distinct.indices)]
        return np.asarray(np.where(columns.sizes_of(self.keys) > 0, by_key, by_stream))


def _hashes_of(values: Column) -> Numbers:
    return np.fromiter(map(xxhash.xxh32_intdigest, values.to_pylist()), np.int64)
