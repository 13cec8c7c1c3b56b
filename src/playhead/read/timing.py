"""Gives records their event times and keys, which makes them ready for a tape."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.text import shortened
from playhead.core.times.column import parse_times
from playhead.core.times.time_format import TimeFormat
from playhead.read.records import ReadSettings, Records
from playhead.read.where import matching
from playhead.tape.writer import Reject, TapeChunk, make_chunk

_HINTS = 3
_TIME_WORDS = re.compile(r"(?i:time|date|epoch|stamp|created|updated|^t$|(^|_)(ts|at)($|_))|Ts|At$")


def to_chunk(records: Records, settings: ReadSettings) -> TapeChunk:
    rows = matching(records, settings)
    times = np.zeros(len(records.places), np.int64) if records.offsets is None else records.offsets
    reasons: dict[int, str] = {}
    fields = []
    if records.offsets is None:
        for name, found, texts in time_texts(records, settings):
            if name is None:
                reasons |= _untimed(records, settings, found)
                continue
            times[found], unread = parse_times(texts, settings.stream.spelling)
            reasons |= {int(found[row]): f"{name}: {why}" for row, why in unread.items()}
            fields.append(name)
    keys = records.keys
    if settings.stream.key:
        keys = records.values(settings.stream.key).fill_null("").view(columns.BYTES)
        keys = pc.if_else(columns.sizes_of(keys) > 0, keys, None)
    take = make_chunk(
        times,
        records.digests,
        records.places,
        records.payloads,
        keys,
        records.headers,
        records.forms,
    )
    if reasons or len(rows) < len(times):
        rows = np.setdiff1d(rows, list(reasons)).astype(np.int64)
        take.rows, take.blobs = take.rows.take(rows), take.blobs.take(rows)
    rejects = [
        Reject(int(records.places[r]), [why], _text(records, r)) for r, why in reasons.items()
    ]
    return replace(
        take,
        from_start_of_play=records.offsets is not None,
        time_fields=fields,
        rejects=sorted([*records.rejects, *rejects], key=lambda reject: reject.place),
    )


def time_texts(
    records: Records, settings: ReadSettings
) -> Iterator[tuple[str | None, Numbers, Column]]:
    """Per time field, the rows that it decides and its text there. Last, the rows with none."""
    waiting = matching(records, settings)
    for name in records.time_fields or settings.stream.time_fields:
        if not len(waiting):
            return
        texts = records.values(name)
        if len(waiting) < len(texts):
            texts = texts.take(waiting)
        texts = pc.ascii_trim_whitespace(texts.fill_null(""))
        present = columns.sizes_of(texts) > 0
        if present.any():
            yield name, waiting[present], texts if present.all() else texts.filter(present)
        waiting = waiting[~present]
    if len(waiting):
        yield None, waiting, pa.nulls(len(waiting))


def _text(records: Records, row: int) -> str:
    return str((records.payloads[row].as_py() or b"").decode(errors="replace"))


def _untimed(records: Records, settings: ReadSettings, rows: Numbers) -> dict[int, str]:
    reason = f"no event time (looked for {', '.join(settings.stream.time_fields)})."
    reasons = dict.fromkeys(rows.tolist(), reason)
    with suppress(ValueError):
        record = json.loads(_text(records, rows[0]), parse_int=str, parse_float=str)
        hints = [
            f'\n"{name}" looks like one ({shortened(text)}): try --time-field {_quoted(name)}'
            for name, text in islice(likely_times(record), _HINTS)
        ]
        fallback = (
            f"\nName its field with --time-field. It has: {shortened(', '.join(record), 300)}"
        )
        reasons[int(rows[0])] += "".join(hints) or fallback
    return reasons


def _quoted(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else json.dumps(name, ensure_ascii=False)


def likely_times(record: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The fields whose values read as times. A number must also be named like one."""
    for name, value in record.items():
        if isinstance(value, str) and value.isdigit() and not _TIME_WORDS.search(name):
            continue
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from likely_times(value, f"{prefix}{name}.")
        elif isinstance(value, str) and _looks_like_time(value):
            yield prefix + name, value


def _looks_like_time(text: str) -> bool:
    for day_first in (True, False):
        with suppress(ValueError):
            TimeFormat(day_first=day_first).parse(text)
            return True
    return False
