"""Writes events to a tape, sorting as much at a time as fits in a fixed amount of memory."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import Words, worded
from playhead.core.limits import MEGABYTE
from playhead.core.payloads import Form
from playhead.tape.format import FOOTER_SIZE_BYTES, ROW, Footer, RunEntry

SORT_BYTES = 32 * MEGABYTE
_TIME_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Reject(msgspec.Struct):
    place: int
    words: Sequence[Words]
    record: str

    @property
    def reason(self) -> str:
        return worded(self.words)


@dataclass
class TapeChunk:
    """A stretch of one file's events, in the file's order."""

    rows: Numbers  # of dtype ROW, without `running` and `offset`
    blobs: Column
    from_start_of_play: bool = False
    time_fields: list[str] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)  # summed into `Footer.counts`

    def take(self, rows: Numbers) -> "TapeChunk":
        return replace(self, rows=self.rows.take(rows), blobs=self.blobs.take(rows))


def make_chunk(
    times: Numbers,
    digests: Numbers,
    places: Numbers,
    payloads: Column,
    keys: Column | None = None,
    headers: Column | None = None,
    forms: Numbers | int = Form.RECORD,
) -> TapeChunk:
    rows = np.zeros(len(times), ROW)
    rows["time"], rows["digest"], rows["place"], rows["form"] = times, digests, places, forms
    rows["has_payload"] = columns.mask_of(payloads.is_valid())
    rows["has_key"] = keys is not None and columns.mask_of(keys.is_valid())
    parts = {"payload": payloads, "key": keys, "headers": headers}
    parts = {name: part.fill_null(b"") for name, part in parts.items() if part is not None}
    for name, part in parts.items():
        rows[name] = columns.sizes_of(part)
    return TapeChunk(rows, columns.joined(*parts.values()) if len(parts) > 1 else parts["payload"])


def write_tape(takes: Iterable[TapeChunk], out: IO[bytes]) -> None:
    footer = Footer()
    with (
        SpooledTemporaryFile(4 * MEGABYTE) as index,
        SpooledTemporaryFile(MEGABYTE) as rejects,
    ):
        offset, running = 0, np.zeros(1, np.uint64)
        for take in _sorted(_tallied(takes, footer, rejects)):
            rows, offsets = take.rows, columns.offsets_of(take.blobs)
            rows["offset"] = offsets[:-1] - offsets[0] + offset
            marks = rows["digest"][:, 0] ^ (rows["time"].astype(np.uint64) * _TIME_SCRAMBLE)
            rows["running"] = np.cumsum(marks) + running
            running = rows["running"][-1:]
            offset += out.write(columns.data_of(take.blobs))
            index.write(rows.view(np.uint8).data)
            _note_run(footer.runs, take)
        footer.index_offset = offset
        footer.rejects_offset = offset + index.tell()
        footer.rejects_size = rejects.tell()
        for section in (index, rejects):
            section.seek(0)
            shutil.copyfileobj(section, out, MEGABYTE)
    encoded = msgspec.json.encode(footer)
    out.write(encoded + len(encoded).to_bytes(FOOTER_SIZE_BYTES, "little"))


def _tallied(takes: Iterable[TapeChunk], footer: Footer, rejects: IO[bytes]) -> Iterator[TapeChunk]:
    latest: dict[bool, int] = {}
    for take in takes:
        rejects.write(msgspec.json.Encoder().encode_lines(take.rejects))
        footer.rejected += len(take.rejects)
        for name, count in take.counts.items():
            footer.counts[name] = footer.counts.get(name, 0) + count
        if not len(take.rows):
            continue
        times = take.rows["time"]
        highest = np.maximum(
            np.maximum.accumulate(times), latest.get(take.from_start_of_play, times[0])
        )
        latest[take.from_start_of_play] = highest[-1]
        footer.displaced += int(np.count_nonzero(times < highest))
        footer.keyed += int(np.count_nonzero(take.rows["has_key"]))
        footer.has_headers |= bool(take.rows["headers"].any())
        footer.time_fields = list(dict.fromkeys(footer.time_fields + take.time_fields))
        yield take


def _sorted(takes: Iterable[TapeChunk]) -> Iterator[TapeChunk]:
    """Pass on what continues in order, and gather the rest to sort it."""
    held: list[TapeChunk] = []
    latest = None
    for take in takes:
        if held and (
            held[0].from_start_of_play != take.from_start_of_play
            or sum(part.blobs.nbytes + part.rows.nbytes for part in held) > SORT_BYTES
        ):
            yield _sort(held)
            latest = None
        times = take.rows["time"]
        if held or (times[1:] < times[:-1]).any() or (latest is not None and times[0] < latest):
            held.append(take)
        else:
            latest = times[-1]
            yield take
    if held:
        yield _sort(held)


def _sort(held: list[TapeChunk]) -> TapeChunk:
    from_start_of_play = held[0].from_start_of_play
    rows = np.concatenate([take.rows for take in held])
    blobs = pa.concat_arrays([take.blobs for take in held])
    held.clear()
    order = np.argsort(rows["time"], kind="stable")
    return TapeChunk(rows.take(order), blobs.take(order), from_start_of_play)


def _note_run(runs: list[RunEntry], take: TapeChunk) -> None:
    first, last = int(take.rows["time"][0]), int(take.rows["time"][-1])
    start = runs[-1].stop if runs else 0
    if not runs or runs[-1].from_start_of_play != take.from_start_of_play or first < runs[-1].last:
        runs.append(RunEntry(take.from_start_of_play, start, start, first, last, 0))
    run = runs[-1]
    run.stop, run.last = start + len(take.rows), last
    run.largest = max(run.largest, int(columns.sizes_of(take.blobs).max()))
