"""The record of what a target has acknowledged of a scenario. It only grows, a page at a time."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import msgspec
import xxhash

from playhead.backfill.slicing import Slice
from playhead.core.errors import BadInput
from playhead.core.text import iso_time, shortened
from playhead.core.times.instants import parse_instant
from playhead.read.decisions import Decisions
from playhead.targets import Target

RECORD_VERSION = 2
_PAGE_CHARACTERS = 4800  # a Prefect variable holds 5,000

Stored = TypeVar("Stored")


class Sending(msgspec.Struct, frozen=True, array_like=True):
    """How a slice got to the target. Times are whole seconds since 1970, or 0 if not known."""

    began: int = 0
    ended: int = 0
    is_verified: bool = False
    shape: str = ""  # the mark of the options that digests do not show


@dataclass(frozen=True)
class Entry:
    slice: Slice
    sending: Sending | None  # None in version 1


class _Row(msgspec.Struct, array_like=True):
    start: str
    end: str
    digests: dict[str, str]
    sending: Sending | None = None


class _Page(msgspec.Struct, kw_only=True):
    version: int = RECORD_VERSION
    scenario: str
    target: str
    slices: list[_Row] = []


class _HeadPage(msgspec.Struct, kw_only=True):
    version: int = RECORD_VERSION
    pages: int
    text: str  # a part of `_Head`, which a table of many columns makes too long for one


class _Head(msgspec.Struct):
    # New whenever the record is begun, so that it does not go on from what a deleted one left.
    generation: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    decisions: dict[str, dict[str, Any]] = {}


class Ledger:
    """`read` and `write` take the name of a page. `read` gives None for one that is not there."""

    def __init__(
        self,
        scenario: str,
        target: Target,
        read: Callable[[str], Any],
        write: Callable[[str, Any], None],
    ) -> None:
        self.name, self.name_in_version_1 = (
            f"playhead-backfill-{mark_of([scenario, it])}"
            for it in (target.identity, target.address)
        )
        self._about = shortened(scenario), shortened(target.address, 120)
        self._read, self._write = read, write
        self._pages: list[_Page] = list(self._pages_from(self.name, 0))
        self._older = []  # version 1 knew a target by its address alone
        if self.name_in_version_1 != self.name:
            self._older = [
                it for it in self._pages_from(self.name_in_version_1, 0) if it.version == 1
            ]
        self._head, self._has_head = self._read_head()

    @property
    def generation(self) -> str:
        return self._head.generation

    def pinned(self, force: bool) -> dict[str, Decisions]:
        """How each stream was read, since what was delivered must not be spelled otherwise now."""
        stored = self._head.decisions if (self._pages or self._older) and not force else {}
        return {name: Decisions.restored(it) for name, it in stored.items()}

    def entries(self) -> list[Entry]:
        return [
            Entry(Slice(_instant(row.start), _instant(row.end), row.digests), row.sending)
            for page in (*self._older, *self._pages)
            for row in page.slices
        ]

    def keep_decisions(self, decisions: Mapping[str, Decisions]) -> None:
        stored = {name: it.stored() for name, it in decisions.items() if it != Decisions()}
        if self._has_head and stored.items() <= self._head.decisions.items():
            return
        self._head.decisions |= stored
        text, size = json.dumps(msgspec.to_builtins(self._head)), _PAGE_CHARACTERS // 2
        parts = [text[start : start + size] for start in range(0, len(text), size)]
        for number, part in reversed(list(enumerate(parts))):
            page = _HeadPage(pages=len(parts), text=part)
            self._write(f"{self.name}-types-{number}", msgspec.to_builtins(page))
        self._has_head = True

    def add(self, entries: Iterable[Entry]) -> None:
        # Another backfill may have added to the last page, and pages after it.
        self._pages[-1:] = self._pages_from(self.name, max(len(self._pages) - 1, 0))
        changed, room = set(), self._room()
        for entry in entries:
            bounds = iso_time(entry.slice.start), iso_time(entry.slice.end)
            row = None
            for stream, digest in entry.slice.digests.items():
                new = _Row(*bounds, {}, entry.sending)
                size = len(json.dumps({stream: digest}))
                if room < size + (0 if row else _size_of(new)):
                    self._pages.append(_Page(scenario=self._about[0], target=self._about[1]))
                    room, row = self._room(), None
                if row is None:
                    self._pages[-1].slices.append(row := new)
                    room -= _size_of(new)
                row.digests[stream] = digest
                room -= size
                changed.add(len(self._pages) - 1)
        for number in sorted(changed):
            self._write(f"{self.name}-{number}", msgspec.to_builtins(self._pages[number]))

    def _room(self) -> int:
        """On the last page. One of version 1 is left as it is."""
        if not self._pages or self._pages[-1].version < RECORD_VERSION:
            return 0
        return _PAGE_CHARACTERS - _size_of(self._pages[-1])

    def _pages_from(self, name: str, first: int) -> Iterator[_Page]:
        for number in count(first):
            if (page := self._page(f"{name}-{number}", _Page)) is None:
                return
            yield page

    def _read_head(self) -> tuple[_Head, bool]:
        if (first := self._page(f"{self.name}-types-0", _HeadPage)) is None:
            return _Head(), False
        rest = (self._page(f"{self.name}-types-{it}", _HeadPage) for it in range(1, first.pages))
        try:
            text = "".join(page.text for page in (first, *rest) if page)
            return msgspec.json.decode(text, type=_Head), True
        except msgspec.DecodeError:
            raise BadInput(
                f"The Prefect variables {self.name}-types-* are not whole. Delete them."
            ) from None

    def _page(self, name: str, kind: type[Stored]) -> Stored | None:
        if (stored := self._read(name)) is None:
            return None
        if isinstance(stored, dict) and stored.get("version") not in range(1, RECORD_VERSION + 1):
            raise BadInput(
                f"The Prefect variable {name} is a backfill record of version "
                f"{stored.get('version')}, and this Playhead reads versions 1 to {RECORD_VERSION}. "
                "Upgrade Playhead."
            )
        try:
            return msgspec.convert(stored, kind)
        except msgspec.ValidationError as error:
            raise BadInput(
                f"The Prefect variable {name} is no backfill record ({error}). "
                "Delete it to have its slices, and all that were recorded later, sent again."
            ) from None


def mark_of(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(value, order="sorted"))


def _instant(text: str) -> int:
    return parse_instant(text, "", "start")


def _size_of(value: object) -> int:
    return len(json.dumps(msgspec.to_builtins(value))) + len(", ")
