"""Gives records their event times and keys, which makes them ready for a tape."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.times.column import Reasons, has_other_format, parse_times, repeats_of
from playhead.core.times.time_fields import parts_of
from playhead.core.times.time_format import RepeatedHour, Undecided
from playhead.read.records import ReadSettings, Records
from playhead.read.time_hints import hints_for
from playhead.tape.writer import Reject, TapeChunk

# As a column of floats spells a whole number. The plus tells it from a hexadecimal id.
_WHOLE_FLOAT = r"^-?(?:0|[1-9]\d{0,29})(?:\.0+|(?:\.\d{1,30})?[eE]\+[0-2]?\d)$"


def to_chunk(records: Records, settings: ReadSettings) -> TapeChunk:
    times, fields, reasons = event_times(records, settings)
    if len(settings.second_hour) > 1:
        # The same record may stand in both hours, and is then two events with an id each.
        earlier = event_times(records, replace(settings, second_hour=settings.second_hour[:1]))[0]
        records = replace(records, digests=records.digests + (times != earlier)[:, None])
    chunk = records.chunk(times, event_keys(records, settings))
    if reasons:
        chunk = chunk.take(np.delete(np.arange(len(times)), list(reasons)))
    rejects = [
        Reject(int(records.places[row]), list(why), _text(records, row))
        for row, why in reasons.items()
    ]
    chunk.from_start_of_play, chunk.time_fields = records.offsets is not None, fields
    chunk.rejects = sorted([*records.rejects, *rejects], key=lambda reject: reject.place)
    return chunk


def event_times(records: Records, settings: ReadSettings) -> tuple[Numbers, list[str], Reasons]:
    """Each record's time, the fields that gave them, and why some rows have none."""
    if records.offsets is not None:
        return records.offsets, [], {}
    times = (
        np.zeros(len(records.places), np.int64) if records.times is None else records.times.copy()
    )
    fields: list[str] = []
    reasons: Reasons = {}
    unread: dict[int, tuple[str, str]] = {}  # the first of each field
    for name, rows, texts in own_times(records, settings):
        if name is None:
            sought = ", ".join(it for it in settings.stream.time_fields if "|" not in it)
            reasons |= dict.fromkeys(rows.tolist(), (f"no event time (looked for {sought}).",))
            unread[int(rows[0])] = "", ""
            continue
        times[rows], why = _times(texts, records.places[rows], settings)
        fields.append(name)
        reasons |= {int(rows[row]): (f"{name}: ", *words, ".") for row, words in why.items()}
        if why:
            unread[int(rows[min(why)])] = name, texts[min(why)].as_py()
    for row, (name, text) in unread.items():
        stated = settings.options.time_field
        reasons[row] += (*hints_for(_text(records, row), name, text, stated=stated, in_use=fields),)
    return times, fields, reasons


def event_keys(records: Records, settings: ReadSettings) -> Column | None:
    """A whole number is one key, whether its file has it as an integer or as a float."""
    if not settings.stream.key:
        return records.keys
    keys = records.values(settings.stream.key).fill_null("")
    data = bytes(columns.data_of(keys))
    if b".0" in data or b"+" in data:
        floats = pc.unique(keys.filter(pc.match_substring_regex(keys, _WHOLE_FLOAT)))
        wholes = pa.array([f"{Decimal(it).normalize():f}" for it in floats.to_pylist()], keys.type)
        keys = pc.coalesce(wholes.take(pc.index_in(keys, floats)), keys)
    keys = columns.filled(keys).view(columns.BYTES)
    if records.keys is None:
        return keys
    return pc.if_else(records.payloads.is_valid(), keys, records.keys)  # a tombstone has no fields


def own_times(
    records: Records, settings: ReadSettings
) -> Iterator[tuple[str | None, Numbers, Column]]:
    """`time_texts` for the records that a field gives the time, rather than a broker or a name."""
    if records.offsets is not None or (
        records.times is not None and not settings.options.time_field
    ):
        return iter(())
    rows = np.arange(len(records.places))
    if records.times is not None:
        rows = rows[columns.mask_of(records.payloads.is_valid())]
    return time_texts(records.time_fields or settings.stream.time_fields, records.values, rows)


def time_texts(
    fields: tuple[str, ...], values: Callable[[str], Column], rows: Numbers
) -> Iterator[tuple[str | None, Numbers, Column]]:
    """Per time field, those of the rows that it decides and its text there. Last, the rest."""
    for name in fields:
        if not len(rows):
            return
        texts = _trimmed(values(name))
        if parts := parts_of(name):
            space = pa.scalar(" ", columns.TEXT)
            joined = pc.binary_join_element_wise(*(_trimmed(values(it)) for it in parts), space)
            texts = pc.coalesce(texts, joined)
        if len(rows) < len(texts):
            texts = texts.take(rows)
        if not texts.null_count:
            yield name, rows, texts
            return
        if (present := columns.mask_of(texts.is_valid())).any():
            yield name, rows[present], texts.filter(present)
        rows = rows[~present]
    if len(rows):
        yield None, rows, pa.nulls(len(rows))


def _times(texts: Column, places: Numbers, settings: ReadSettings) -> tuple[Numbers, Reasons]:
    spelling = settings.stream.spelling
    is_stated = spelling.format or spelling.origin is not None
    if not (is_stated or spelling.is_epoch) and has_other_format(texts):
        raise Undecided
    times, reasons = parse_times(texts, spelling)
    if (repeats := repeats_of(texts, times, spelling)).any():
        if not settings.second_hour:
            raise RepeatedHour
        firsts, lasts = np.array(settings.second_hour).T
        stretch = firsts.searchsorted(places, "right") - 1
        times = times + repeats * (places <= lasts[stretch])
    return times, reasons


def _trimmed(texts: Column) -> Column:
    """Null where nothing is left."""
    return columns.filled(pc.ascii_trim_whitespace(texts))


def _text(records: Records, row: int) -> str:
    return str((records.payloads[row].as_py() or b"").decode(errors="replace"))
