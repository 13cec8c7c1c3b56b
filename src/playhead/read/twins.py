"""Two files with the same records, each of which would be sent twice."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from playhead.core.columns import Numbers
from playhead.core.errors import BadInput
from playhead.core.times.time_format import LATEST
from playhead.read.files import DataFile
from playhead.read.formats.json_documents import HEAD_BYTES
from playhead.read.layout import ignore_hint
from playhead.read.names import FileName
from playhead.read.storage import Entry
from playhead.read.tape_builder import SourceTape
from playhead.tape.index import marks_of
from playhead.tape.reader import SortedSegment

# What a browser, Explorer and the Finder add to a name that is taken.
_COPY_MARK = re.compile(r"(?: ?\(\d+\)| - Copy(?: \(\d+\))?| copy(?: \d+)?)(?=\.[^/]*$)")
_MARKS_AT_ONCE = 2**21


def refuse_links(entries: Iterable[Entry]) -> None:
    """A link such as `latest`, beside the file that it leads to."""
    names: dict[int, str] = {}
    for entry in sorted((it for it in entries if it.inode), key=lambda it: it.name):
        if names.setdefault(entry.inode, entry.name) != entry.name:
            raise _twice(names[entry.inode], entry.name)


def refuse_copies(files: Iterable[DataFile]) -> None:
    """A file that was packed and kept, or saved again, would give each record twice."""
    alike = defaultdict(list)
    for file in sorted(files, key=lambda it: len(it.name)):
        is_packed = FileName.of(file.name).is_packed
        name = file.name.rpartition(".")[0] if is_packed else file.name
        alike[_COPY_MARK.sub("", name)].append(file)
    for one, other in (pair for group in alike.values() for pair in combinations(group, 2)):
        # One of them may have grown since, or still be in the packing.
        short, long = sorted((one.head(HEAD_BYTES), other.head(HEAD_BYTES)), key=len)
        has_records = b"\n" in short.strip() if one.format == "csv" else short.strip()
        if has_records and long.startswith(short):
            raise _twice(one.name, other.name)


def _twice(one: str, other: str) -> BadInput:
    return BadInput(
        f"holds the same records as {one}, so each would be sent twice. Remove one of them, "
        "or put ",
        ignore_hint(other),
        ".",
        place=other,
    )


def refuse_converted_copies(tapes: Sequence[SourceTape]) -> None:
    """ais.csv beside the ais.parquet that was made from it."""
    alike = defaultdict(list)
    for tape in (it for it in tapes if not it.messages):
        name = FileName.of(tape.file)
        alike[name.folders, name.stem, name.rotation].append(tape)
    for one, other in (pair for group in alike.values() for pair in combinations(group, 2)):
        count, first, last = _outline(one)
        if one.file != other.file and first < last and (count, first, last) == _outline(other):
            raise _twice(one.file, other.file)


def refuse_overlapping_dumps(dumps: Sequence[SourceTape]) -> None:
    """Two dumps of one topic that have a message in common."""
    if pair := _sharing([run for it in dumps for run in it.runs()]):
        raise BadInput(
            f"holds some of the same messages as {pair[0]}, so those would be sent twice. Dump "
            "the topic once for the whole time, remove one of them, or put ",
            ignore_hint(pair[1]),
            ".",
            place=pair[1],
        )


def _sharing(runs: Sequence[SortedSegment]) -> list[str]:
    """Two files that have an event in common, if any do. Equal events have equal times."""
    if len({run.file for run in runs}) < 2 or not (runs := list(_contested(runs))):
        return []
    count = sum(map(len, runs))
    first, last = min(run.first for run in runs), max(run.last for run in runs)
    if count > _MARKS_AT_ONCE and first < last:
        for bounds in pairwise((first, (first + last) // 2 + 1, last + 1)):
            if pair := _sharing([part for run in runs if (part := run.between(*bounds))]):
                return pair
        return []
    by_file = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.file):
        by_file[run.file].append(run)
    # A crowded instant is compared a share at a time.
    for share in range(shares := math.ceil(count / _MARKS_AT_ONCE)):
        marks = {file: _marks(own, share, shares) for file, own in by_file.items()}
        every = np.sort(np.concatenate(list(marks.values())))
        if len(shared := every[1:][every[1:] == every[:-1]]):
            return [file for file, own in marks.items() if shared[0] in own][:2]
    return []


def _contested(runs: Sequence[SortedSegment]) -> Iterator[SortedSegment]:
    """The parts of runs that lie within the times of another. Files in a row have next to none."""
    runs = sorted(runs, key=lambda run: run.first)
    free = runs[0].first  # from here on, no earlier run has an event
    for run, later in zip(runs, [*(it.first for it in runs[1:]), LATEST], strict=True):
        if run.first < free and (head := run.between(run.first, free)):
            yield head
        if (start := max(later, free)) <= run.last and (tail := run.between(start, run.last + 1)):
            yield tail
        free = max(free, run.last + 1)


def _marks(runs: Iterable[SortedSegment], share: int, shares: int) -> Numbers:
    """A number for each distinct event."""
    blocks = (it for run in runs for it in run.tape.blocks(run.start, run.stop))
    every = (marks_of(block.rows[low:high]) for block, low, high in blocks)
    marks = np.sort(np.concatenate([it[it % shares == share] for it in every]))
    return np.delete(marks, np.flatnonzero(marks[1:] == marks[:-1]))


def _outline(tape: SourceTape) -> tuple[int, int, int]:
    runs = tape.runs()
    first = min((run.first for run in runs), default=0)
    return sum(map(len, runs)), first, max((run.last for run in runs), default=0)
