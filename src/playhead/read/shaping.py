"""The part of a replay's shape that is applied as records are read: where, mask, set and drop."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Protocol

import msgspec
import numpy as np
import pyarrow.compute as pc
import xxhash

from playhead.core import columns, json_text
from playhead.core.columns import Column
from playhead.core.errors import BadInput, Setting
from playhead.core.options import StreamSettings
from playhead.core.options.conditions import parse_condition
from playhead.core.options.shaping import FieldShape, parse_pair
from playhead.core.payloads import Form
from playhead.core.text import shortened
from playhead.core.times.time_fields import field_names
from playhead.edit.editor import Editor
from playhead.edit.fields import overlap, spelled, text_of, tokens_of
from playhead.edit.scan import Scan
from playhead.read.masking import masked, masked_keys, withheld, without_unmaskable
from playhead.read.records import ReadSettings, Records
from playhead.read.timing import to_chunk
from playhead.read.where import matching
from playhead.tape.format import Footer
from playhead.tape.reader import Tape
from playhead.tape.writer import TapeChunk

# The names of a footer's counts, or their beginnings.
_READ, _REMOVED, _FIELD, _HEADER = "read", "removed", "field:", "header:"


def shaped_chunk(recorded: Records, settings: ReadSettings) -> TapeChunk:
    records, options = recorded, settings.options
    counts, found = {_READ: len(records.places)}, Counter[str]()
    if records.column_names:
        counts[_HEADER + json.dumps(list(records.column_names))] = 1
    if options.where:
        recorded.values = cache(recorded.values)  # the filter's are counted too
        records = records.take(matching(records, settings))
        counts[_REMOVED] = counts[_READ] - len(records.places)
    if options.changes_fields:
        records = _edited(records, settings, found)
    _count_as_recorded(recorded, options, found)
    chunk = to_chunk(records, settings)
    if options.mask:
        _refuse_masked_time(chunk.time_fields, options)
        chunk.rejects = list(map(withheld, chunk.rejects))
    chunk.counts = counts | {_FIELD + path: it for path, it in found.items()}
    return chunk


def _count_as_recorded(records: Records, options: StreamSettings, found: Counter[str]) -> None:
    """A field is there even if it is null throughout, or if another option has taken it away."""
    for path in (filtered := {parse_condition(text).field for text in options.where}):
        found[path] += len(texts := records.values(path)) - texts.null_count
    if unseen := [path for path in {*filtered, *options.mask, *options.drop} if not found[path]]:
        scan = Scan(records.payloads, records.forms)
        found.update({it: len(scan.find(spelled(it, records.column_names))) for it in unseen})


def _edited(records: Records, settings: ReadSettings, found: Counter[str]) -> Records:
    options, names = settings.options, records.column_names
    editor = Editor(records.payloads, records.forms)
    safe = without_unmaskable(records, editor.scan(), options) if options.mask else records
    if safe is not records:
        records, editor = safe, Editor(safe.payloads, safe.forms)
    stored, values = records.stored, dict(map(parse_pair, options.set))
    if options.mask:
        records = masked(records, editor, options, found)
    for path, value in values.items():
        editor.set(spelled(path, names), _token(value))
    key, recorded = settings.stream.key, records.values
    may_be_outside = key and options.mask and np.any(records.forms != Form.RECORD)
    if may_be_outside or any(overlap(key, path) for path in (*options.mask, *values)):
        keys = _texts(tokens_of(editor.scan(own := spelled(key, names)), own))
        if options.mask and keys.null_count:  # it was in a masked object, or in the envelope
            keys = pc.coalesce(keys, masked_keys(recorded(key), options))
        records = replace(records, values=lambda path: keys if path == key else recorded(path))
    for path in sorted(options.drop, reverse=True):
        found[path] += editor.drop(spelled(path, names))
    # An event that holds something else is another event, to checkpoints and backfills too.
    edits = [sorted({*options.mask}), values, sorted({*options.drop})]
    mark = np.frombuffer(xxhash.xxh3_128_digest(json.dumps(edits).encode()), "<u8")
    return replace(records, payloads=editor.result(stored), digests=records.digests + mark)


def _token(value: str) -> bytes:
    try:
        return json_text.compact(msgspec.json.decode(value, type=msgspec.Raw))
    except (msgspec.DecodeError, RecursionError):
        return msgspec.json.encode(value)


def _texts(tokens: Column) -> Column:
    distinct = tokens.dictionary_encode()
    texts = [None if it == b"null" else text_of(it) for it in distinct.dictionary.to_pylist()]
    return columns.from_bytes(texts).take(distinct.indices).view(columns.TEXT)


def _refuse_masked_time(time_fields: list[str], options: StreamSettings) -> None:
    for name in field_names(time_fields):
        if any(overlap(name, path) for path in options.mask):
            raise BadInput(
                f"{name} is the event time, which the order and the pace would give away. Use ",
                *(Setting("retime", "shift"), " to move it."),
                option="mask",
            )


def table_headers(footer: Footer) -> Iterator[tuple[str, ...]]:
    """The columns of the table that a tape was made from, if it was one."""
    for name in footer.counts:
        if name.startswith(_HEADER):
            yield tuple(json.loads(name.removeprefix(_HEADER)))


class _Source(Protocol):
    @property
    def tape(self) -> Tape: ...
    @property
    def settings(self) -> ReadSettings: ...


def removed(sources: Iterable[_Source]) -> int:
    """How many records the filter left out."""
    return sum(source.tape.footer.counts.get(_REMOVED, 0) for source in sources)


def refuse_idle_fields(sources: Iterable[_Source], only: FieldShape | None = None) -> None:
    """A field that no record has is most likely misspelt, and a mask for it hides nothing.

    With `only`, just its fields are checked: scenario.yaml's may be of streams that are left out.
    """
    found: Counter[tuple[str, str]] = Counter()
    for source in sources:
        options, counts = only or source.settings.options, source.tape.footer.counts
        filtered = [parse_condition(text).field for text in options.where]
        for option, paths in (("where", filtered), ("mask", options.mask), ("drop", options.drop)):
            for path in paths if counts.get(_READ) else ():
                found[option, path] += counts.get(_FIELD + path, 0)
    for (option, path), count in found.items():
        if not count:
            raise no_such_field(path, option)


def no_such_field(path: str, option: str) -> BadInput:
    return BadInput(
        f"no record has a field {shortened(path)!r}. Check its spelling, and write a field inside "
        "another as a dotted path, like user.email.",
        option=option,
    )
