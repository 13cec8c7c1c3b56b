"""`playhead replay`."""

import gc

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.cli.progress import Progress
from playhead.cli.sending import DeliveryOptions, send_and_show
from playhead.cli.targets import TARGET_FLAGS, chosen_identity, chosen_target
from playhead.core.errors import worded
from playhead.core.options import (
    LoadOptions,
    PaceOptions,
    ReplayOptions,
    ShapeOptions,
    WindowOptions,
)
from playhead.targets.stdout.target import StdoutTarget


@command(
    {
        "Scenario": LoadOptions,
        "Window": WindowOptions,
        "Pace": PaceOptions,
        "Shape": ShapeOptions,
        "Target": TARGET_FLAGS,
        "Delivery": DeliveryOptions,
    }
)
def replay_command(given: CliInput) -> None:
    """Replay a scenario in this process, with no Prefect.

    Example: playhead replay --scenario 01-ais-dark-near-cable --stream ais --pace accelerated 60
    """
    options = given.build(ReplayOptions)
    target, sign_in = chosen_target(given), chosen_identity(given)

    from playhead.read.outputs import refuse_outputs_in_scenario
    from playhead.stages import load, prepare

    written = {name: given.values.get(name, "") for name in ("checkpoint", "report", "disturbed")}
    stdout = 1 if isinstance(target, StdoutTarget) else None
    refuse_outputs_in_scenario(options, written | target.written_files(), stdout)
    loaded = load(options, sign_in, Progress().loading, window_only=True)
    for note in loaded.notes:
        say(worded(note))
    gc.freeze()  # all this lasts, and a collection that walked it would hold the play up
    send_and_show(prepare(loaded), target, sign_in, given)
