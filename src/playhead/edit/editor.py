"""Edits one field after another. Fields that lie apart share one search and one copy."""

from collections.abc import Callable
from dataclasses import replace

from playhead.core.columns import Column, Numbers
from playhead.edit.fields import dropping, overlap, setting
from playhead.edit.scan import Scan
from playhead.edit.spans import Edit, Spans, as_patches, replaced
from playhead.tape.source import LinesInFile


class Editor:
    def __init__(self, payloads: Column, forms: Numbers | int) -> None:
        self._payloads, self._forms = payloads, forms
        self._is_as_read = True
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
        """`stored` is what it began with. Lines stay in their file if they can."""
        can_stay = self._is_as_read and isinstance(stored, LinesInFile) and stored.are_dense()
        if can_stay and (patches := as_patches(self._payloads, self._waiting)) is not None:
            return replace(stored, patches=patches)
        return replaced(self._payloads, *self._waiting)

    def _change_members(self, path: str, edits_in: Callable[[Scan], list[Edit]]) -> int:
        edits = edits_in(scan := self.scan(path))
        # Neighbours share a comma, so one of them must see what the other has done.
        if any(_touch(scan, new, old) for new, _ in edits for old, _ in self._waiting):
            self._apply()
            edits = edits_in(self.scan())
        self._add(path, edits)
        return sum(len(spans) for spans, _ in edits)

    def _add(self, path: str, edits: list[Edit]) -> None:
        self._waiting += [edit for edit in edits if edit[0]]
        self._paths.append(path)

    def _apply(self) -> None:
        if self._waiting:
            self._payloads, self._scan = replaced(self._payloads, *self._waiting), None
            self._is_as_read = False
        self._waiting, self._paths = [], []


def _touch(scan: Scan, some: Spans, others: Spans) -> bool:
    """Whether one of each overlap, or have only white space between them."""
    if not some:
        return False
    begun = others.starts.searchsorted(scan.past_spaces(some.stops), "right")
    ended = scan.past_spaces(others.stops).searchsorted(some.starts)
    return bool((begun > ended).any())
