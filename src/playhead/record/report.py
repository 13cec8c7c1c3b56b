"""What a run of the recorder has done."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from playhead.core.text import counted, human_duration


class Loss(msgspec.Struct, frozen=True):
    """Offsets that retention took before they were read. `end` is not among them."""

    topic: str
    partition: str
    first: int
    end: int

    def __str__(self) -> str:
        return (
            f"Retention took {counted(self.end - self.first, 'message')} of {self.topic}, "
            f"partition {self.partition} (offsets {self.first:,} to {self.end - 1:,}) before they "
            "were recorded."
        )


@dataclass(frozen=True)
class RecordReport:
    source: str
    output: str
    recorded: int  # by this run
    total: int  # in the folder
    seconds: float
    losses: Sequence[Loss] = ()
    unread: int = 0  # offsets that the source held beyond the recording, when last asked

    @property
    def lost(self) -> int:
        return sum(loss.end - loss.first for loss in self.losses)

    @property
    def headline(self) -> str:
        earlier = f", which now holds {self.total:,}" if self.total != self.recorded else ""
        return (
            f"Recorded {counted(self.recorded, 'message')} from {self.source} in "
            f"{human_duration(self.seconds)}, to {self.output}{earlier}."
        )

    def __str__(self) -> str:
        lines = [self.headline, *map(str, self.losses)]
        if self.unread:
            lines.append(f"About {self.unread:,} more were not read yet. Run it again to go on.")
        return "\n".join(lines)
