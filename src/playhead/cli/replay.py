"""`playhead replay`."""

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.cli.progress import Progress
from playhead.cli.sending import DeliveryOptions, send_and_show
from playhead.cli.targets import TARGET_FLAGS, chosen_identity, chosen_target
from playhead.core.options import (
    LoadOptions,
    PaceOptions,
    ReplayOptions,
    ShapeOptions,
    WindowOptions,
)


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

    from playhead.stages import prepare

    schedule = prepare(options, sign_in, Progress().loading)
    say(send_and_show(schedule, target, sign_in, given))
