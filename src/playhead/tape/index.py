"""A block's rows as they are stored: each column in as few bytes as its values need."""

from typing import Self

import msgspec
import numpy as np
import pyarrow as pa

from playhead.core import columns
from playhead.core.columns import Column, Numbers

_PLAIN_COLUMNS = ("payload", "key", "headers", "form")
_TIME_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Packed(msgspec.Struct, array_like=True):
    """Integers as `least + unit * steps`. Where all are equal, no step is stored."""

    least: int
    unit: int = 1
    dtype: str = ""
    steps: bytes = b""

    @classmethod
    def of(cls, values: Numbers, unit: int = 1) -> Self:
        least, most = (int(values.min()), int(values.max())) if len(values) else (0, 0)
        if least == most:
            return cls(least)
        dtype = np.min_scalar_type((most - least) // unit).newbyteorder("<")
        steps = values - least if unit == 1 else (values - least) // unit
        return cls(least, unit, dtype.str, steps.astype(dtype).tobytes())

    def values(self) -> Numbers | int:
        if not self.steps:
            return self.least
        steps = np.frombuffer(self.steps, self.dtype).astype(np.int64)
        return (steps if self.unit == 1 else steps * self.unit) + self.least

    def added_up(self, first: int, count: int) -> Numbers:
        sums = np.empty(count, np.int64)
        sums[0], sums[1:] = first, self.values()
        return sums.cumsum(out=sums)


class Index(msgspec.Struct, array_like=True):
    """Times, places and offsets are kept as the step from each row to the next."""

    count: int
    first: tuple[int, int, int]
    time: Packed
    place: Packed
    gap: Packed  # from the end of an event's bytes to the start of the next one's
    plain: list[Packed]
    compressed_keys: bytes
    checksums: bytes  # of the pages of the events' bytes

    @classmethod
    def of(cls, rows: Numbers, keys: Column | None, checksums: bytes) -> Self:
        times, places, offsets = (rows[it].astype(np.int64) for it in ("time", "place", "offset"))
        steps = times[1:] - times[:-1]
        return cls(
            len(rows),
            (int(times[0]), int(places[0]), int(offsets[0])),
            Packed.of(steps, grain_of(steps)),
            Packed.of(places[1:] - places[:-1]),
            Packed.of(offsets[1:] - (offsets + stored_sizes(rows))[:-1]),
            [Packed.of(np.ascontiguousarray(rows[name])) for name in _PLAIN_COLUMNS],
            b"" if keys is None else pa.compress(columns.data_of(keys), "zstd", asbytes=True),
            checksums,
        )

    def times(self) -> Numbers:
        return self.time.added_up(self.first[0], self.count)

    def column(self, name: str) -> Numbers | int:
        """One of `ROW` but the digest. A single number stands for a column of equal ones."""
        if name == "time":
            return self.times()
        if name == "place":
            return self.place.added_up(self.first[1], self.count)
        if name == "offset":
            sizes = np.maximum(self.column("payload"), 0) + self.column("headers")
            steps = np.full(self.count, sizes)[:-1] + self.gap.values()
            return columns.offsets_from(steps) + self.first[2]
        return self.plain[_PLAIN_COLUMNS.index(name)].values()

    def keys(self) -> Column:
        """Empty where an event has none."""
        offsets = columns.offsets_from(np.full(self.count, np.maximum(self.column("key"), 0)))
        size = int(offsets[-1])
        return columns.cut(
            (size and pa.decompress(self.compressed_keys, size, "zstd")) or b"", offsets
        )


def stored_sizes(rows: Numbers) -> Numbers:
    """The bytes of each event's payload and headers."""
    sizes: Numbers = np.maximum(rows["payload"], 0) + rows["headers"]
    return sizes


def marks_of(times: Numbers, digests: Numbers) -> Numbers:
    """Their sum depends on the events' content and times, but not on their order."""
    marks: Numbers = digests[:, 0] ^ (times.view(np.uint64) * _TIME_SCRAMBLE)
    return marks


def grain_of(times: Numbers, grain: int = 10**9) -> int:
    """The coarsest of 1 s, 1 ms, 1 µs and 1 ns, up to `grain`, in which all these are whole."""
    while grain > 1 and (times // grain * grain != times).any():  # far quicker than a remainder
        grain //= 1000
    return grain
