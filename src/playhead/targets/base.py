"""What every target provides: its options, and an open sink."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec

from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput
from playhead.core.limits import MEGABYTE
from playhead.core.options import Options

if TYPE_CHECKING:
    from playhead.core.batch import Batch, Catalogue
    from playhead.core.columns import Column, Numbers
    from playhead.targets.reader import Reader


class Opening(msgspec.Struct, frozen=True):
    """What a target is told when it is opened."""

    catalogue: "Catalogue"
    sign_in: SignIn
    is_resuming: bool = False


class ExistingOutput(msgspec.Struct, frozen=True):
    """How many events of this replay a target has already, and the last of them."""

    count: int
    last_event: bytes


class Finding(msgspec.Struct, frozen=True):
    """One line of what `doctor` says."""

    check: Literal["Identity", "Network", "Permission", "Reading"]
    verdict: Literal["ok", "warning", "failed", "not checked"]
    text: str


class Framing(msgspec.Struct, frozen=True):
    """How a target carries events, which says what to expect when it is read back."""

    # These arrive as they were recorded, with the control fields and their own headers beside.
    messages_apart: bool = False
    records_apart: bool = False
    has_keys: bool = False
    added_headers: tuple[str, ...] = ()


class Sink(ABC):
    """An open target. It never retries: it only says whether an error is passing or final."""

    # Each lane sends on a thread of its own, one call at a time.
    lanes: int = 1
    # How much to gather for one send, if there is that much. 0 where events go one by one.
    batch_bytes: int = MEGABYTE
    max_event_bytes: int | None = None
    # Set by a sink that can tell. A resume then goes on from there, exactly once.
    existing: ExistingOutput | None = None

    def route(self, batch: "Batch") -> "Numbers":
        """The lane of each event. Events that must keep their order share one."""
        return batch.order_hashes() % self.lanes

    def size_of(self, event: "Batch", emitted: bytes) -> int:
        """The bytes that one event counts against `max_event_bytes`."""
        return len(event.tagged(emitted)[0].as_py())

    def encode(self, batch: "Batch") -> "Column | None":
        """What of a send can be done ahead, while the lane sends the batch before.

        `send` finds it as `batch.encoded`, unless that batch was cut or topped up since.
        """
        return None

    @abstractmethod
    def send(self, lane: int, batch: "Batch") -> int:
        """Send the first events, at least one, and return how many were acknowledged.

        Raises `PassingError` to be called again with the same batch, or `DeliveryFailed`.
        It must not block for ever.
        """

    def sync(self) -> None:  # noqa: B027 - most targets have nothing to do
        """Make what was acknowledged outlast a power cut. A checkpoint is saved only after it."""

    @abstractmethod
    def close(self) -> None: ...


class Target(Options, ABC):
    """A target's fields are its options. Its module imports no SDK until it is opened."""

    is_remote: ClassVar[bool] = True
    # Its sink has `existing`, so it is opened even for a checkpoint that is finished.
    knows_its_events: ClassVar[bool] = False

    @property
    @abstractmethod
    def address(self) -> str:
        """Names the target in logs and reports. It holds no secret."""

    @property
    def identity(self) -> str:
        """Tells it from every other target in checkpoints and backfill records, with no secret."""
        return self.address

    def written_files(self) -> dict[str, str]:
        """The files on this machine that it writes, each by its option."""
        return {}

    def shared(self) -> "Target":
        """For a server whose plays all send here at once. It is called once, at the start."""
        return self

    def for_part(self, label: str) -> "Target":
        """Where one of many replays to this target goes, such as a slice of a backfill."""
        return self

    @abstractmethod
    def open(self, opening: Opening) -> Sink:
        """Connect, so that the first event is on time. Raises like `Sink.send`."""

    @property
    def framing(self) -> Framing | None:
        """None for a target that cannot be read back."""
        return None

    def topics_of(self, streams: Sequence[str]) -> list[str]:
        """Where each stream goes. Order holds within one such place."""
        return [""] * len(streams)

    def open_reader(self, topics: Sequence[str], sign_in: SignIn) -> "Reader":
        """Connect, to read back. `topics` are streams' names, where a target keeps them apart."""
        raise BadInput(f"{self.address} cannot be read back.", option="target")

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        """Whether a replay to it would work. It sends no event."""
        raise BadInput(f"{self.address} needs no check. Name a target.", option="target")
