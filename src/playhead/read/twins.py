"""Two files with the same records, each of which would be sent twice."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from playhead.core.columns import Numbers
from playhead.core.errors import BadInput
from playhead.read.files import DataFile
from playhead.read.layout import ignore_hint
from playhead.read.names import FileName
from playhead.read.recognising import HEAD_BYTES
from playhead.read.storage import Entry
from playhead.read.tape_builder import SourceTape

# What a browser, Explorer and the Finder add to a name that is taken.
_COPY_MARK = re.compile(r"(?: ?\(\d+\)| - Copy(?: \(\d+\))?| copy(?: \d+)?)(?=\.[^/]*$)")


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
    if len(dumps) < 2:
        return
    marks = np.concatenate([_marks(it) for it in dumps])
    marks.sort()
    if len(shared := marks[1:][marks[1:] == marks[:-1]]):
        one, other, *_ = (it.file for it in dumps if shared[0] in _marks(it))
        raise BadInput(
            f"holds some of the same messages as {one}, so those would be sent twice. Dump the "
            "topic once for the whole time, remove one of them, or put ",
            ignore_hint(other),
            ".",
            place=other,
        )


def _marks(dump: SourceTape) -> Numbers:
    """A number for each distinct message."""
    blocks = dump.tape.blocks(0, sum(map(len, dump.runs()))) if dump.tape.footer.runs else ()
    rows = (block.rows for block, *_ in blocks)
    marks = [it["digest"][:, 0] ^ it["time"].astype(np.uint64) for it in rows]
    return np.unique(np.concatenate([np.empty(0, np.uint64), *marks]))


def _outline(tape: SourceTape) -> tuple[int, int, int]:
    runs = tape.runs()
    first = min((run.first for run in runs), default=0)
    return sum(map(len, runs)), first, max((run.last for run in runs), default=0)
