"""An envelope that Playhead does not know, whose payload the user names."""

from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import pyarrow.compute as pc
from msgspec import Raw

from playhead.core import json_text
from playhead.core.columns import Column
from playhead.core.errors import Invalid, Setting
from playhead.core.text import listing
from playhead.edit.fields import column_named
from playhead.read.files import DataFile
from playhead.read.formats.envelopes.entries import NULL, as_sent, headers_in
from playhead.read.formats.envelopes.message import (
    Message,
    in_offset_order,
    offset_in,
    untimed_records,
)
from playhead.read.formats.json_records import token_at
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.tape.writer import Reject


def with_payload_option(plain: Format) -> Format:
    def read(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
        jobs = plain.read(file, settings)
        return (partial(_opened, it, settings) for it in jobs) if settings.options.payload else jobs

    return replace(plain, read=read)


def _opened(job: ParseJob, settings: ReadSettings) -> Records:
    """The envelope's time is the broker's. A stated field is looked for in the payload first."""
    envelopes = job()
    messages, rejects = [], list(envelopes.rejects)
    for row, text in enumerate(envelopes.payloads.to_pylist()):
        try:
            messages.append(_message(text, settings.options.payload, envelopes))
            messages[-1].place = row
        except ValueError as error:
            why = error.message if isinstance(error, Invalid) else ["has headers of no known form"]
            rejects.append(Reject(int(envelopes.places[row]), why, text.decode()))
    inner = untimed_records(in_offset_order(messages), rejects)
    rows = inner.places

    def values(path: str) -> Column:
        both = [inner.values(path), envelopes.values(path).take(rows)]
        is_brokers = not settings.options.time_field and path in settings.stream.time_fields
        return pc.coalesce(*(reversed(both) if is_brokers else both))

    return replace(inner, places=envelopes.places[rows], values=values)


def _message(text: bytes, name: str, envelopes: Records) -> Message:
    fields = json_text.FIELDS.decode(text)

    def bytes_of(field: str | None, token: Raw) -> bytes | None:
        sent = as_sent(token)
        is_base64 = field in envelopes.binary_fields and bytes(token).startswith(b'"')
        return b64decode(sent or b"") if is_base64 else sent

    key, headers = column_named(fields, "key"), column_named(fields, "headers")
    field, payload = _payload(text, fields, name)
    offset = bytes(fields.get(column_named(fields, "offset") or "", NULL)).strip(b'"')
    return Message(
        None,
        bytes_of(field, payload),
        bytes_of(key, fields[key]) if key and key != field else None,
        headers_in(fields[headers], partial(bytes_of, headers)) if headers else b"",
        bytes(fields.get(column_named(fields, "partition") or "", NULL)).decode(),
        offset_in(offset.decode()),
    )


def _payload(text: bytes, fields: Mapping[str, Raw], name: str) -> tuple[str, Raw]:
    """Its top-level field and its JSON. Null is a tombstone, but no field at all is a fault."""
    if field := column_named(fields, name):
        return field, fields[field]
    parent, _, last = name.rpartition(".")
    inside = bytes(token_at(text, parent)) if parent else b""
    if inside.startswith(b"{") and last in (members := json_text.FIELDS.decode(inside)):
        return name.partition(".")[0], members[last]
    raise Invalid(f"has no field {name!r} for ", Setting("payload"), f". It has: {listing(fields)}")
