"""What a mask, a set or a drop has changed in lines that stay in their file."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.tape.index import Packed

_CODEC = "lz4_raw"
_STORED = msgspec.msgpack.Decoder(list[tuple[Packed, Packed, Packed, bytes]])


class Patch(NamedTuple):
    """For each line, a text that stands in place of its bytes from `starts` to `stops`."""

    starts: Numbers
    stops: Numbers
    texts: Column


class Patches(list[Patch]):
    """In the order in which they lie in a line. One that needs fewer has empty ones first."""

    @classmethod
    def concat(cls, parts: Sequence["Patches"], counts: Sequence[int]) -> "Patches":
        most = max(map(len, parts))
        padded = ([_empty(n)] * (most - len(it)) + it for it, n in zip(parts, counts, strict=True))
        alike = (zip(*patches, strict=True) for patches in zip(*padded, strict=True))
        return cls(
            Patch(np.concatenate(starts), np.concatenate(stops), pa.concat_arrays(texts))
            for starts, stops, texts in alike
        )

    def part(self, rows: slice) -> "Patches":
        return Patches(Patch(*(column[rows] for column in it)) for it in self)

    def take(self, rows: Numbers) -> "Patches":
        numbers = columns.row_numbers(rows)
        return Patches(Patch(a.take(rows), b.take(rows), it.take(numbers)) for a, b, it in self)

    @property
    def size(self) -> int:
        return sum(it.texts.total_values_length for it in self)

    def growth(self) -> Numbers | int:
        return sum(columns.sizes_of(it.texts) - (it.stops - it.starts) for it in self)

    def pieces(self, data: Numbers, offsets: Numbers, sizes: Numbers) -> tuple[Numbers, Numbers]:
        """For `columns.excerpts`, of these lines in `data`. The texts are put at its beginning."""
        if not self:
            return offsets, sizes
        starts, lengths = np.empty((2, len(offsets), 2 * len(self) + 1), np.int64)
        filled, done = 0, np.zeros(1, np.int64)
        for slot, (first, stop, texts) in enumerate(self):
            text, edges = columns.data_of(texts), columns.offsets_of(texts)
            starts[:, 2 * slot], lengths[:, 2 * slot] = offsets + done, first - done
            starts[:, 2 * slot + 1] = edges[:-1] + (filled - edges[0])
            lengths[:, 2 * slot + 1] = edges[1:] - edges[:-1]
            data[filled : (filled := filled + len(text))], done = text, stop
        starts[:, -1], lengths[:, -1] = offsets + done, sizes - done
        return starts, lengths

    def encoded(self) -> bytes:
        return msgspec.msgpack.encode(
            [
                (
                    *map(Packed.of, (starts, stops - starts, columns.sizes_of(texts))),
                    pa.compress(columns.data_of(texts), _CODEC, asbytes=True),
                )
                for starts, stops, texts in self
            ]
        )

    @classmethod
    def decoded(cls, stored: memoryview, count: int) -> "Patches":
        patches = cls()
        for *numbers, texts in _STORED.decode(stored):
            starts, removed, sizes = (np.full(count, it.values(), np.int64) for it in numbers)
            offsets = columns.offsets_from(sizes)
            data = pa.decompress(texts, int(offsets[-1]), _CODEC) if offsets[-1] else b""
            patches.append(Patch(starts, starts + removed, columns.cut(data, offsets)))
        return patches


def _empty(count: int) -> Patch:
    zeros = np.zeros(count + 1, np.int64)
    return Patch(zeros[1:], zeros[1:], columns.cut(b"", zeros))
