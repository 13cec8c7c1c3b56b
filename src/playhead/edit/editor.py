"""Edits one field after another. Fields that lie apart share one search and one copy."""

import numpy as np

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.edit.fields import dropping, overlap, setting
from playhead.edit.scan import Scan
from playhead.edit.spans import Edit, Spans, edges_of, replaced
from playhead.tape.source import Edited


class Editor:
    def __init__(self, payloads: Column, forms: Numbers | int) -> None:
        self._payloads, self._forms = payloads, forms
        self._heads, self._tails = columns.sizes_of(payloads), columns.sizes_of(payloads)
        self._scan: Scan | None = None
        self._waiting: list[Edit] = []
        self._replaced: list[str] = []  # the paths of the values that wait

    def scan(self, path: str = "") -> Scan:
        """One in which this field is as the edits so far have left it."""
        if any(overlap(path, it) for it in self._replaced):
            self._apply()
        self._scan = self._scan or Scan(self._payloads, self._forms)
        return self._scan

    def replace(self, path: str, values: Spans, tokens: Column) -> None:
        """`values` are from `scan(path)`."""
        self._waiting.append((values, tokens))
        self._replaced.append(path)

    def set(self, path: str, token: bytes) -> None:
        self._apply(*setting(self.scan(path), path, token))

    def drop(self, path: str) -> int:
        """Returns how often the field was found."""
        edits, count = dropping(self.scan(path), path)
        self._apply(*edits)
        return count

    def result(self) -> Edited:
        self._apply()
        unchanged = columns.sizes_of(self._payloads) - self._heads
        return Edited(self._payloads, self._heads, np.minimum(self._tails, unchanged))

    def _apply(self, *more: Edit) -> None:
        edits, edges = [*self._waiting, *more], edges_of(self._payloads)
        for spans, _ in edits:
            np.minimum.at(self._heads, spans.rows, spans.starts - edges[spans.rows])
            np.minimum.at(self._tails, spans.rows, edges[spans.rows + 1] - spans.stops)
        if (payloads := replaced(self._payloads, *edits)) is not self._payloads:
            self._payloads, self._scan = payloads, None
        self._waiting, self._replaced = [], []
