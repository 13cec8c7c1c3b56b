"""Turns events into what one send to an event hub carries."""

from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import Batch, Catalogue
from playhead.core.columns import Numbers
from playhead.core.errors import BadInput
from playhead.kql.names import mapping_name, table_name
from playhead.targets.eventhub import amqp
from playhead.targets.payloads import fitting, kept_apart, payloads

# Event Hubs bills an event for each 64 KB, properties included.
_PACK_BYTES = 60_000
_ANY_ID, _ANY_TIME = "0" * 32, "2000-01-01T00:00:00.000000Z"
# In AMQP, a short string is a1, its length, and its bytes.
_BEFORE_TIME = b"\xa1\x08_emit_ts\xa1\x1b"


def _routing(stream: str) -> dict[str, str]:
    return {
        "Table": table_name(stream),
        "Format": "MULTIJSON",  # takes one object, JSON lines, and objects that span lines
        "IngestionMappingReference": mapping_name(stream),
    }


class HubEncoder:
    def __init__(
        self,
        catalogue: Catalogue,
        *,
        pack: bool = False,
        raw: bool = False,
        routing: bool = False,
        in_body: bool = False,
    ) -> None:
        """`in_body` puts the control fields into every payload, a message's too."""
        self._in_body = in_body
        self._is_packing, self._raw, self._is_routing = pack, raw, routing
        routes = [_routing(name) if routing else {} for name in catalogue.names]
        self._routes = columns.from_bytes(list(map(amqp.properties_section, routes)))
        # An id and a time are of one size each, so only a section's end differs between events.
        self._controls = columns.from_bytes(
            [
                amqp.properties_section(
                    route
                    | {"_stream": name, "_scenario": catalogue.scenario}
                    | {"_event_id": _ANY_ID, "_emit_ts": _ANY_TIME}
                )[: -len(_ANY_ID) - len(_BEFORE_TIME) - len(_ANY_TIME)]
                for name, route in zip(catalogue.names, routes, strict=True)
            ]
        )

    def fitting(self, batch: Batch, limit: int) -> Batch:
        return fitting(batch, limit, columns.sizes_of(self._routes))

    def encode(self, batch: Batch, emitted: bytes) -> memoryview:
        return self._packed(batch, emitted) if self._is_packing else self._singly(batch, emitted)

    def _singly(self, batch: Batch, emitted: bytes) -> memoryview:
        apart = kept_apart(batch, self._raw) & (not self._in_body)
        rows = columns.row_numbers(batch.events["stream"])
        properties = self._routes.take(rows) if self._is_routing or apart.any() else None
        if apart.any():
            controls = columns.joined(
                self._controls.take(rows), batch.event_ids(), _BEFORE_TIME + emitted
            )
            properties = pc.if_else(apart, controls, properties)
        return amqp.encode_batch(payloads(batch, apart, emitted), properties)

    def _packed(self, batch: Batch, emitted: bytes) -> memoryview:
        # An event is routed as a whole, so then it holds records of one stream.
        batch = _by_stream(batch) if self._is_routing else batch
        lines, streams = batch.tagged(emitted, b"\n"), batch.events["stream"]
        changes = np.flatnonzero(np.diff(streams) * self._is_routing) + 1
        offsets = columns.offsets_of(lines)
        starts = _pack_starts(offsets, [0, *changes, len(batch)])
        packs = columns.cut(lines.buffers()[2], offsets[[*starts, len(batch)]])
        routes = (
            self._routes.take(columns.row_numbers(streams[starts])) if self._is_routing else None
        )
        return amqp.encode_batch(packs, routes)


def refuse_packed_messages(catalogue: Catalogue) -> None:
    for stream in catalogue.streams:
        if stream.is_messages:
            raise BadInput(
                f"--pack: {stream.name} holds messages, which reach an event hub untouched, one "
                "in each event. Leave out --pack, or that stream."
            )


def _by_stream(batch: Batch) -> Batch:
    """Each stream's events together, unless a key that spans streams would lose its order."""
    hashes, streams = batch.order_hashes(), batch.events["stream"]
    if len(np.unique(hashes << 31 | streams)) > len(np.unique(hashes)):
        return batch
    return batch[np.argsort(streams, kind="stable")]


def _pack_starts(offsets: Numbers, bounds: list[int]) -> list[int]:
    """The first line of each pack. No pack crosses a bound."""
    starts = []
    for start, stop in pairwise(bounds):
        while start < stop:
            starts.append(start)
            end = int(offsets.searchsorted(offsets[start] + _PACK_BYTES, "right")) - 1
            start = max(end, start + 1)
    return starts
