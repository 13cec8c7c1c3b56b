"""Ranges of bytes in a column, and the one way in which they are replaced."""

from collections.abc import Sequence
from typing import TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers, windows
from playhead.tape.patches import Patch, Patches

_MOST_PATCHES = 8  # each costs time in every row


class Spans(msgspec.Struct, frozen=True):
    """They count from the column's first byte, are in order, and do not overlap."""

    rows: Numbers
    starts: Numbers
    stops: Numbers

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Numbers) -> "Spans":
        if chosen.dtype == bool and chosen.all():
            return self
        return Spans(self.rows[chosen], self.starts[chosen], self.stops[chosen])

    def last_in_each_row(self) -> "Spans":
        """Of a repeated name, the one that JSON parsers keep."""
        return self[np.diff(self.rows, append=-1) != 0]

    def taken(self, rows: Numbers, source: Column, taken: Column) -> tuple["Spans", Numbers]:
        """Where they lie in `source.take(rows)`, and the number that each had before."""
        firsts = columns.offsets_from(np.bincount(self.rows, minlength=len(source)))
        counts = firsts[rows + 1] - firsts[rows]
        new_rows = np.repeat(np.arange(len(rows)), counts)
        numbers = (firsts[rows] - counts.cumsum() + counts)[new_rows] + np.arange(len(new_rows))
        moves = (edges_of(taken)[:-1] - edges_of(source)[rows])[new_rows]
        return Spans(new_rows, self.starts[numbers] + moves, self.stops[numbers] + moves), numbers


# Spans, with a text for each or one for all.
Edit: TypeAlias = tuple[Spans, Column | bytes]


def merged(parts: Sequence[Spans]) -> tuple[Spans, Numbers]:
    """The spans of all parts, and the number that each has when the parts are put end to end.

    Two names may lead to one field, whose span is then given once.
    """
    if len(parts) == 1:
        return parts[0], np.arange(len(parts[0]))
    rows, starts, stops = (
        np.concatenate([np.empty(0, np.int64), *(getattr(part, name) for part in parts)])
        for name in ("rows", "starts", "stops")
    )
    order = np.argsort(starts, kind="stable")
    order = order[np.diff(starts[order], prepend=-1) > 0]
    return Spans(rows, starts, stops)[order], order


def edges_of(column: Column) -> Numbers:
    """Where each row begins, counted like spans, and where the last one ends."""
    offsets = columns.offsets_of(column)
    edges: Numbers = offsets - offsets[0]
    return edges


def scratch(size: int) -> Numbers:
    """Bytes from Arrow's pool. NumPy would get a batch's worth from the system each time."""
    return np.frombuffer(pa.allocate_buffer(size), np.uint8)


def texts_at(column: Column, spans: Spans) -> Column:
    data = columns.data_of(column)
    if width := _common(spans.stops - spans.starts):
        texts = windows(data, width)[spans.starts].view(np.uint8)
        return columns.cut(texts, np.arange(len(spans) + 1) * width)
    return columns.excerpts(data, spans.starts, spans.stops - spans.starts)


def replaced(column: Column, *edits: Edit) -> Column:
    """The column with each span's bytes replaced by its text."""
    changes = [(spans, _as_column(texts, len(spans))) for spans, texts in edits if spans]
    if not changes:
        return column
    if all(_common(it.stops - it.starts, columns.sizes_of(texts)) for it, texts in changes):
        edited = _overwritten(column, changes)
    else:
        edited = _spliced(column, changes)
    return pc.if_else(column.is_valid(), edited, None) if column.null_count else edited


def as_patches(column: Column, edits: Sequence[Edit]) -> Patches | None:
    """The same edits, row by row. None if a row has too many."""
    if not edits:
        return Patches()
    spans, order = merged([spans for spans, _ in edits])
    counts = np.bincount(spans.rows, minlength=len(column))
    if (most := counts.max(initial=0)) > _MOST_PATCHES:
        return None
    texts = pa.concat_arrays(_as_column(new, len(it)) for it, new in edits)
    following = counts.cumsum()[spans.rows] - np.arange(1, len(spans) + 1)
    edges, patches = edges_of(column), Patches()
    for slot in reversed(range(most)):
        own = spans[is_own := following == slot]
        new = texts.take(columns.row_numbers(order[is_own]))
        starts, stops, sizes = np.zeros((3, len(column)), np.int64)
        rows, firsts = own.rows, edges[own.rows]
        starts[rows], stops[rows] = own.starts - firsts, own.stops - firsts
        sizes[rows] = columns.sizes_of(new)
        new = columns.cut(columns.data_of(new), columns.offsets_from(sizes))
        patches.append(Patch(starts, stops, new))
    return patches


def _as_column(texts: Column | bytes, count: int) -> Column:
    if isinstance(texts, bytes):
        return columns.cut(texts * count, np.arange(count + 1) * len(texts))
    return texts


def _common(*sizes: Numbers) -> int:
    """The size that all have, or 0."""
    size = int(sizes[0][0]) if len(sizes[0]) else 0
    return size if all((it == size).all() for it in sizes) else 0


def _overwritten(column: Column, changes: Sequence[tuple[Spans, Column]]) -> Column:
    data = scratch(len(source := columns.data_of(column)))
    data[:] = source
    for spans, texts in changes:
        view = windows(data, int(spans.stops[0] - spans.starts[0]))
        view[spans.starts] = np.frombuffer(columns.data_of(texts), view.dtype)
    return columns.cut(data, edges_of(column))


def _spliced(column: Column, changes: Sequence[tuple[Spans, Column]]) -> Column:
    spans, order = merged([spans for spans, _ in changes])
    old = _cut_at(columns.data_of(column), spans)
    pieces = np.arange(len(old))
    pieces[1::2] = len(old) + order
    new = pa.concat_arrays([old, *(texts for _, texts in changes)]).take(
        columns.row_numbers(pieces)
    )
    growth = columns.offsets_from(columns.sizes_of(new)[1::2] - (spans.stops - spans.starts))
    spans_before = columns.offsets_from(np.bincount(spans.rows, minlength=len(column)))
    return columns.cut(columns.data_of(new), edges_of(column) + growth[spans_before])


def _cut_at(data: memoryview, spans: Spans) -> Column:
    """The spans as the odd rows of a column, and what lies between them as the even ones."""
    cuts = np.empty(2 * len(spans) + 2, np.int64)
    cuts[0], cuts[1:-1:2], cuts[2:-1:2], cuts[-1] = 0, spans.starts, spans.stops, len(data)
    return columns.cut(data, cuts)
