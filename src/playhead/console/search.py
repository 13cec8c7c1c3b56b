"""Finds the events that hold a text. Arrow does the work, so plays keep Python's lock."""

import json
import re
from array import array
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.compute as pc

from playhead.console.fields import label_of
from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Column, Numbers
from playhead.order import Timeline

_THREADS, _PART_EVENTS = 2, 65_536


def positions_with(timeline: Timeline, text: str) -> Sequence[int]:
    """In any case: in the payload, the key, a header, or the name of a message's file."""
    # A part that has only one spelling is found several times as fast, so it is looked for first.
    plain = max(re.split(r'[^ -~]|["/\\]', text), key=len)
    patterns = ["(?i)" + "".join(map(_any_spelling, it)) for it in dict.fromkeys([plain, text])]
    names = {name for run in timeline.runs for name in run.messages}
    files = {name for name in names if text.lower() in label_of(name).lower()}

    def search(start: int) -> bytes:
        found = []
        for batch in timeline.batches(start, start + _PART_EVENTS):
            holds = _in_labels(timeline, batch, files)
            for column in (batch.payloads, batch.keys, batch.headers):
                if column is not None:
                    holds |= _in_column(column, patterns)
            found.append(batch.events["position"][holds].tobytes())
        return b"".join(found)

    with ThreadPoolExecutor(_THREADS, "playhead-search") as pool:
        return array("q", b"".join(pool.map(search, range(0, len(timeline), _PART_EVENTS))))


def _any_spelling(character: str) -> str:
    """A pattern over bytes, for a character as it stands or as JSON escapes it."""
    cases = (
        {character} if character.isascii() else {character, character.lower(), character.upper()}
    )
    escaped = {json.dumps(case)[1:-1].replace("/", "\\/") for case in cases}
    return f"(?:{'|'.join(map(_literally, sorted(cases | escaped)))})"


def _literally(text: str) -> str:
    pattern = "".join(f"\\x{byte:02x}" for byte in text.encode(errors="replace"))
    # Bytes above ASCII are parts of a character, and have no case of their own.
    return pattern if text.isascii() else f"(?-i:{pattern})"


def _in_column(column: Column, patterns: Sequence[str]) -> Numbers:
    holds = columns.mask_of(pc.match_substring_regex(column, patterns[0]))
    if len(patterns) > 1 and holds.any():
        holds[holds] = _in_column(column.filter(holds), patterns[1:])
    return holds


def _in_labels(timeline: Timeline, batch: Batch, files: Collection[str]) -> Numbers:
    if not files:
        return np.zeros(len(batch), bool)
    return np.array([timeline.place(it) in files for it in batch.events["position"].tolist()])
