"""The small files that share a tape, whose lines are numbered on from one to the next."""

from collections.abc import Sequence

import msgspec

from playhead.core.columns import Numbers


class Members(msgspec.Struct, frozen=True, eq=False):
    names: Sequence[str]
    id_streams: Sequence[str]
    first_lines: Numbers

    def holding(self, places: Numbers | int) -> Numbers:
        """The number of the file that each place is in."""
        files: Numbers = self.first_lines.searchsorted(places, "right") - 1
        return files

    def locate(self, place: int) -> tuple[str, int]:
        number = int(self.holding(place))
        return self.names[number], place - int(self.first_lines[number]) + 1
