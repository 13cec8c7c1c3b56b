"""`playhead replay`."""

from playhead.cli.app import say
from playhead.cli.flags import Given, command
from playhead.cli.progress import Progress
from playhead.cli.sending import DeliveryOptions, send_and_show
from playhead.cli.targets import TARGET_FLAGS, chosen_identity, chosen_target
from playhead.options import LoadOptions, PaceOptions, ReplayOptions, WindowOptions


@command(
    {
        "Scenario": LoadOptions,
        "Window": WindowOptions,
        "Pace": PaceOptions,
        "Target": TARGET_FLAGS,
        "Delivery": DeliveryOptions,
    }
)
def replay_command(given: Given) -> None:
    """Replay a scenario in this process, with no Prefect.

    Example: playhead replay --scenario 01-ais-dark-near-cable --stream ais --pace accelerated 60
    """
    options = given.build(ReplayOptions)
    target, sign_in = chosen_target(given), chosen_identity(given)

    from playhead.stages import load, merge, pace, window

    timeline = merge(load(options, sign_in, Progress().loading))
    schedule = pace(window(timeline, options, options.timezone), options)
    say(send_and_show(schedule, target, sign_in, given))
