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
_STORED = msgspec.msgpack.Decoder(tuple[Packed, Packed, Packed, bytes])


class Patches(NamedTuple):
    """One for each line: a text that stands in place of its bytes from `starts` to `stops`."""

    starts: Numbers
    stops: Numbers
    texts: Column

    @classmethod
    def none(cls, count: int) -> "Patches":
        zeros = np.zeros(count + 1, np.int64)
        return cls(zeros[1:], zeros[1:], columns.cut(b"", zeros))

    @classmethod
    def concat(cls, parts: Sequence["Patches"]) -> "Patches":
        starts, stops, texts = zip(*parts, strict=True)
        return cls(np.concatenate(starts), np.concatenate(stops), pa.concat_arrays(texts))

    def part(self, rows: slice) -> "Patches":
        return Patches(self.starts[rows], self.stops[rows], self.texts[rows])

    def take(self, rows: Numbers) -> "Patches":
        texts = self.texts.take(columns.row_numbers(rows))
        return Patches(self.starts.take(rows), self.stops.take(rows), texts)

    @property
    def size(self) -> int:
        return int(self.texts.total_values_length)

    def growth(self) -> Numbers:
        growth: Numbers = columns.sizes_of(self.texts) - (self.stops - self.starts)
        return growth

    def pieces(self, data: Numbers, offsets: Numbers, sizes: Numbers) -> tuple[Numbers, Numbers]:
        """For `columns.excerpts`, of these lines in `data`. The texts are put at its beginning."""
        data[: self.size], edges = columns.data_of(self.texts), columns.offsets_of(self.texts)
        return (
            np.column_stack([offsets, edges[:-1] - edges[0], offsets + self.stops]),
            np.column_stack([self.starts, edges[1:] - edges[:-1], sizes - self.stops]),
        )

    def encoded(self) -> bytes:
        numbers = self.starts, self.stops - self.starts, columns.sizes_of(self.texts)
        texts = pa.compress(columns.data_of(self.texts), _CODEC, asbytes=True)
        return msgspec.msgpack.encode([*map(Packed.of, numbers), texts])

    @classmethod
    def decoded(cls, stored: memoryview, count: int) -> "Patches":
        *numbers, texts = _STORED.decode(stored)
        starts, removed, sizes = (np.full(count, it.values(), np.int64) for it in numbers)
        offsets = columns.offsets_from(sizes)
        size = int(offsets[-1])
        data = pa.decompress(texts, size, _CODEC) if size else b""
        return cls(starts, starts + removed, columns.cut(data, offsets))
