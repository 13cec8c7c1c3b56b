"""Tells from digests alone whether a stream's events in a slice are ones that were delivered.

A digest is a sum over events, so those of the parts add up to that of the whole. That is what
lets files be deleted, split, joined or renamed without anything being sent again.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from playhead.order import Timeline

# For each stream, in hex with spaces between: the digest of its events from each file.
Digests: TypeAlias = dict[str, str]

_MOST_FILES = 48  # beyond it, one digest stands for all, so that the record stays small
_MOST_COMBINED = 10


def digests_of(timeline: Timeline) -> Digests:
    return {
        stream: " ".join(
            f"{it:016x}"
            for it in (
                sorted(files.values()) if len(files) <= _MOST_FILES else [_sum(files.values())]
            )
        )
        for stream, files in timeline.file_digests().items()
    }


def delivered_streams(timeline: Timeline, delivered: Iterable[Digests]) -> set[str]:
    """The streams with nothing new. `delivered` has all that was recorded for this very range."""
    now = {stream: list(files.values()) for stream, files in timeline.file_digests().items()}
    # What was recorded twice, as when it was read back later, still stands for one stream only.
    texts = dict.fromkeys(pair for digests in delivered for pair in digests.items())
    stored = [(stream, [int(part, 16) for part in text.split()]) for stream, text in texts]
    same = {name for name, parts in stored if name in now and _is_within(now[name], parts)}
    # What a stream still has itself cannot stand for a copy of it under another name.
    return same | _renamed(
        {name: parts for name, parts in now.items() if name not in same},
        [parts for name, parts in stored if name not in same],
    )


def _renamed(now: Mapping[str, list[int]], stored: list[list[int]]) -> set[str]:
    if not (now and stored):
        return set()
    free, renamed = Counter(part for parts in stored for part in parts), set()
    for name, parts in now.items():
        if Counter(parts) <= free:
            free -= Counter(parts)
            renamed.add(name)
    whole = {number: _sum(it) for number, it in enumerate(stored) if Counter(it) <= free}
    known = _sums({str(number): total for number, total in whole.items()})
    rest = _sums({name: _sum(parts) for name, parts in now.items() if name not in renamed})
    taken: frozenset[str] = frozenset()
    for total in sorted(known.keys() & rest.keys(), key=lambda total: len(known[total])):
        if known[total].isdisjoint(taken):
            taken |= known[total]
            renamed |= rest[total]
    return renamed


def _is_within(parts: list[int], stored: list[int]) -> bool:
    return _sum(parts) == _sum(stored) or Counter(parts) <= Counter(stored)


def _sums(digests: Mapping[str, int]) -> dict[int, frozenset[str]]:
    """Of every choice among a few digests. Of many, of each alone and of all together."""
    sums = {0: frozenset[str]()}
    for name, digest in digests.items():
        others = sums if len(digests) <= _MOST_COMBINED else {0: frozenset[str]()}
        sums |= {_sum([total, digest]): names | {name} for total, names in others.items()}
    return sums | {_sum(digests.values()): frozenset(digests)}


def _sum(digests: Iterable[int]) -> int:
    return sum(digests) % 2**64
