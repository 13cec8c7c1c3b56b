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

from playhead import columns
from playhead.columns import Column, Numbers
from playhead.sources.records import Records, Rules
from playhead.tape.writer import Reject, Take, make_take
from playhead.text import shortened
from playhead.times.column import parse_times
from playhead.times.spelling import Spelling

_HINTS = 3
_TIME_WORDS = re.compile(r"(?i:time|date|epoch|stamp|created|updated|^t$|(^|_)(ts|at)($|_))|Ts|At$")


def to_take(records: Records, rules: Rules) -> Take:
    rows = _matching(records, rules)
    times = np.zeros(len(records.places), np.int64) if records.offsets is None else records.offsets
    reasons: dict[int, str] = {}
    fields = []
    if records.offsets is None:
        for name, found, texts in time_texts(records, rules):
            if name is None:
                reasons |= _untimed(records, rules, found)
                continue
            times[found], unread = parse_times(texts, rules.stream.spelling)
            reasons |= {int(found[row]): f"{name}: {why}" for row, why in unread.items()}
            fields.append(name)
    keys = records.keys
    if rules.stream.key:
        keys = records.values(rules.stream.key).fill_null("").view(columns.BYTES)
    take = make_take(
        times, records.digests, records.places, records.bodies, keys, records.originals
    )
    if reasons or len(rows) < len(times):
        rows = np.setdiff1d(rows, list(reasons)).astype(np.int64)
        take.rows, take.blobs = take.rows.take(rows), take.blobs.take(rows)
    rejects = [Reject(int(records.places[r]), why, _text(records, r)) for r, why in reasons.items()]
    return replace(
        take,
        from_start_of_play=records.offsets is not None,
        time_fields=fields,
        rejects=sorted([*records.rejects, *rejects], key=lambda reject: reject.place),
    )


def time_texts(records: Records, rules: Rules) -> Iterator[tuple[str | None, Numbers, Column]]:
    """Per time field, the rows that it decides and its text there. Last, the rows with none."""
    waiting = _matching(records, rules)
    for name in records.time_fields or rules.stream.time_fields:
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


def _matching(records: Records, rules: Rules) -> Numbers:
    keep = np.ones(len(records.places), bool)
    for name, wanted in rules.where.items():
        # A whole number in a column of floats is spelled with ".0".
        spellings = pa.array([*wanted, *(f"{value}.0" for value in wanted)], columns.TEXT)
        keep &= columns.mask_of(pc.is_in(records.values(name).fill_null(""), spellings))
    return np.flatnonzero(keep)


def _text(records: Records, row: int) -> str:
    return str(records.bodies[row].as_py()[:-1].decode(errors="replace") + "}")


def _untimed(records: Records, rules: Rules, rows: Numbers) -> dict[int, str]:
    reason = f"no event time (looked for {', '.join(rules.stream.time_fields)})."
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
            Spelling(day_first=day_first).parse(text)
            return True
    return False
