"""How the events will travel, which decides what the script holds."""

from typing import Literal

from pydantic import Field

from playhead.core.options import Options


class KqlOptions(Options):
    route: Literal["both", "direct", "landing"] = Field(
        "both",
        description="direct sends each stream to its own table; landing sends all to one table, "
        "from which update policies fill the others.",
    )
    pack: bool = Field(False, description="The replay will be packed: JSON lines in each event.")
    laps: bool = Field(
        False, description="Print the table for `playhead laps`, in place of a scenario's."
    )
