"""Events for the targets that can carry the control fields beside the payload."""

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Column, Numbers

# The id, the emit time, and the framing of one event in either protocol.
_FIXED_BYTES = 100


def kept_apart(batch: Batch, raw: bool) -> Numbers:
    """Which events have their control fields as properties or headers, and not in the body."""
    apart: Numbers = batch.is_message | raw
    return apart


def payloads(batch: Batch, apart: Numbers, emitted: bytes) -> Column:
    """Null for a tombstone."""
    if not apart.any():
        return batch.tagged(emitted)
    if apart.all():
        return batch.payloads
    return pc.if_else(apart, batch.payloads, batch.tagged(emitted))


def fitting(
    batch: Batch,
    limit: int,
    extra: Numbers | int = 0,
    *,
    event_extra: Numbers | int = 0,
    stream_limit: int | None = None,
    in_body: bool = False,
) -> Batch:
    """The first events that surely fit in `limit` bytes, and at least one.

    `extra` is what the sink adds to an event of each stream. `stream_limit` caps each one's share.
    `in_body` says that messages are sent as JSON objects.
    """
    parts = batch.objects() if in_body else batch.payloads, batch.keys, batch.headers
    sizes = sum((columns.sizes_of(part) for part in parts if part is not None), event_extra)
    added = columns.sizes_of(batch.catalogue.tags) + extra + _FIXED_BYTES
    streams = batch.events["stream"]
    sizes = sizes + added[streams]
    count = _within(sizes, limit)
    if stream_limit:
        for stream in np.flatnonzero(np.bincount(streams[:count], sizes[:count]) > stream_limit):
            count = min(count, _within(sizes * (streams == stream), stream_limit))
    return batch if count == len(batch) else batch[: max(count, 1)]


def _within(sizes: Numbers, limit: int) -> int:
    return int(sizes.cumsum().searchsorted(limit, "right"))
