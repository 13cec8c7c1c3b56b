"""The little of AMQP's encoding that the hub handles without Proton."""

from proton import Data

ANNOTATIONS, PROPERTIES, APPLICATION_PROPERTIES, DATA = 0x72, 0x73, 0x74, 0x75

_FIXED_WIDTHS = {0x4: 0, 0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}
_LIST_HEADERS = {0x45: 1, 0xC0: 3, 0xD0: 9}
_FIELD_COUNTS = {
    0x10: 10,  # open
    0x11: 8,  # begin
    0x12: 14,  # attach
    0x13: 11,  # flow
    0x14: 11,  # transfer
    0x15: 6,  # disposition
    0x16: 3,  # detach
    0x17: 1,  # end
    0x18: 1,  # close
    0x1D: 3,  # error
    0x25: 1,  # rejected
    0x28: 11,  # source
    0x29: 7,  # target
    0x44: 2,  # SASL outcome
}


def _sections(message):
    """Yield the code and the encoded value of each section of a message."""
    start = 0
    while start < len(message):
        end = _skip(message, start + 3)
        yield message[start + 2], message[start + 3 : end]
        start = end


def bodies(message):
    """The contents of a message's data sections."""
    found, end, size = [], 0, len(message)
    while end < size:  # runs once per event, so it makes few calls
        if message[end + 2] != DATA:
            end = _skip(message, end + 3)
            continue
        start = end + (5 if message[end + 3] == 0xA0 else 8)
        end = start + int.from_bytes(message[end + 4 : start])
        found.append(message[start:end])
    return found


def read_section(message, wanted):
    """A section's value as Python objects, or None."""
    for code, value in _sections(message):
        if code == wanted:
            data = Data()
            data.decode(value)
            data.rewind()
            data.next()
            return data.get_object()
    return None


def as_delivered(message, annotations):
    """The message as a consumer gets it: with the hub's annotations beside its sender's."""
    pairs, count, rest = b"", 0, b""
    for code, value in _sections(message):
        if code != ANNOTATIONS:
            rest += bytes([0, 0x53, code]) + value
        elif value[0] == 0xC1:
            pairs, count = value[3:], value[2]
        else:
            pairs, count = value[9:], int.from_bytes(value[5:9])
    for name, value in annotations.items():
        pairs += bytes([0xA3, len(name)]) + name.encode() + value
    content = (count + 2 * len(annotations)).to_bytes(4) + pairs
    return b"\x00\x53\x72\xd1" + len(content).to_bytes(4) + content + rest


def text(value):
    return b"\xb1" + len(encoded := value.encode()).to_bytes(4) + encoded


def with_body(message, body):
    kept = (bytes([0, 0x53, code]) + value for code, value in _sections(message) if code < DATA)
    return b"".join(kept) + b"\x00\x53\x75\xb0" + len(body).to_bytes(4) + body


def pad_frames(buffer):
    """Take the whole frames off `buffer`, and return them with every field present.

    Proton leaves out trailing nulls, which the Event Hubs SDK then indexes.
    """
    output = bytearray()
    while len(buffer) >= 8:
        size = 8 if buffer.startswith(b"AMQP") else int.from_bytes(buffer[:4])
        if len(buffer) < size:
            break
        frame = bytes(buffer[:size])
        del buffer[:size]
        if size > 8:
            end = _skip(frame, 8)
            rest = frame[4:8] + _pad(frame[8:end]) + frame[end:]
            frame = (len(rest) + 4).to_bytes(4) + rest
        output += frame
    return output


def _pad(value):
    if value[:2] != b"\x00\x53" or value[2] not in _FIELD_COUNTS:
        return value
    fields, start = [], 3 + _LIST_HEADERS[value[3]]
    while start < len(value):
        end = _skip(value, start)
        fields.append(_pad(value[start:end]))
        start = end
    count = _FIELD_COUNTS[value[2]]
    content = count.to_bytes(4) + b"".join(fields) + b"\x40" * (count - len(fields))
    return value[:3] + b"\xd0" + len(content).to_bytes(4) + content


def _skip(encoded, start):
    """Where the value at `start` ends."""
    kind = encoded[start] >> 4
    if kind == 0:  # a descriptor, then the value
        return _skip(encoded, _skip(encoded, start + 1))
    if kind in _FIXED_WIDTHS:
        return start + 1 + _FIXED_WIDTHS[kind]
    content = start + (5 if kind & 1 else 2)
    return content + int.from_bytes(encoded[start + 1 : content])
