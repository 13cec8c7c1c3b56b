"""Event bytes are checked a page at a time. Scanning processes use this, so it imports little."""

from typing import Any

from xxhash import xxh3_64_digest

PAGE_BYTES = 8192
CHECKSUM_BYTES = 8


def page_checksums(data: Any) -> bytes:
    view = memoryview(data)
    starts = range(0, len(view), PAGE_BYTES)
    return b"".join([xxh3_64_digest(view[start : start + PAGE_BYTES]) for start in starts])
