"""Reads, sets and drops one field in all payloads of a batch."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column
from playhead.edit.scan import Scan
from playhead.edit.spans import Edit, Spans, texts_at

_COMMA, _CLOSE = b",}"


def column_named(names: Iterable[str], wanted: str) -> str | None:
    """Spreadsheets and databases change letter case, so an exact match is only preferred."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return wanted if wanted in alike else next(iter(alike), None)


def spelled(path: str, column_names: Sequence[str]) -> str:
    """A path as the rows of a table have it, whose columns may be named in any letter case."""
    head, dot, rest = path.partition(".")
    if name := column_named(column_names, path):
        return name
    return (column_named(column_names, head) or head) + dot + rest


def overlap(one: str, other: str) -> bool:
    """Whether two paths may be one field, or one of them lie inside the other."""
    one, other = f"{one.casefold()}.", f"{other.casefold()}."
    return one.startswith(other) or other.startswith(one)


def tokens_of(scan: Scan, path: str) -> Column:
    """The JSON text of a field in each payload, as a parser reads it. Null where it is absent."""
    levels = [pa.nulls(len(scan.payloads), columns.BYTES)]
    for members in scan.members_at(path, shadowed=False):
        found, numbers = members.values.last_in_each_row(), np.full(len(scan.payloads), -1)
        numbers[found.rows] = np.arange(len(found))
        levels.append(texts_at(scan.payloads, found).take(pa.array(numbers, mask=numbers < 0)))
    return pc.coalesce(*levels)


def text_of(token: bytes) -> bytes:
    """A string without its quotes and escapes, and any other value as it is written."""
    if not token.startswith(b'"'):
        return token
    return str(json.loads(token)).encode(errors="surrogatepass") if b"\\" in token else token[1:-1]


def setting(scan: Scan, path: str, token: bytes) -> list[Edit]:
    """The edits that replace a field's value, or add the field and the objects on its way."""
    edits: list[Edit] = []
    objects, depth = scan.roots, 1
    while objects:
        whole = scan.members(objects, depth, path)
        edits.append((whole.values, token))
        objects, inner = _without(objects, whole.objects), objects[np.arange(0)]
        head, dot, path = path.partition(".")
        value = _nested(path, token) if dot else token
        if dot and objects:
            parents = scan.members(objects, depth, head)
            is_object = scan.are_objects(parents.values)
            edits.append((parents.values[~is_object], value))
            objects, inner = _without(objects, parents.objects), parents.values[is_object]
        ends = Spans(objects.rows, objects.stops - 1, objects.stops - 1)
        is_empty = scan.past_spaces(objects.starts + 1) == ends.starts
        member = _member(head, value)
        edits += [(ends[is_empty], member), (ends[~is_empty], b"," + member)]
        objects, depth = inner, depth + 1
    return edits


def _without(spans: Spans, numbers: columns.Numbers) -> Spans:
    return spans[np.bincount(numbers, minlength=len(spans)) == 0]


def _member(name: str, token: bytes) -> bytes:
    return json.dumps(name, ensure_ascii=False).encode() + b":" + token


def _nested(path: str, token: bytes) -> bytes:
    for name in reversed(path.split(".")):
        token = b"{%b}" % _member(name, token)
    return token


def dropping(scan: Scan, path: str) -> list[Edit]:
    """The edits that take a field and its comma out."""
    edits: list[Edit] = []
    for members in filter(lambda it: it.values, scan.members_at(path)):
        after = scan.past_spaces(members.values.stops)
        is_last = scan.data[after] == _CLOSE
        stops = members.values.stops.copy()
        stops[~is_last] = scan.past_spaces(after[~is_last] + 1)
        # Neighbours of one name go together, or they would both claim the comma between them.
        apart = members.names[1:] != stops[:-1]
        firsts, lasts = np.r_[True, apart], np.r_[apart, True]
        starts = members.names[firsts]
        before = scan.past_spaces(starts - 1, -1)
        starts = np.where(is_last[lasts] & (scan.data[before] == _COMMA), before, starts)
        edits.append((Spans(members.values.rows[firsts], starts, stops[lasts]), b""))
    return edits
