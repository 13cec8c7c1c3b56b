"""The few moves between Arrow's byte columns and NumPy that the engine makes everywhere."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core.allocator import keep_freed_memory

Column: TypeAlias = pa.Array
Numbers: TypeAlias = npt.NDArray[Any]

BYTES = pa.large_binary()
TEXT = pa.large_string()
_INT64 = pa.int64()

keep_freed_memory()


def from_bytes(values: Iterable[bytes | None]) -> Column:
    return pa.array(values, BYTES)


def cut(data: Any, offsets: Numbers) -> Column:
    """A column that views a buffer, cut at the given int64 offsets."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(BYTES, len(offsets) - 1, buffers)


def cut_evenly(data: Any, width: int) -> Column:
    return cut(data, np.arange(0, len(data) + 1, width, dtype=np.int64))


def excerpts(data: Any, starts: Numbers, sizes: Numbers) -> Column:
    """A column of copies of stretches of a buffer, which may lie in any order.

    Where `starts` and `sizes` have two dimensions, each value is made of a row of stretches.
    """
    if starts.ndim > 1:
        return grouped(excerpts(data, starts.ravel(), sizes.ravel()), starts.shape[1])
    edges = np.empty(len(starts) * 2 + 2, np.int64)
    edges[0], edges[1:-1:2], edges[2::2], edges[-1] = 0, starts, starts + sizes, len(data)
    # The values between the stretches may run backwards, but `take` never looks at those.
    return cut(data, edges).take(row_numbers(np.arange(1, len(starts) * 2, 2)))


def grouped(pieces: Column, count: int) -> Column:
    """Each `count` values in a row as one, without a copy of their bytes."""
    offsets = offsets_of(pieces)
    return cut(data_of(pieces), offsets[::count] - offsets[0])


def pairs(halves: Numbers) -> Numbers:
    """Pairs of 64-bit numbers as single values, which NumPy copies several times as fast."""
    return halves.view("V16")[:, 0]


def windows(data: Any, width: int) -> Numbers:
    """A view whose item n is the `width` bytes from byte n on."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, 0, (1,))


def single(value: bytes | bytearray) -> Column:
    return cut(value, np.array([0, len(value)], np.int64))


def row_numbers(rows: Numbers) -> Column:
    """Row numbers for `take`. Arrow's own conversion is slow, and imports pandas if it can."""
    rows = np.ascontiguousarray(rows, np.int64)
    return pa.Array.from_buffers(_INT64, len(rows), [None, pa.py_buffer(rows)])


def offsets_from(sizes: Numbers) -> Numbers:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def offsets_of(column: Column) -> Numbers:
    return np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, column.offset * 8)


def sizes_of(column: Column) -> Numbers:
    offsets = offsets_of(column)
    sizes: Numbers = offsets[1:] - offsets[:-1]
    return sizes


def data_of(column: Column) -> memoryview:
    """All values of a column, end to end, without a copy."""
    offsets = offsets_of(column)
    return memoryview(column.buffers()[2] or b"").cast("B")[offsets[0] : offsets[-1]]


def each_value(column: Column) -> Iterator[bytes]:
    """Of a column without nulls. Far faster than `to_pylist`, and only one is held at a time."""
    return map(BytesIO(data_of(column)).read, sizes_of(column).tolist())


def joined(*parts: Column | bytes, between: bytes = b"") -> Column:
    """Concatenate columns and constants row by row. Null counts as empty."""
    pieces = [
        pa.scalar(part, BYTES) if isinstance(part, bytes) else part for part in (*parts, between)
    ]
    return pc.binary_join_element_wise(*pieces, null_handling="replace")


def mask_of(column: Column) -> Numbers:
    """A boolean column as a NumPy mask. Null counts as false."""
    whole = column.fill_null(False) if column.null_count else column
    mask: Numbers = whole.to_numpy(zero_copy_only=False)
    return mask


def last_bytes(column: Column) -> Numbers:
    """The last byte of each value, or 0 for an empty one."""
    data, ends = np.frombuffer(data_of(column), np.uint8), np.cumsum(sizes := sizes_of(column))
    return np.where(sizes > 0, data[ends - 1], 0) if len(data) else np.zeros(len(column), np.uint8)


def filled(column: Column) -> Column:
    """Null for each value that is empty."""
    is_filled = sizes_of(column) > 0
    return column if is_filled.all() else pc.if_else(is_filled, column, None)


def line_ends(text: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
