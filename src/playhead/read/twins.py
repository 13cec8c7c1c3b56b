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
from playhead.read.formats import FORMATS
from playhead.read.formats.envelopes.capture import CAPTURE
from playhead.read.formats.envelopes.exports import IOT_HUB
from playhead.read.formats.envelopes.recording import RECORDING
from playhead.read.formats.envelopes.topic_log import TOPIC_LOG
from playhead.read.formats.json_documents import HEAD_BYTES, elements
from playhead.read.formats.json_records import token_at
from playhead.read.layout import ignore_hint
from playhead.read.names import HUB_FILE, FileName
from playhead.read.records import ReadSettings
from playhead.read.storage import Entry
from playhead.read.tape_builder import SourceTape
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


def refuse_overlapping_dumps(files: Iterable[DataFile], tapes: Sequence[SourceTape]) -> None:
    """Two files of one topic or hub that have a message in common."""
    dumps = {it.name: it for it in files if FORMATS[it.format].topics}
    are_recordings = all(FORMATS[it.format] is RECORDING for it in dumps.values())
    if are_recordings and len({name.rpartition("/")[0] for name in dumps}) < 2:
        return  # the files of one recording never share a message
    partitions = defaultdict(list)
    for tape in (it for it in tapes if it.file in dumps and not it.messages):
        partitions[_partition(dumps[tape.file])].append(tape)
    unplaced = partitions.pop(None, [])
    for group in [it + unplaced for it in partitions.values()] or [unplaced]:
        # Files are opened again only if two of them have something in common.
        if _sharing([run for it in group for run in it.runs()]):
            telling = (it for it in group if _tells_messages_apart(dumps[it.file], it.settings))
            if pair := _sharing([run for it in telling for run in it.runs()]):
                raise _overlap(*(dumps[name] for name in pair))


def _partition(file: DataFile) -> int | None:
    """In a hub's files it is in no message, so only their folders tell it."""
    named = FORMATS[file.format] in (CAPTURE, IOT_HUB) and HUB_FILE.fullmatch(file.name)
    return int(named["partition"]) if named else None


def _tells_messages_apart(file: DataFile, settings: ReadSettings) -> bool:
    """Whether equal events in it are one message, and not the same content sent again."""
    kind = FORMATS[file.format]
    if kind is TOPIC_LOG:
        return bytes(token_at(next(elements(file), b"{}"), "offset")) != b"null"
    is_iot = kind is IOT_HUB or (kind is CAPTURE and b'"SequenceNumber"' not in file.head(4096))
    # IoT Hub writes no offset. The device and the time of arrival stand for one.
    return not (is_iot and settings.options.time_field)


def _overlap(one: DataFile, other: DataFile) -> BadInput:
    may_be_apart = any(
        FORMATS[it.format] is CAPTURE and _partition(it) is None for it in (one, other)
    )
    return BadInput(
        f"holds some of the same messages as {one.name}, so those would be sent twice. Save them "
        "once for the whole time, remove one of the files, or put ",
        ignore_hint(other.name),
        ".",
        "\nIf the files are of two partitions, keep them in Capture's own folders, such as "
        "hub/0/2025/03/18/05/30/00.avro." * may_be_apart,
        place=other.name,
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
    every = (block.marks(low, high) for block, low, high in blocks)
    marks = np.sort(np.concatenate([it[it % shares == share] for it in every]))
    return np.delete(marks, np.flatnonzero(marks[1:] == marks[:-1]))


def _outline(tape: SourceTape) -> tuple[int, int, int]:
    runs = tape.runs()
    first = min((run.first for run in runs), default=0)
    return sum(map(len, runs)), first, max((run.last for run in runs), default=0)
