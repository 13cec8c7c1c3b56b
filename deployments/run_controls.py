"""What a sending flow run and those who watch it tell each other, through Prefect."""

from pathlib import PurePosixPath
from uuid import UUID

import msgspec
from prefect.client.schemas.objects import FlowRun

from playhead.core.text import shortened
from playhead.read.files import split_name

BAD_INPUT = "BadInput"  # the name of a failed state that running again cannot mend
CONTROLS_PREFIX = "playhead-controls-"
_LABEL = "playhead.standing"


class Controls(msgspec.Struct, frozen=True):
    """What the run is asked to do. It is kept in a variable while the run sends."""

    paused: bool = False
    speed: float | None = None
    offset: float = 0.0
    seeks: int = 0  # counts, so that the same offset can be asked for twice


def controls_variable(run_id: UUID) -> str:
    return f"{CONTROLS_PREFIX}{run_id}"


class Standing(msgspec.Struct, frozen=True):
    """How far the run is. It is kept in a label, which goes when the run is deleted."""

    sent: int = 0
    position: int = 0
    offset: float = 0.0
    length: float = 0.0
    speed: float | None = None
    paused: bool = False
    lag: float = 0.0
    report: str = ""

    def as_labels(self) -> dict[str, str | int | float | bool]:
        return {_LABEL: msgspec.json.encode(self).decode()}


def standing_of(run: FlowRun) -> Standing:
    return msgspec.json.decode(str(run.labels.get(_LABEL, "{}")), type=Standing)


def scenario_name(scenario: str) -> str:
    """The last part of a path or URL."""
    return split_name(PurePosixPath(scenario.replace("\\", "/")).name)[0] or scenario


def run_name(scenario: str, target: str, start: str = "", end: str = "") -> str:
    if start and end:
        window = f"{start} to {end}"
    else:
        window = f"from {start}" if start else f"until {end}" if end else "all events"
    return f"{shortened(scenario_name(scenario))} → {target} · {shortened(window, 80)}"
