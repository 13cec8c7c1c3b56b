"""The one pass over each JSON record. It also runs as a program, so it imports next to nothing."""

import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from io import BytesIO
from operator import attrgetter
from typing import Any, Literal

import msgspec
import xxhash

NULL = msgspec.Raw(b"null")
_DECODING_ERRORS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
# So few that their objects stay in the processor's cache.
_RECORDS_AT_ONCE = 256

# The digests; for each name, its tokens; and the rows that did not decode, whose tokens are null.
Picked = tuple[bytes, list[bytes], list[int]]


def digests(contents: Iterable[Any]) -> bytes:
    return b"".join(map(xxhash.xxh3_128_digest, contents))


def ended(tokens: Iterable[Any]) -> bytes:
    """Each followed by a byte that no JSON text holds."""
    return b"\0".join([*tokens, b""])


def pick(
    data: bytes, sizes: list[int], names: tuple[str, ...], reserved_keys: tuple[str, ...]
) -> Picked:
    """Check the objects, which lie end to end. One with a reserved key does not decode."""
    decode, read = _decoder(names, reserved_keys), BytesIO(data).read
    parts, failed = [], []
    for start in range(0, len(sizes), _RECORDS_AT_ONCE):
        lines = list(map(read, sizes[start : start + _RECORDS_AT_ONCE]))
        records: list[Any] = []
        rest = map(decode, lines)
        while len(records) < len(lines):
            try:
                records.extend(rest)  # keeps what it took before an error, and `rest` goes on
            except _DECODING_ERRORS:
                failed.append(start + len(records))
                records.append(decode(b"{}"))
        tokens = (ended(map(attrgetter(f"f{slot}"), records)) for slot in range(len(names)))
        parts.append([digests(lines), *tokens])
    joined = [b"".join(part[slot] for part in parts) for slot in range(len(names) + 1)]
    return joined[0], joined[1:], failed


@cache
def _decoder(names: tuple[str, ...], reserved_keys: tuple[str, ...]) -> Callable[[Any], Any]:
    """Checks a whole object but builds only the named fields."""
    keys = {f"f{number}": key for number, key in enumerate((*names, *reserved_keys))}
    fields: list[Any] = [
        (slot, msgspec.Raw, NULL) if key in names else (slot, Literal["\0"], "\0")
        for slot, key in keys.items()
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Picked", fields, rename=keys, gc=False)).decode


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            pickle.dump(pick(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
