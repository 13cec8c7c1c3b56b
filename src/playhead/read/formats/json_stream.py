"""The events in JSON documents of any size, a few megabytes at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, BinaryIO

import msgspec
import numpy as np

from playhead.core import json_text
from playhead.core.columns import Numbers, line_ends
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.limits import MEGABYTE, RECORD_BYTES
from playhead.read.files import DataFile
from playhead.read.formats.json_records import token_at

PIECE_BYTES = 2 * MEGABYTE
WRAPPERS = ("records", "Records")
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
_KEY = re.compile(rb'"([^"\\]+)"\s*:\s*\Z')
_MAY_HOLD_EVENTS = re.compile(rb'ecords"|FeatureCollection')


def element_pieces(file: DataFile, field: str = "") -> Iterator[list[msgspec.Raw]]:
    """Documents may follow each other. `field` names the array of events in each."""
    with file.path.open("rb") as stream:
        yield from _Reader(file.name, stream, field).pieces()


def value_ends(text: bytes) -> Numbers:
    """Where each object or array at the top of the text ends."""
    places, depths = _brackets(text)
    ends: Numbers = places[depths == 0] + 1
    return ends


def _brackets(text: bytes) -> tuple[Numbers, Numbers]:
    """Where the brackets outside strings are, and how deep the text is after each."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    data = np.frombuffer(text, np.uint8)
    folded = data | 0x20  # folds [ ] onto { }
    places = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
    places = places[np.flatnonzero(data == ord('"')).searchsorted(places) % 2 == 0]
    return places, np.where(folded[places] == ord("{"), 1, -1).cumsum()


class _Reader:
    """It only cuts the text after brackets. msgspec checks and splits each piece."""

    def __init__(self, name: str, stream: BinaryIO, field: str) -> None:
        self._name, self._stream, self._field = name, stream, field
        self._text, self._line = stream.read(len(BOM_UTF8)).removeprefix(BOM_UTF8), 1

    def pieces(self) -> Iterator[list[msgspec.Raw]]:
        while self._fill(PIECE_BYTES) or self._text:
            if self._text[:1].isspace():
                self._take(len(self._text) - len(self._text.lstrip()))
            elif len(ends := value_ends(self._text)):
                yield self._documents(ends)
            elif self._text.startswith(b"["):
                self._take(1)
                for elements in self._array():
                    yield self._events_in(elements) if self._field else elements
            elif len(self._text) > RECORD_BYTES:
                yield from self._large_document()
            else:
                self._read_on()

    def _fill(self, size: int) -> bool:
        """Whether more was read."""
        more = self._stream.read(max(size - len(self._text), 0))
        self._text += more
        return bool(more)

    def _read_on(self) -> None:
        """For a value that does not end in the text at hand."""
        if len(self._text) > RECORD_BYTES:
            raise self._too_large()
        if not self._fill(min(2 * len(self._text), RECORD_BYTES) + 1):
            self._checked(self._text, self._line)
            raise BadInput("holds no array of records.", place=self._name, line=self._line)

    def _take(self, size: int) -> bytes:
        taken, self._text = self._text[:size], self._text[size:]
        self._line += line_ends(taken)
        return taken

    def _checked(self, text: bytes, line: int) -> bytes:
        try:
            return json_text.checked(text)
        except json_text.BadJson as error:
            raise self._broken(error, text, line) from None

    def _broken(self, error: json_text.BadJson, text: bytes, line: int) -> BadInput:
        return BadInput(
            f"{error}.", place=self._name, line=line + text.count(b"\n", 0, error.offset)
        )

    def _documents(self, ends: Numbers) -> list[msgspec.Raw]:
        line, text = self._line, self._take(int(ends[-1]))
        each = (text[start:stop] for start, stop in pairwise([0, *ends.tolist()]))
        documents = _ELEMENTS.decode(self._checked(b"[%b]" % b",".join(each), line))
        if not (self._field or b"[" in text):
            return documents
        events = []
        for document in documents:
            if memoryview(document)[0] != ord("["):
                events += self._events_in([document])
            else:
                elements = _ELEMENTS.decode(document)
                events += self._events_in(elements) if self._field else elements
        return events

    def _events_in(self, documents: list[msgspec.Raw]) -> list[msgspec.Raw]:
        events = []
        for document in documents:
            field = self._field or _own_field(document)
            try:
                events += _ELEMENTS.decode(token_at(document, field)) if field else [document]
            except msgspec.ValidationError:
                reason = f"a document has no array {field!r}. Name the one with its events in "
                raise BadInput(reason, Setting("records"), ".", place=self._name) from None
        return events

    def _array(self) -> Iterator[list[msgspec.Raw]]:
        """The elements of an array whose bracket was just taken."""
        lead = b"["
        while True:
            self._fill(PIECE_BYTES)
            places, depths = _brackets(self._text)
            closing, ends = places[depths < 0], places[depths == 0]
            if not len(closing) and not len(ends):
                self._read_on_in_array(lead)
                continue
            line = self._line
            text = self._take(closing[0] + 1) if len(closing) else self._take(ends[-1] + 1) + b"]"
            yield _ELEMENTS.decode(self._checked(lead + text, line))[len(lead) - 1 :]
            if len(closing):
                return
            lead = b"[0"  # the rest begins with a comma

    def _read_on_in_array(self, lead: bytes) -> None:
        self._text = lead + self._text
        self._read_on()
        self._text = self._text[len(lead) :]

    def _large_document(self) -> Iterator[list[msgspec.Raw]]:
        """Its array of events is read in pieces, and the rest with a 0 in place of them."""
        wanted = (self._field.rpartition(".")[2],) if self._field else ("features", *WRAPPERS)
        arrays = self._arrays(self._field.count(".") + 1)
        if not (key := next((it for it in wanted if it in arrays), "")):
            raise self._too_large(*list(arrays)[-1:])
        head = self._take(arrays[key] + 1)
        yield from self._array()
        self._text, self._line = head + b"0]" + self._text, self._line - head.count(b"\n")
        while not len(ends := value_ends(self._text)):
            self._read_on()
        if list(map(bytes, self._documents(ends[:1]))) != [b"0"]:
            raise self._too_large(key)

    def _arrays(self, level: int) -> dict[str, int]:
        """The keys at a level of the document at hand that hold arrays, and where those begin."""
        places, depths = _brackets(self._text)
        is_array = np.frombuffer(self._text, np.uint8)[places] == ord("[")
        return {
            key[1].decode(errors="replace"): place
            for place in places[is_array & (depths == level + 1)].tolist()
            if (key := _KEY.search(self._text, max(place - 300, 0), place))
        }

    def _too_large(self, *arrays: str) -> BadInput:
        try:
            json_text.checked(self._text if len(self._text) > RECORD_BYTES else b"0")
        except json_text.BadJson as error:
            if error.offset < RECORD_BYTES // 2:  # broken, and not just cut where reading stopped
                return self._broken(error, self._text, self._line)
        hints: list[Words] = []
        for key in () if self._field else arrays:
            hints += (f' If "{key}" holds its events, try ', Setting("records", key))
        return BadInput(f"a value {json_text.TOO_LARGE}.", *hints, place=self._name)


def _own_field(document: Any) -> str:
    """The array of events that a document has by its shape alone, if any."""
    if not _MAY_HOLD_EVENTS.search(document):
        return ""
    try:
        fields = json_text.FIELDS.decode(document)
    except msgspec.ValidationError:
        return ""
    if bytes(fields.get("type", b"")) == b'"FeatureCollection"':
        return "features"
    return next((key for key in WRAPPERS if fields.keys() == {key}), "")
