"""Which partition an event goes to."""

from functools import lru_cache

import numpy as np
from azure.eventhub._buffered_producer._partition_resolver import generate_hash_code

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Column, Numbers
from playhead.core.hub_messages import partition_key

REMEMBERED = 2**16


def distinct(column: Column | None, count: int) -> tuple[list[bytes | None], Numbers]:
    """A column's values, each once, and the number of each row's."""
    if column is None:
        return [None], np.zeros(count, np.int64)
    encoded = column.dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices).astype(np.int64)


@lru_cache(REMEMBERED)
def key_hash(key: bytes | None) -> int:
    """The hash of the key's UTF-8 bytes, with its sign dropped as the service drops it."""
    # The SDK takes each character for a byte.
    characters = (partition_key(key) or "").encode().decode("latin-1")
    return abs(int(generate_hash_code(characters)))  # type: ignore[no-untyped-call]


def key_hashes(batch: Batch) -> Numbers:
    """An event's partition is this number modulo their count. Without a key it is its stream's."""
    by_stream: Numbers = batch.catalogue.name_hashes[batch.events["stream"]]
    if batch.keys is None:
        return by_stream
    keys, rows = distinct(batch.keys, len(batch))
    by_key = np.fromiter(map(key_hash, keys), np.int64)[rows]
    return np.asarray(np.where(columns.sizes_of(batch.keys) > 0, by_key, by_stream))
