"""The one pass over each JSON record. It also runs as a program, so it imports next to nothing."""

import pickle
import sys
from array import array
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from io import BytesIO
from operator import attrgetter, sub
from typing import Any, Literal, TypeAlias

import msgspec
import xxhash

from playhead.core.allocator import keep_freed_memory
from playhead.core.limits import NESTING_LEVELS, RECORD_BYTES
from playhead.tape.checksums import PAGE_BYTES, page_checksums
from playhead.tape.files import JoinedFiles

Keys: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]  # the wanted, and the reserved
NULL = msgspec.Raw(b"null")
_DECODING_ERRORS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
# So little that the records' objects stay in the processor's cache.
_RECORDS_AT_ONCE, _BYTES_AT_ONCE = 256, 32 * PAGE_BYTES


class Scan(msgspec.Struct):
    """What is found in some records. All but `doubtful` have an entry for each."""

    digests: bytearray
    tokens: list[bytearray]  # for each name, as `ended` joins them; null where it did not decode
    doubtful: list[int]  # the rows that need a closer look
    # Of a file's lines, as unsigned ints: the white space before and after, and what is between.
    leads: bytearray
    sizes: bytearray
    trails: bytearray
    checksums: bytearray  # of its pages

    @classmethod
    def empty(cls, names: tuple[str, ...]) -> "Scan":
        return cls(bytearray(), [bytearray() for _ in names], [], *(bytearray() for _ in range(4)))


def digests(contents: Iterable[Any]) -> bytes:
    return b"".join(map(xxhash.xxh3_128_digest, contents))


def ended(tokens: Iterable[Any]) -> bytes:
    """Each followed by a byte that no JSON text holds."""
    return b"\0".join([*tokens, b""])


def scan_objects(
    data: bytes, sizes: list[int], names: tuple[str, ...], reserved_keys: tuple[str, ...]
) -> Scan:
    """Check the objects, which lie end to end. One with a reserved key is doubtful."""
    scan, read = Scan.empty(names), BytesIO(data).read
    is_ascii = data.isascii()
    for start in range(0, len(sizes), _RECORDS_AT_ONCE):
        some = sizes[start : start + _RECORDS_AT_ONCE]
        objects = list(map(read, some))
        _check(scan, objects, max(some), is_ascii, names, reserved_keys)
    return scan


def scan_lines(
    file: JoinedFiles, start: int, stop: int, names: tuple[str, ...], reserved_keys: tuple[str, ...]
) -> Scan:
    """Check the lines in a stretch of a file, without ever handing their bytes on."""
    scan, rest = Scan.empty(names), b""
    for at in range(start, stop, _BYTES_AT_ONCE):
        block = file.read(at, min(_BYTES_AT_ONCE, stop - at))
        scan.checksums += page_checksums(block)
        if not block:
            break
        lines, size = BytesIO(block).readlines(), len(rest) + len(block)
        lines[0], is_ascii = rest + lines[0], rest.isascii() and block.isascii()
        rest = lines.pop() if at + _BYTES_AT_ONCE < stop and not block.endswith(b"\n") else b""
        if lines:
            objects, longest = _measure(scan, lines, size - len(rest))
            _check(scan, objects, longest, is_ascii, names, reserved_keys)
    return scan


def scan_files(
    files: list[tuple[str, int]], names: tuple[str, ...], reserved_keys: tuple[str, ...]
) -> list[Scan]:
    """`scan_lines` for each of these paths, up to its size."""
    each = ((JoinedFiles([(path, size, b"")]), 0, size) for path, size in files)
    return [scan_lines(*stretch, names, reserved_keys) for stretch in each]


def _measure(scan: Scan, lines: list[bytes], size: int) -> tuple[list[bytes], int]:
    """The lines without the white space around them, and the size of the longest."""
    objects = list(map(bytes.strip, lines))
    sizes = list(map(len, objects))
    if sum(sizes) + len(lines) == size and lines[-1].endswith(b"\n"):
        leads, trails = array("I", [0]) * len(lines), array("I", [1]) * len(lines)
    else:
        leads = array("I", map(bytes.find, lines, objects))
        trails = array("I", map(sub, map(sub, map(len, lines), sizes), leads))
    scan.leads += leads
    scan.sizes += array("I", sizes)
    scan.trails += trails
    return objects, max(sizes)


def _check(
    scan: Scan,
    objects: list[bytes],
    longest: int,
    is_ascii: bool,
    names: tuple[str, ...],
    reserved_keys: tuple[str, ...],
) -> None:
    decode, start = _decoder(names, reserved_keys), len(scan.digests) // 16
    records: list[Any] = []
    rest = map(decode, objects)
    while len(records) < len(objects):
        try:
            records.extend(rest)  # keeps what it took before an error, and `rest` goes on
        except _DECODING_ERRORS:
            scan.doubtful.append(start + len(records))
            records.append(decode(b"{}"))
    for slot, tokens in enumerate(scan.tokens):
        tokens += ended(map(attrgetter(f"f{slot}"), records))
    scan.digests += digests(objects)
    # Decoding skips over most of a record, and so notices none of these faults.
    if longest > 2 * NESTING_LEVELS:
        scan.doubtful += (row for row, it in enumerate(objects, start) if _may_pass_limits(it))
    if not is_ascii and not _is_utf8(b"\n".join(objects)):
        scan.doubtful += (row for row, it in enumerate(objects, start) if not _is_utf8(it))


def _may_pass_limits(record: bytes) -> bool:
    # Removing a rare byte is quicker than counting it.
    opened = len(record) - len(record.replace(b"{", b"").replace(b"[", b""))
    return opened > NESTING_LEVELS or len(record) > RECORD_BYTES


def _is_utf8(text: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        text.decode()
        return True
    return False


@cache
def _decoder(names: tuple[str, ...], reserved_keys: tuple[str, ...]) -> Callable[[Any], Any]:
    """Checks a whole object but builds only the named fields."""
    keys = {f"f{number}": key for number, key in enumerate((*names, *reserved_keys))}
    fields: list[Any] = [
        (slot, msgspec.Raw, NULL) if key in names else (slot, Literal["\0"], "\0")
        for slot, key in keys.items()
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Picked", fields, rename=keys, gc=False)).decode


def serve() -> None:
    keep_freed_memory()
    with suppress(EOFError):
        while True:
            scan, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(scan(*arguments), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            sys.stdout.buffer.flush()
