"""Event bytes are checked a page at a time. Scanning processes use this, so it imports little."""

from typing import Any

import xxhash

PAGE_BYTES = 8192
CHECKSUM_BYTES = 8


def page_checksums(data: Any) -> bytes:
    view = memoryview(data)
    pages = (view[start : start + PAGE_BYTES] for start in range(0, len(view), PAGE_BYTES))
    return b"".join(map(xxhash.xxh3_64_digest, pages))
