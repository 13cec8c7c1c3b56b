"""A topic's messages as Kafka Topics UI exports them: `[{topic, key, value, ...}]`."""

import json
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
import numpy as np
import pyarrow.compute as pc

from playhead.core import columns, json_text
from playhead.core.columns import Column
from playhead.core.limits import RECORD_BYTES
from playhead.core.payloads import Form
from playhead.core.stream import TIME_FIELDS
from playhead.read.formats.json_records import token_at, values_at
from playhead.read.records import ParseJob, ReadSettings, Records, digests_of
from playhead.tape.writer import Reject

_LOG_TIME_FIELDS = ("timestamp", "key.dateTimeSent")
_PIECE_ENTRIES = 4096
_NO_TOPIC = "(no topic)"


class _Entry(msgspec.Struct):
    topic: str
    value: msgspec.Raw
    key: msgspec.Raw = msgspec.Raw(b"null")


_ENTRY = msgspec.json.Decoder(_Entry)


def is_topic_log(head: bytes) -> bool:
    head = head.removeprefix(BOM_UTF8).lstrip()
    if not head.startswith(b"["):
        return False
    try:
        first, _ = json.JSONDecoder().raw_decode(head[1:].lstrip().decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    keys = first.keys() if isinstance(first, dict) else set()
    return keys >= {"topic", "value"} and not keys.isdisjoint({"partition", "offset"})


def topics_of(elements: Sequence[msgspec.Raw]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_topic, elements)))) or [_NO_TOPIC]


def _topic(element: msgspec.Raw) -> str:
    try:
        return _ENTRY.decode(element).topic
    except msgspec.ValidationError:
        return ""


def read_topic_log(elements: Sequence[msgspec.Raw], settings: ReadSettings) -> Iterator[ParseJob]:
    """The entries of one topic. Those that name none are rejected along with the first topic."""
    stated = settings.stream.time_fields != TIME_FIELDS
    time_fields = settings.stream.time_fields if stated else _LOG_TIME_FIELDS
    topics = list(map(_topic, elements))
    first_topic = next(filter(None, topics), _NO_TOPIC)
    groups: dict[bool, list[int]] = defaultdict(list)
    rejects = []
    for number, element in enumerate(elements):
        if (topics[number] or first_topic) != settings.topic:
            continue
        if problem := _problem(bytes(element), topics[number]):
            rejects.append(Reject(number + 1, [problem], bytes(element).decode()))
        else:
            times = (bytes(token_at(element, field)) for field in time_fields)
            groups[stated or any(time not in (b"null", b'""') for time in times)].append(number)
    if rejects:
        yield partial(_parse, [], [], (), rejects)
    for is_timed, numbers in groups.items():
        for start in range(0, len(numbers), _PIECE_ENTRIES):
            some = numbers[start : start + _PIECE_ENTRIES]
            yield partial(_parse, elements, some, time_fields if is_timed else (), [])


def _problem(entry: bytes, topic: str) -> str:
    if len(entry) > RECORD_BYTES:
        return json_text.TOO_LARGE
    if json_text.is_too_deep(entry):
        return json_text.TOO_DEEP
    return "" if topic else "is no entry of a topic log: it needs a topic and a value"


def _as_sent(token: msgspec.Raw) -> bytes | None:
    """A string stands for its own bytes, and null for none."""
    text = bytes(token)
    if text.startswith(b'"'):
        return msgspec.json.decode(text, type=str).encode()
    return None if text == b"null" else text


def _parse(
    elements: Sequence[msgspec.Raw],
    numbers: list[int],
    time_fields: tuple[str, ...],
    rejects: list[Reject],
) -> Records:
    chosen = [elements[number] for number in numbers]
    entries = list(map(_ENTRY.decode, chosen))

    def values(path: str) -> Column:
        """A path may start at the entry, as key.senderID does, or inside its value."""
        return pc.coalesce(values_at(chosen, path), values_at([e.value for e in entries], path))

    return Records(
        columns.from_bytes([_as_sent(entry.value) for entry in entries]),
        digests_of(map(json_text.compact, chosen)),
        np.array(numbers, np.int64) + 1,
        values,
        rejects,
        offsets=None if time_fields else np.zeros(len(numbers), np.int64),
        time_fields=time_fields,
        keys=columns.from_bytes([_as_sent(entry.key) for entry in entries]),
        forms=np.array([Form.TEXT if bytes(it.value)[:1] == b'"' else Form.ANY for it in entries]),
    )
