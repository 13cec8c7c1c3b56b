"""Finds the events that hold a text. Arrow does the work, so plays keep Python's lock."""

import json
from array import array
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.compute as pc

from playhead.console.fields import is_message_file, label_of
from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Column, Numbers
from playhead.order import Timeline

_THREADS, _PART_EVENTS = 2, 65_536


def positions_with(timeline: Timeline, text: str) -> Sequence[int]:
    """In any case: in the payload, the key, a header, or the name of a message's file."""
    pattern = "(?i)" + "".join(map(_any_spelling, text))

    def search(start: int) -> bytes:
        found = []
        for batch in timeline.batches(start, start + _PART_EVENTS):
            holds = _in_labels(timeline, batch, text)
            for column in (batch.payloads, batch.keys, batch.headers):
                if column is not None:
                    holds |= _in_column(column, pattern)
            found.append(batch.events["position"][holds].tobytes())
        return b"".join(found)

    with ThreadPoolExecutor(_THREADS, "playhead-search") as pool:
        return array("q", b"".join(pool.map(search, range(0, len(timeline), _PART_EVENTS))))


def _any_spelling(character: str) -> str:
    """A pattern over bytes, for a character as it stands or as JSON escapes it."""
    cases = (
        {character} if character.isascii() else {character, character.lower(), character.upper()}
    )
    escaped = {json.dumps(case)[1:-1] for case in cases} | ({"\\/"} if character == "/" else set())
    spellings = [
        # Bytes above ASCII are parts of a character, and have no case of their own.
        f"(?{'' if text.isascii() else '-i'}:"
        + "".join(f"\\x{byte:02x}" for byte in text.encode())
        + ")"
        for text in sorted(cases | escaped)
    ]
    return f"(?:{'|'.join(spellings)})"


def _in_column(column: Column, pattern: str) -> Numbers:
    # Most batches hold no match, which one search through all their bytes tells sooner.
    data = columns.data_of(column)
    whole = columns.cut(data, np.array([0, len(data)], np.int64))
    if not pc.match_substring_regex(whole, pattern)[0].as_py():
        return np.zeros(len(column), bool)
    return columns.mask_of(pc.match_substring_regex(column, pattern))


def _in_labels(timeline: Timeline, batch: Batch, text: str) -> Numbers:
    holds = np.zeros(len(batch), bool)
    if timeline.has_own_origin:  # which message files give it
        for row in np.flatnonzero(batch.is_message).tolist():
            place = timeline.place(int(batch.events["position"][row]))
            holds[row] = is_message_file(place) and text.lower() in label_of(place).lower()
    return holds
