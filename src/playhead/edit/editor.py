"""Edits one field after another. Fields that lie apart share one search and one copy."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.edit.fields import dropping, overlap, setting
from playhead.edit.scan import Scan
from playhead.edit.spans import Edit, Spans, edges_of, replaced
from playhead.tape.patches import Patches
from playhead.tape.source import LinesInFile


class Editor:
    def __init__(self, payloads: Column, forms: Numbers | int) -> None:
        self._payloads, self._forms = payloads, forms
        # How many bytes at the two ends of each payload no edit has touched.
        self._heads, self._tails = columns.sizes_of(payloads), columns.sizes_of(payloads)
        self._scan: Scan | None = None
        self._waiting: list[Edit] = []
        self._paths: list[str] = []  # of the edits that wait

    def scan(self, path: str = "") -> Scan:
        """One in which this field is as the edits so far have left it."""
        if any(overlap(path, it) for it in self._paths):
            self._apply()
        self._scan = self._scan or Scan(self._payloads, self._forms)
        return self._scan

    def replace(self, path: str, values: Spans, tokens: Column) -> None:
        """`values` are from `scan(path)`. Members are set and dropped only after this."""
        self._add(path, [(values, tokens)])

    def set(self, path: str, token: bytes) -> None:
        self._change_members(path, lambda scan: setting(scan, path, token))

    def drop(self, path: str) -> int:
        """Returns in how many places the field was found."""
        return self._change_members(path, lambda scan: dropping(scan, path))

    def result(self, stored: Column | LinesInFile) -> Column | LinesInFile:
        """`stored` is what it began with. Lines stay in their file, if half of them stays."""
        # One byte more, or an edit at the end of a middle would be where the next one's begins.
        sizes, heads = columns.sizes_of(self._payloads), self._heads - 1
        tails = np.minimum(self._tails, sizes - heads)
        if not isinstance(stored, LinesInFile) or 2 * (heads + tails).sum() < stored.sizes.sum():
            return replaced(self._payloads, *self._waiting)
        starts = edges_of(self._payloads)[:-1] + heads
        middles = columns.excerpts(columns.data_of(self._payloads), starts, sizes - heads - tails)
        moves = edges_of(middles)[:-1] - starts
        texts = replaced(middles, *((it.moved(moves), new) for it, new in self._waiting))
        return replace(stored, patches=Patches(heads, stored.sizes - tails, texts))

    def _change_members(self, path: str, edits_in: Callable[[Scan], list[Edit]]) -> int:
        edits = edits_in(scan := self.scan(path))
        # Neighbours share a comma, so one of them must see what the other has done.
        if any(_touch(scan, new, old) for new, _ in edits for old, _ in self._waiting):
            self._apply()
            edits = edits_in(self.scan())
        self._add(path, edits)
        return sum(len(spans) for spans, _ in edits)

    def _add(self, path: str, edits: list[Edit]) -> None:
        edges = edges_of(self._payloads)
        for spans, _ in edits:
            np.minimum.at(self._heads, spans.rows, spans.starts - edges[spans.rows])
            np.minimum.at(self._tails, spans.rows, edges[spans.rows + 1] - spans.stops)
        self._waiting += [edit for edit in edits if edit[0]]
        self._paths.append(path)

    def _apply(self) -> None:
        if self._waiting:
            self._payloads, self._scan = replaced(self._payloads, *self._waiting), None
        self._waiting, self._paths = [], []


def _touch(scan: Scan, some: Spans, others: Spans) -> bool:
    """Whether one of each overlap, or have only white space between them."""
    if not some:
        return False
    begun = others.starts.searchsorted(scan.past_spaces(some.stops), "right")
    ended = scan.past_spaces(others.stops).searchsorted(some.starts)
    return bool((begun > ended).any())
