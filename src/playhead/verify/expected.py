"""The events that a target should hold, in about 25 bytes of memory each."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import numpy as np

from playhead.core import columns
from playhead.core.batch import Batch
from playhead.core.columns import Numbers
from playhead.targets.base import Framing
from playhead.verify.marks import Unstamp, content_marks, expected_events, folded, hashes_of

# Kept on disk, in the order of play.
ROW = np.dtype(
    [
        ("content", "u8"),
        ("group", "u8"),  # events with the same must arrive in order
        ("stream", "i4"),
        ("day", "i4"),  # of its event time, since 1970
        ("is_repeat", "?"),  # sent a second time on purpose
    ]
)
_BLOCK_ROWS = 2**18
_MOST_SHARES = 16
_DAY = 86_400 * 10**9


class Expected:
    def __init__(
        self,
        batches: Iterable[Batch],
        count: int,
        topics: Numbers,
        framing: Framing,
        unstamp: Unstamp | None,
    ) -> None:
        """`topics` has a hash of where each stream goes."""
        self.count, self._rows = count, TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._ids, filled = np.empty(count, np.uint64), 0
        for batch in batches:
            self._ids[filled : filled + len(batch)] = folded(batch.events["id"])
            self._rows.write(_rows_of(batch, topics, framing, unstamp).tobytes())
            filled += len(batch)
        self._positions = self._ids.argsort(kind="stable").astype(np.min_scalar_type(count))
        self._ids.sort()
        self.contents = np.empty(count, np.uint64)
        self.streams = np.empty(count, np.min_scalar_type(len(topics)))
        for start, rows in self._blocks():
            self.contents[start : start + len(rows)] = rows["content"]
            self.streams[start : start + len(rows)] = rows["stream"]

    def find(self, ids: Numbers) -> tuple[Numbers, Numbers]:
        """The rows of the ids that are expected, and their positions."""
        slots = self._ids.searchsorted(ids).clip(max=self.count - 1)
        rows = np.flatnonzero(self._ids[slots] == ids)
        return rows, self._positions[slots[rows]].astype(np.int64)

    def shares(self) -> Iterator[Iterator[tuple[Numbers, Numbers]]]:
        """Positions and their rows, a block at a time, with each group's all in one share.

        Whoever keeps something for each group then needs little memory, however many there are.
        """
        count = np.uint64(min(self.count // _BLOCK_ROWS + 1, _MOST_SHARES))

        def share(number: int) -> Iterator[tuple[Numbers, Numbers]]:
            for start, rows in self._blocks():
                chosen = np.flatnonzero((rows["group"] % count == number) & ~rows["is_repeat"])
                if len(chosen):
                    yield start + chosen, rows[chosen]

        return map(share, range(count))

    def _blocks(self) -> Iterator[tuple[int, Numbers]]:
        self._rows.seek(0)
        for start in range(0, self.count, _BLOCK_ROWS):
            yield start, np.frombuffer(self._rows.read(_BLOCK_ROWS * ROW.itemsize), ROW)

    def close(self) -> None:
        self._rows.close()


def _rows_of(batch: Batch, topics: Numbers, framing: Framing, unstamp: Unstamp | None) -> Numbers:
    rows, streams = np.empty(len(batch), ROW), batch.events["stream"]
    rows["content"] = content_marks(expected_events(batch, framing), streams, framing, unstamp)
    rows["group"] = hashes_of(batch.catalogue.name_column)[streams]
    if batch.keys is not None:
        by_key = hashes_of(batch.keys) * np.uint64(3) + topics[streams]
        # Kafka takes an empty key for a key, and a hub for none. Both keep it in order by stream.
        by_stream = rows["group"] + columns.mask_of(batch.keys.is_valid())
        rows["group"] = np.where(columns.sizes_of(batch.keys) > 0, by_key, by_stream)
    rows["stream"], rows["day"] = streams, batch.events["time"] // _DAY
    rows["is_repeat"] = batch.events["is_repeat"]
    return rows
