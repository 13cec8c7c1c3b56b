"""A topic log, as Kafka Topics UI and Confluent's tools export it: `[{topic, key, value, ...}]`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Raw

from playhead.core import json_text
from playhead.core.columns import Column
from playhead.read.formats.envelopes.entries import NULL, Envelope, as_sent, format_of, headers_in
from playhead.read.formats.envelopes.message import Message, offset_in, untimed_records
from playhead.read.formats.json_records import token_at, values_at
from playhead.read.records import ReadSettings, Records, digests_of
from playhead.tape.writer import Reject

_TIME_FIELDS = ("timestamp", "key.dateTimeSent")


class _Entry(Envelope):
    title, mark, has_fields = "a topic log", b'"topic"', True

    topic: Annotated[str, msgspec.Meta(min_length=1)]
    value: Raw
    key: Raw = NULL
    headers: Raw = NULL
    timestamp: Raw = NULL
    partition: Any = 0
    offset: Any = 0

    @staticmethod
    def claims(first: dict[str, Any], is_array: bool) -> bool:
        is_placed = not first.keys().isdisjoint({"partition", "offset"})
        return is_array and is_placed and isinstance(first.get("topic"), str) and "value" in first

    def message(self) -> Message:
        tokens = map(bytes, (self.timestamp, token_at(self.key, "dateTimeSent")))
        time = next((it.decode() for it in tokens if it not in (b"null", b'""')), None)
        parts = as_sent(self.value), as_sent(self.key), headers_in(self.headers)
        offset = offset_in(str(self.offset))
        is_text = bytes(self.value).startswith(b'"')
        return Message(time, *parts, str(self.partition), offset, self.topic, is_text=is_text)

    @classmethod
    def records(
        cls, messages: list[Message], rejects: list[Reject], settings: ReadSettings
    ) -> list[Callable[[], Records]]:
        """Entries without a time play at the start."""
        if settings.options.time_field:
            return [partial(_records, messages, rejects, settings.stream.time_fields)]
        timed = [it for it in messages if it.time]
        untimed = [it for it in messages if not it.time]
        jobs = [partial(_records, timed, rejects, _TIME_FIELDS), partial(_records, untimed, [], ())]
        return list(jobs if untimed else jobs[:1])


def _records(messages: list[Message], rejects: list[Reject], fields: tuple[str, ...]) -> Records:
    records, entries = untimed_records(messages, rejects), [it.envelope for it in messages]

    def values(path: str) -> Column:
        is_brokers = fields is _TIME_FIELDS and path in fields
        return values_at(entries, path) if is_brokers else records.values(path)

    return replace(
        records,
        digests=digests_of(map(json_text.compact, entries)),
        values=values,
        offsets=None if fields else np.zeros(len(messages), np.int64),
        time_fields=fields,
    )


TOPIC_LOG = format_of(_Entry, names_topics=True)
