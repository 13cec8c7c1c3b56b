"""The record of what a target has of a scenario. It only grows, a page at a time."""

import json
from collections.abc import Callable
from itertools import count
from typing import Any

import msgspec
import xxhash

from playhead.core.errors import BadInput
from playhead.core.text import iso_time, shortened
from playhead.core.times.instants import parse_instant
from playhead.flows.slicing import Slice

RECORD_VERSION = 1
_PAGE_CHARACTERS = 4800  # a Prefect variable holds 5,000


class _Page(msgspec.Struct, kw_only=True):
    version: int = RECORD_VERSION
    scenario: str
    target: str
    slices: list[tuple[str, str, dict[str, str]]] = []  # start, end, and a digest for each stream


class Record:
    """`read` and `write` take the name of a page. `read` gives None for one that is not there."""

    def __init__(
        self,
        scenario: str,
        target: str,
        read: Callable[[str], Any],
        write: Callable[[str, Any], None],
    ) -> None:
        self.name = f"playhead-backfill-{mark_of([scenario, target])}"
        self._about = shortened(scenario), shortened(target, 120)
        self._read, self._write = read, write
        self._pages: list[_Page] = []
        self._catch_up()

    def slices(self) -> list[Slice]:
        return [
            Slice(parse_instant(start, "", "start"), parse_instant(end, "", "end"), digests)
            for page in self._pages
            for start, end, digests in page.slices
        ]

    def add(self, delivered: Slice) -> None:
        self._catch_up()
        first_changed = max(len(self._pages) - 1, 0)
        bounds = iso_time(delivered.start), iso_time(delivered.end)
        for stream, digest in delivered.digests.items():
            if not self._has_room_for([*bounds, {stream: digest}]):
                self._pages.append(_Page(scenario=self._about[0], target=self._about[1]))
            rows = self._pages[-1].slices
            # A row is never overwritten: the target still has what an earlier one says.
            if not rows or rows[-1][:2] != bounds or stream in rows[-1][2]:
                rows.append((*bounds, {}))
            rows[-1][2][stream] = digest
        for number in range(first_changed, len(self._pages)):
            self._write(f"{self.name}-{number}", _as_json(self._pages[number]))

    def _has_room_for(self, row: object) -> bool:
        pages = self._pages[-1:]
        return bool(pages) and len(json.dumps([_as_json(pages[0]), row])) <= _PAGE_CHARACTERS

    def _catch_up(self) -> None:
        """Read the last page again and all after it, which another backfill may have added."""
        del self._pages[-1:]
        for number in count(len(self._pages)):
            if (stored := self._read(f"{self.name}-{number}")) is None:
                return
            self._pages.append(_parsed(stored, f"{self.name}-{number}"))


def mark_of(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(value, order="sorted"))


def _as_json(page: _Page) -> Any:
    return msgspec.json.decode(msgspec.json.encode(page))


def _parsed(stored: Any, name: str) -> _Page:
    if isinstance(stored, dict) and stored.get("version") != RECORD_VERSION:
        raise BadInput(
            f"The Prefect variable {name} is a backfill record of version {stored.get('version')}, "
            f"and this Playhead reads version {RECORD_VERSION}. Upgrade Playhead."
        )
    try:
        return msgspec.convert(stored, _Page)
    except msgspec.ValidationError as error:
        raise BadInput(
            f"The Prefect variable {name} is no backfill record ({error}). "
            "Delete it to have its slices sent again."
        ) from None
