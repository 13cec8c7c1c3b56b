"""Masks fields before anything is cached, so that no later stage ever has their values."""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, combinations
from urllib.parse import quote

import numpy as np

from playhead.core import columns
from playhead.core.columns import Column
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.headers import HeaderValue, header_bytes, pack_headers, unpack_headers
from playhead.core.options import StreamSettings
from playhead.edit.editor import Editor
from playhead.edit.fields import spelled, text_of
from playhead.edit.pseudonyms import Pseudonyms, pseudonyms_for
from playhead.edit.scan import Scan
from playhead.edit.spans import texts_at
from playhead.read.records import Records
from playhead.tape.writer import Reject

_NOT_JSON = "is no JSON object, so it cannot be masked, and must not be sent as it is"
_QUOTED = re.compile(r"""(?<!\w)(?:'(?!%)(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*'(?:[^"\\]|\\.)*")""")
_NAME_OR_VALUE = re.compile(rb'("(?:[^"\\]|\\.)*+"|-?[0-9][0-9.]*)(\s*:)?')
_SHORTEST_PART = 4  # a shorter value is in a header by chance, unless it is the whole header
_WORD_EDGE = re.compile(r"(?<![^\W_])|(?![^\W_])|(?<=\d)(?=\D)|(?<=\D)(?=\d)")
# Among a tape's counts, this stands between a masked field and a pseudonym that is usual in it.
_USUAL, _SAMPLE = "\0", 256


def mask_mark(options: StreamSettings) -> str:
    """What tells one mask key from another in the cache."""
    return _pseudonyms(options).mark if options.mask else ""


def _pseudonyms(options: StreamSettings) -> Pseudonyms:
    given = options.mask_key and options.mask_key.get_secret_value()
    if not (key := given or os.environ.get("PLAYHEAD_MASK_KEY")):
        raise BadInput(
            "a mask needs a secret key, or anyone could try guesses against it. Set "
            "PLAYHEAD_MASK_KEY to a long random text, or give a flow a Secret block that holds it.",
            option="mask",
        )
    return pseudonyms_for(key)


def without_unmaskable(records: Records, scan: Scan, options: StreamSettings) -> Records:
    """Those in which a masked field could lie unseen become rejects."""
    is_safe = scan.is_object | columns.mask_of(records.payloads.is_null())
    unsafe: dict[int, list[Words]] = {row: [_NOT_JSON] for row in np.flatnonzero(~is_safe).tolist()}
    unsafe |= _in_lists(scan, [spelled(path, records.column_names) for path in options.mask])
    if not unsafe:
        return records
    rejects = [Reject(int(records.places[row]), words, "") for row, words in sorted(unsafe.items())]
    kept = np.setdiff1d(np.arange(len(records.places)), list(unsafe))
    return replace(records.take(kept), rejects=[*records.rejects, *rejects])


def masked(
    records: Records, editor: Editor, options: StreamSettings, found: Counter[str]
) -> Records:
    """Payloads are masked in `editor`, and all else here. `found` counts each field's values."""
    pseudonyms, values = _pseudonyms(options), list[tuple[int, bytes]]()
    # An inner field comes before the object round it, whose pseudonym has no fields.
    paths = {spelled(path, records.column_names): path for path in options.mask}
    for path in sorted(paths, reverse=True):
        spans = (scan := editor.scan(path)).find(path)
        new = pseudonyms.of_tokens(tokens := texts_at(scan.payloads, spans))
        editor.replace(path, spans, new)
        found[paths[path]] += len(spans)
        found.update(paths[path] + _USUAL + it for it in _usual(new))
        if records.headers is not None:
            values += zip(spans.rows.tolist(), tokens.to_pylist(), strict=True)
    records = replace(records, digests=pseudonyms.of_digests(records.digests))
    if records.keys is not None:
        # All of them: a tombstone's key may be a masked value, and must stay that of its updates.
        records = replace(records, keys=pseudonyms.of_keys(records.keys))
    if records.headers is not None:
        records = replace(records, headers=_headers(records, values, options.mask, pseudonyms))
    return records


def _usual(tokens: Column) -> list[str]:
    """A file that is named after a value has it in many of its records."""
    sample = tokens[:_SAMPLE].to_pylist()
    return [it.decode().strip('"') for it, n in Counter(sample).items() if 4 * n >= len(sample)]


def is_masked_value_in(name: str, counts: Iterable[str], options: StreamSettings) -> bool:
    """Whether some words of a name are a usual value of a masked field, by its tapes' counts."""
    if not (usual := {it.rpartition(_USUAL)[2] for it in counts if _USUAL in it}):
        return False
    if len(name) == 1 and name.isascii() and name.isalpha():  # equal to a value by chance
        return False
    edges = [edge.start() for edge in _WORD_EDGE.finditer(name)]
    parts = {name[a:b] for a, b in combinations(edges, 2) if b - a >= _SHORTEST_PART} | {name}
    texts = {
        it.encode() for part in parts for it in (part, part.lower(), part.upper(), part.title())
    }
    return any(it.decode() in usual for it in _pseudonyms(options).of_texts(list(texts)))


def _in_lists(scan: Scan, paths: Collection[str]) -> dict[int, list[Words]]:
    """The rows in which a path runs into a list of objects, where its field may lie unmasked."""
    found: dict[int, list[Words]] = {}
    for path in paths:
        for outer in accumulate(path.split(".")[:-1], "{}.{}".format):
            if outer in paths:
                break
            words = f"{outer} is a list here, and a path leads into none. Add "
            rows = scan.lists_of_objects(scan.find(outer)).rows.tolist()
            found |= {row: [words, Setting("mask", outer)] for row in rows}
    return found


def masked_keys(texts: Column, options: StreamSettings) -> Column:
    return _pseudonyms(options).of_keys(texts.view(columns.BYTES)).view(columns.TEXT)


def _headers(
    records: Records, tokens: list[tuple[int, bytes]], paths: Sequence[str], pseudonyms: Pseudonyms
) -> Column:
    """Mask those that are named like a masked field, or hold a masked value of their message.

    A name that holds such a value is masked too.
    """
    names = {name.casefold() for path in paths for name in (path, path.rpartition(".")[2])}
    assert records.headers is not None
    headers = [list(unpack_headers(packed)) for packed in records.headers.to_pylist()]
    values: list[set[bytes]] = [set() for _ in records.places]
    for row, token in tokens:
        for inner, colon in _NAME_OR_VALUE.findall(token) if headers[row] else ():
            if not colon:
                values[row].update(filter(None, _spellings(inner)))
    is_empty = records.payloads.is_null().to_pylist()  # so its values are not known

    def holds(row: int, text: bytes) -> bool:
        return any(it == text or (len(it) >= _SHORTEST_PART and it in text) for it in values[row])

    def leaks(row: int, name: str, value: HeaderValue) -> bool:
        if (text := header_bytes(value)) is None:
            return False
        return holds(row, text) or is_empty[row] or name.casefold() in names

    leaking = [
        (own, number)
        for row, own in enumerate(headers)
        for number, header in enumerate(own)
        if leaks(row, *header)
    ]
    texts = pseudonyms.of_texts([header_bytes(own[number][1]) or b"" for own, number in leaking])
    for (own, number), text in zip(leaking, texts, strict=True):
        name, old = own[number]
        is_integer = type(old) is int
        new = int(text) if is_integer else text if isinstance(old, bytes) else text.decode()
        own[number] = name, new
    for row, own in enumerate(headers):
        for number, (name, value) in enumerate(own):
            if holds(row, text := name.encode(errors="surrogateescape")):
                own[number] = pseudonyms.of_texts([text])[0].decode(), value
    return columns.from_bytes(list(map(pack_headers, headers)))


def _spellings(token: bytes) -> tuple[bytes, ...]:
    """A header may hold a value as it is, or inside JSON or a URL."""
    text = text_of(token)
    escaped = json.dumps(text.decode(errors="replace")).encode()
    return text, token.strip(b'"'), escaped[1:-1], quote(text, safe="").encode()


def withheld(reject: Reject) -> Reject:
    """A bad record cannot be masked, so neither it nor a value that its reason quotes is kept."""
    words = [_QUOTED.sub("'...'", it) if isinstance(it, str) else it for it in reject.words]
    return Reject(reject.place, words, "")
