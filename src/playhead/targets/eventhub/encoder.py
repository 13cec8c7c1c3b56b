"""Turns events into what one send to an event hub carries."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import Batch, Catalogue
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput, Setting
from playhead.core.headers import unpack_headers
from playhead.core.hub_messages import partition_key, to_properties
from playhead.core.limits import MEGABYTE
from playhead.core.stream import CONTROL_FIELDS
from playhead.kql.names import mapping_name, table_name
from playhead.targets.eventhub import amqp
from playhead.targets.eventhub.keys import REMEMBERED, distinct
from playhead.targets.eventhub.options import ROUTING_PROPERTIES
from playhead.targets.payloads import fitting, kept_apart, payloads

# Event Hubs bills an event for each 64 KB, properties included.
_PACK_BYTES = 60_000
# What a key may add beyond its own bytes: the annotation, and for a binary one its digest.
_KEY_BYTES = 80
_MOST_REMEMBERED_BYTES = 16 * MEGABYTE
_ANY_ID, _ANY_TIME = "0" * 32, "2000-01-01T00:00:00.000000Z"
# In AMQP, a short string is a1, its length, and its bytes.
_BEFORE_TIME = b"\xa1\x08_emit_ts\xa1\x1b"


def _routing(stream: str) -> dict[str, str]:
    # MULTIJSON takes one object, JSON lines, and objects that span lines.
    values = table_name(stream), "MULTIJSON", mapping_name(stream)
    return dict(zip(ROUTING_PROPERTIES, values, strict=True))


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
        """`in_body` puts the control fields into every payload, and leaves headers out."""
        if pack and not in_body:
            _refuse_messages(catalogue)
        self._catalogue, self._in_body = catalogue, in_body
        self._is_packing, self._raw, self._is_routing = pack, raw, routing
        self._routes = [_routing(name) if routing else {} for name in catalogue.names]
        self._route_sections = columns.from_bytes(list(map(amqp.properties_section, self._routes)))
        self._head = lru_cache(REMEMBERED)(self._new_head)
        self._remembered_bytes = 0

    def fitting(self, batch: Batch, limit: int) -> Batch:
        added: Numbers | int = 0
        if batch.keys is not None and not self._is_packing:
            added += _KEY_BYTES
        if batch.headers is not None:
            # They may be sent twice, and AMQP's form of them is up to half as large again.
            added += 2 * columns.sizes_of(batch.headers)
        routes = columns.sizes_of(self._route_sections)
        return fitting(batch, limit, routes, event_extra=added, in_body=self._in_body)

    def encode(self, batch: Batch, emitted: bytes, sent_key: str | None = None) -> memoryview:
        """`sent_key` is the partition key of the whole batch, where it is sent by key."""
        if self._is_packing:
            return self._packed(batch, emitted)
        apart = kept_apart(batch, self._raw) & (not self._in_body)
        heads = self._heads(batch, apart, sent_key)
        if apart.any():
            whole = columns.joined(heads, batch.event_ids(), _BEFORE_TIME + emitted)
            heads = whole if apart.all() else pc.if_else(apart, whole, heads)
        return amqp.encode_batch(payloads(batch, apart, emitted), heads)

    def _heads(self, batch: Batch, apart: Numbers, sent_key: str | None) -> Column | None:
        """Each event's sections before its body. Those that are alike are encoded once."""
        keys, key_rows = distinct(batch.keys, len(batch))
        headers, header_rows = distinct(None if self._in_body else batch.headers, len(batch))
        is_key_alone = headers == [None] and not (self._is_routing or apart.any())
        if is_key_alone and keys == [None] and not sent_key:
            return None
        if self._remembered_bytes > _MOST_REMEMBERED_BYTES:
            self._head.cache_clear()
            self._remembered_bytes = 0
        if is_key_alone:
            heads = [self._head(0, False, key, None, sent_key) for key in keys]
            return columns.from_bytes(heads).take(columns.row_numbers(key_rows))
        traits = batch.events["stream"], apart, key_rows, header_rows
        numbers = np.ravel_multi_index(traits, (len(self._routes), 2, len(keys), len(headers)))
        _, firsts, rows = np.unique(numbers, return_index=True, return_inverse=True)
        kinds = zip(*(trait[firsts].tolist() for trait in traits), strict=True)
        heads = [
            self._head(s, is_apart, keys[k], headers[h], sent_key) for s, is_apart, k, h in kinds
        ]
        return columns.from_bytes(heads).take(columns.row_numbers(rows))

    def _new_head(
        self,
        stream: int,
        is_apart: bool,
        key: bytes | None,
        headers: bytes | None,
        sent_key: str | None,
    ) -> bytes:
        """Where the control fields are properties, it ends before the value of `_event_id`."""
        own = self._routes[stream]
        if is_apart:
            values = self._catalogue.names[stream], self._catalogue.scenario, _ANY_ID, _ANY_TIME
            own = own | dict(zip(CONTROL_FIELDS, values, strict=True))
        sent_key = sent_key or partition_key(key)
        recorded = [header for header in unpack_headers(headers) if header[0] not in own]
        properties = {**to_properties(key, sent_key, recorded), **own}
        head = amqp.key_section(sent_key) + amqp.properties_section(properties)
        self._remembered_bytes += len(head)
        # An id and a time are of one size each, so only a section's end differs between events.
        return head[: -len(_ANY_ID) - len(_BEFORE_TIME) - len(_ANY_TIME)] if is_apart else head

    def _packed(self, batch: Batch, emitted: bytes) -> memoryview:
        # An event is routed as a whole, so then it holds records of one stream.
        batch = _by_stream(batch) if self._is_routing else batch
        lines, streams = batch.tagged(emitted, b"\n"), batch.events["stream"]
        changes = np.flatnonzero(np.diff(streams) * self._is_routing) + 1
        offsets = columns.offsets_of(lines)
        starts = _pack_starts(offsets, [0, *changes, len(batch)])
        packs = columns.cut(lines.buffers()[2], offsets[[*starts, len(batch)]])
        routes = self._route_sections.take(columns.row_numbers(streams[starts]))
        return amqp.encode_batch(packs, routes)


def _refuse_messages(catalogue: Catalogue) -> None:
    for stream in catalogue.streams:
        if stream.is_messages:
            raise BadInput(
                f"{stream.name} holds messages, which reach an event hub untouched, one in each "
                "event. Leave out ",
                Setting("pack"),
                ", or that stream.",
                option="pack",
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
