"""Makes the C library reuse freed memory. Scanning processes use this, so it imports little."""

from playhead.core.limits import MEGABYTE


def keep_freed_memory() -> None:
    """glibc keeps up to twice the largest block that it has seen freed (see mallopt(3)).

    Without this one, it would hand back each batch's pages and fault them in again for the next.
    """
    bytes(30 * MEGABYTE)
