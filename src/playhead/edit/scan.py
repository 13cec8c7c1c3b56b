"""Finds a field in every payload of a batch at once, without parsing the rest.

A name is searched for as bytes. Quotes and braces are counted only where that leaves doubt.
"""

import json
from collections.abc import Callable
from functools import cached_property

import msgspec
import numpy as np

from playhead.core import columns, json_text
from playhead.core.columns import Column, Numbers, windows
from playhead.core.payloads import Form
from playhead.edit.spans import Spans, edges_of, merged, scratch

_QUOTE, _BACKSLASH, _COLON, _OPEN, _CLOSE = b'"\\:{}'
_WINDOW = 40  # most values end within this many bytes


def _is_space(data: Numbers) -> Numbers:
    """Outside strings, nothing else is below "!" but the zeros that `Scan` writes."""
    return (data <= ord(" ")) & (data > 0)


def _ends_a_number(data: Numbers) -> Numbers:
    return np.asarray((data == ord(",")) | (data == _CLOSE) | (data <= ord(" ")))


def _pieces(text: bytes, size: int) -> list[int]:
    offsets = range(min(size, len(text) - size + 1))
    return [int.from_bytes(text[offset : offset + size], "little") for offset in offsets]


def _are_objects(payloads: Column, forms: Numbers | int) -> Numbers:
    forms = np.broadcast_to(forms, len(payloads))
    found = np.array(forms <= Form.OBJECT)
    if len(rows := np.flatnonzero(forms == Form.ANY)):
        found[rows] = list(map(_is_object, payloads.take(columns.row_numbers(rows)).to_pylist()))
    return found


def _is_object(payload: bytes | None) -> bool:
    try:
        return json_text.checked(payload or b"").lstrip().startswith(b"{")
    except json_text.BadJson:
        return False


class Members(msgspec.Struct, frozen=True):
    """The members of one name in some objects."""

    objects: Numbers  # the number of the object that each is in
    names: Numbers  # where each begins
    values: Spans


class Scan:
    """A payload that is no JSON object has no fields."""

    def __init__(self, payloads: Column, forms: Numbers | int) -> None:
        self.payloads = payloads
        self.is_object = is_object = _are_objects(payloads, forms)
        self._source, self._edges = columns.data_of(payloads), edges_of(payloads)
        # A copy in which every quote begins or ends a string, with room for a window at its end.
        self.data = data = scratch((len(self._source) + _WINDOW + 8) // 4 * 4)
        data[: len(self._source)], data[len(self._source) :] = self._source, 0
        if not is_object.all():
            data[np.flatnonzero(np.repeat(~is_object, np.diff(self._edges)))] = 0
        self._found: dict[str, Spans] = {}
        self._escapes = self._find_escapes()
        escaped = self._escapes + 1
        data[escaped[data[escaped] == _QUOTE]] = _BACKSLASH

    def find(self, path: str) -> Spans:
        """Every value at a dotted path. A name may repeat, and may itself hold the dots."""
        if path not in self._found:
            self._found[path] = merged([members.values for members in self.members_at(path)])[0]
        return self._found[path]

    def members_at(self, path: str, *, shadowed: bool = True) -> list[Members]:
        """By depth. `shadowed` are those in an object whose name is repeated after it."""
        found, objects, depth = [], self.roots, 1
        while objects:
            found.append(self.members(objects, depth, path))
            head, dot, path = path.partition(".")
            if not dot:
                break
            values = self.members(objects, depth, head).values
            values = values if shadowed else values.last_in_each_row()
            objects, depth = values[self.are_objects(values)], depth + 1
        return found

    @cached_property
    def roots(self) -> Spans:
        rows = np.flatnonzero(self.is_object)
        starts, lasts = self._edges[rows], self._edges[rows + 1] - 1
        if (self.data[starts] != _OPEN).any():
            starts = self._next(starts, lambda it: it == _OPEN)
        return Spans(rows, starts, self.past_spaces(lasts, -1) + 1)

    def are_objects(self, values: Spans) -> Numbers:
        are: Numbers = self.data[values.starts] == _OPEN
        return are

    def lists_of_objects(self, values: Spans) -> Spans:
        """Those values that are a list with an object somewhere in it."""
        if not len(lists := values[self.data[values.starts] == ord("[")]):
            return lists
        braces = self._braces[0]
        return lists[braces.searchsorted(lists.starts) < braces.searchsorted(lists.stops)]

    def texts_and_numbers(self, values: Spans) -> Spans:
        """Those values that are a number, or a string that is not empty."""
        firsts = self.data[values.starts]
        is_text = (firsts == _QUOTE) & (values.stops - values.starts > len('""'))
        is_number = (firsts >= ord("0")) & (firsts <= ord("9")) | (firsts == ord("-"))
        return values[is_text | is_number]

    def members(self, objects: Spans, depth: int, name: str) -> Members:
        """`objects` all lie at one depth, which is 1 for whole payloads."""
        names, colons = self._names(name)
        if (
            len(names) == len(objects)
            and ((names > objects.starts) & (names < objects.stops)).all()
        ):
            owners = np.arange(len(names))  # the usual case, for which searching is slow
        else:
            owners = objects.starts.searchsorted(names) - 1
        if len(names):
            own = (owners >= 0) & (names < objects.stops[owners]) & (self._depths(names) == depth)
            if not own.all():
                names, colons, owners = names[own], colons[own], owners[own]
        starts = self.past_spaces(colons + 1)
        return Members(owners, names, Spans(objects.rows[owners], starts, self._ends(starts)))

    def past_spaces(self, places: Numbers, step: int = 1) -> Numbers:
        """The nearest place that holds no white space, forwards or backwards from each."""
        for _ in range(2):
            if not (at_space := _is_space(self.data[places])).any():
                return places
            places = places + step * at_space
        filled = np.flatnonzero(~_is_space(self.data))
        nearest = filled.searchsorted(places, "left" if step > 0 else "right") - (step < 0)
        return filled.take(nearest)

    def _names(self, name: str) -> tuple[Numbers, Numbers]:
        """Where the name stands at any depth, however it is spelled, and where its colon does."""
        spelled = json.dumps(name, ensure_ascii=False).encode(errors="backslashreplace")
        starts = np.empty(0, np.int64) if b"\\" in spelled else self._occurrences(spelled)
        if name[:1] in ",:]} " and len(starts):  # it may be what stands between two strings
            starts = starts[~self._are_in_strings(starts)]
        colons = self.past_spaces(starts + len(spelled))
        if len(self._escapes):
            more_starts, more_colons = self._escaped_names(name, spelled)
            starts, colons = (
                np.sort(np.r_[starts, more_starts]),
                np.sort(np.r_[colons, more_colons]),
            )
        is_name = self.data[colons] == _COLON
        return starts[is_name], colons[is_name]

    def _occurrences(self, text: bytes) -> Numbers:
        """Wherever a text begins, one of its first few pieces is an aligned word of the data."""
        size = next(it for it in (4, 2, 1) if len(set(_pieces(text, it))) == it)
        words, pieces = self.data.view(f"<u{size}"), _pieces(text, size)
        is_piece, is_this = scratch(2 * len(words)).view(bool).reshape(2, -1)
        np.equal(words, pieces[0], out=is_piece)
        for piece in pieces[1:]:
            is_piece |= np.equal(words, piece, out=is_this)
        if not len(near := np.flatnonzero(is_piece)):
            return near
        found, starts = words.take(near), near * size
        for offset, piece in enumerate(pieces[1:], 1):
            starts -= offset * (found == piece)
        starts = starts[slice(*starts.searchsorted((0, len(self.data) - len(text))))]
        if not len(starts):
            return starts
        return starts.compress(windows(self.data, len(text))[starts].view(f"S{len(text)}") == text)

    def _escaped_names(self, name: str, spelled: bytes) -> tuple[Numbers, Numbers]:
        data, escapes = self.data, self._escapes
        if spelled.isascii() and b"\\" not in spelled and b"/" not in spelled:
            # Only \u0000 to \u007f can stand for one of its characters.
            escapes = escapes[windows(data, 3)[escapes + 1].view("S3") == b"u00"]
            escapes = escapes[data[escapes + 4] < ord("8")]
        if not len(escapes):
            return escapes, escapes
        closing = np.unique(self._quotes.searchsorted(escapes))
        starts, stops = self._quotes[closing - 1], self._quotes[closing] + 1
        colons = self.past_spaces(stops)
        same = [
            number
            for number in np.flatnonzero(data[colons] == _COLON).tolist()
            if json.loads(bytes(self._source[starts[number] : stops[number]])) == name
        ]
        return starts[same], colons[same]

    @cached_property
    def _quotes(self) -> Numbers:
        return np.flatnonzero(self._is(_QUOTE))

    def _are_in_strings(self, places: Numbers) -> Numbers:
        """Whether an odd number of quotes lies before each of these rising places."""
        cuts = np.r_[0, places]
        odd = np.bitwise_xor.reduceat(self._is(_QUOTE).view(np.uint8), cuts)[:-1]
        return np.bitwise_xor.accumulate(odd).astype(bool)

    def _depths(self, places: Numbers) -> Numbers | int:
        if self._is_flat:
            return 1
        braces, depths = self._braces
        return depths.take(braces.searchsorted(places) - 1)

    @cached_property
    def _is_flat(self) -> bool:
        return int(np.count_nonzero(self._is(_OPEN))) == len(self.roots)

    @cached_property
    def _braces(self) -> tuple[Numbers, Numbers]:
        return self._nesting(_OPEN, _CLOSE)

    def _nesting(self, opening: int, closing: int) -> tuple[Numbers, Numbers]:
        """Where the brackets of one kind are, and how many are open after each."""
        is_bracket = self._is(opening)
        places = np.flatnonzero(np.logical_or(is_bracket, self._is(closing), out=is_bracket))
        places = places[~self._are_in_strings(places)]
        return places, np.where(self.data[places] == opening, 1, -1).cumsum()

    def _ends(self, starts: Numbers) -> Numbers:
        """Where the values that begin at these places end."""
        firsts, stops = self.data[starts], np.empty_like(starts)
        is_number = np.ones(len(starts), bool)  # or true, false or null
        for first in b'"{[':
            if (chosen := firsts == first).any():
                is_number &= ~chosen
                stops[chosen] = self._closing(starts[chosen], first) + 1
        if is_number.any():
            stops[is_number] = self._next(starts[is_number], _ends_a_number)
        return stops

    def _closing(self, starts: Numbers, opening: int) -> Numbers:
        if opening == _QUOTE:
            return self._next(starts + 1, lambda it: it == _QUOTE)
        places, depths = self._braces if opening == _OPEN else self._nesting(*b"[]")
        # Among the brackets of one level, each that opens is followed by its own that closes.
        by_level = np.argsort(depths + (self.data[places] != opening), kind="stable")
        partners = np.empty_like(places)
        partners[by_level[::2]] = places[by_level[1::2]]
        return partners.take(places.searchsorted(starts))

    def _next(self, places: Numbers, is_wanted: Callable[[Numbers], Numbers]) -> Numbers:
        """The first wanted byte at or after each place."""
        ahead = windows(self.data, _WINDOW)[places].view(np.uint8).reshape(-1, _WINDOW)
        found: Numbers = places + is_wanted(ahead).argmax(axis=1)
        if (far := ~is_wanted(self.data[found])).any():
            wanted = np.flatnonzero(is_wanted(self.data))
            found[far] = wanted[wanted.searchsorted(places[far])]
        return found

    def _find_escapes(self) -> Numbers:
        """The backslashes that begin an escape: every other one in a run."""
        if not (is_backslash := self._is(_BACKSLASH)).any():
            return np.empty(0, np.int64)
        places = np.flatnonzero(is_backslash)
        run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
        return places.compress((places - run_starts) % 2 == 0)

    def _is(self, byte: int) -> Numbers:
        equal: Numbers = np.equal(self.data, byte, out=scratch(len(self.data)).view(bool))
        return equal
