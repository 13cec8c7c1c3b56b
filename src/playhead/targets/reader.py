"""Reading a target back, for `record` and `verify`. A reader changes nothing at the target."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from playhead.core.headers import Headers


class Partition(msgspec.Struct, frozen=True):
    topic: str  # or the hub
    id: str


class Extent(msgspec.Struct, frozen=True):
    """The offsets that a partition holds now. On Event Hubs they are sequence numbers."""

    first: int
    end: int  # the next to be written


@dataclass
class Fetched:
    """Some messages of one partition, in order, as the sink was given them."""

    partition: Partition
    offsets: Sequence[int]
    times: Sequence[int]  # the broker's, in ns since 1970
    keys: Sequence[bytes | None]
    payloads: Sequence[bytes | None]
    headers: Sequence[Headers | None]


class Reader(ABC):
    """Like a sink, it never retries: it raises `PassingError`, or `Refused` for good."""

    @abstractmethod
    def extents(self) -> dict[Partition, Extent]:
        """Of every partition, asked anew at each call."""

    @abstractmethod
    def offsets_at(self, time: int) -> dict[Partition, int]:
        """The first offset at or after a time in ns, or the end where there is none.

        A partition whose messages have no time of arrival is left out.
        """

    @abstractmethod
    def read(
        self, start: Mapping[Partition, int], stop: Mapping[Partition, int] | None = None
    ) -> Iterator[Fetched | None]:
        """The committed messages from `start` until before `stop`, or without end.

        It yields None at least twice a second while nothing comes. Where retention has taken
        `start`, it begins at the first message that is left.
        """

    @abstractmethod
    def close(self) -> None: ...
