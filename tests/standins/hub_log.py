"""What the hub has stored: each partition's events, with their sequence numbers."""

import json
import struct
from dataclasses import dataclass
from functools import cached_property

from tests.standins import amqp

_WORD = 0xFFFFFFFF


@dataclass(eq=False)
class HubEvent:
    partition: str
    partition_key: str | None  # of its batch
    arrived: float  # time.time()
    send: int  # tells batches apart
    encoded: bytes
    sequence: int = 0

    @property
    def body(self):
        return b"".join(amqp.bodies(self.encoded))

    @cached_property
    def properties(self):
        return amqp.read_section(self.encoded, amqp.APPLICATION_PROPERTIES) or {}

    @cached_property
    def annotations(self):
        return amqp.read_section(self.encoded, amqp.ANNOTATIONS) or {}

    @property
    def content_type(self):
        fields = amqp.read_section(self.encoded, amqp.PROPERTIES) or []
        return fields[6] if len(fields) > 6 else None

    @property
    def enqueued_ms(self):
        return int(self.arrived * 1000)

    def json(self):
        return json.loads(self.body)

    def delivered(self):
        added = {
            "x-opt-sequence-number": struct.pack(">Bq", 0x81, self.sequence),
            "x-opt-offset": amqp.text(str(offset_of(self.sequence))),
            "x-opt-enqueued-time": struct.pack(">Bq", 0x83, self.enqueued_ms),
        }
        if self.partition_key and "x-opt-partition-key" not in self.annotations:
            added["x-opt-partition-key"] = amqp.text(self.partition_key)
        return amqp.as_delivered(self.encoded, added)


class Log:
    """One partition. Retention has taken what lies before `first`."""

    def __init__(self):
        self.events, self.first = [], 0

    @property
    def end(self):
        return len(self.events)

    def append(self, event):
        event.sequence = self.end
        self.events.append(event)

    def remove(self, event):
        self.events.remove(event)
        for sequence, later in enumerate(self.events):
            later.sequence = sequence


def offset_of(sequence):
    """An offset counts bytes, so it is not the sequence number."""
    return sequence * 64


def partition_for(key, count):
    """As PartitionResolver.cs in Microsoft's .NET SDK has it."""
    return abs(key_hash(key)) % count


def key_hash(key):
    """The two words of Bob Jenkins' lookup3, XORed and cut to a signed 16 bits."""
    data = key.encode()
    words = [(0xDEADBEEF + len(data)) & _WORD] * 3
    for start in range(0, len(data), 12):
        block = struct.unpack("<3I", data[start : start + 12].ljust(12, b"\0"))
        words = [(word + more) & _WORD for word, more in zip(words, block, strict=True)]
        if start + 12 < len(data):
            for step, bits in enumerate((4, 6, 8, 16, 19, 4)):
                this, following, last = step % 3, (step + 1) % 3, (step + 2) % 3
                words[this] = (words[this] - words[last]) & _WORD ^ _rotated(words[last], bits)
                words[last] = (words[last] + words[following]) & _WORD
        else:
            for step, bits in enumerate((14, 11, 25, 16, 4, 14, 24)):
                this, last = (step + 2) % 3, (step + 1) % 3
                words[this] = ((words[this] ^ words[last]) - _rotated(words[last], bits)) & _WORD
    return int.from_bytes(((words[1] ^ words[2]) & 0xFFFF).to_bytes(2), signed=True)


def _rotated(word, bits):
    return (word << bits | word >> 32 - bits) & _WORD
