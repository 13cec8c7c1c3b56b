"""`playhead inspect`."""

from playhead.cli.app import say, show
from playhead.cli.flags import CliInput, command
from playhead.cli.json_output import JSON_FLAG, as_json, wants_json
from playhead.cli.progress import Progress
from playhead.cli.targets import chosen_identity
from playhead.core.errors import worded
from playhead.core.options import (
    IdentityOptions,
    LoadOptions,
    PaceOptions,
    ReplayOptions,
    ShapeOptions,
    WindowOptions,
)
from playhead.targets.eventhub.options import HubOptions


@command(
    {
        "Scenario": LoadOptions,
        "Window": WindowOptions,
        "Pace": PaceOptions,
        "Shape": ShapeOptions,
        "Event Hubs": {"pack": HubOptions.model_fields["pack"]},
        "Output": JSON_FLAG,
        "Storage": IdentityOptions,
    }
)
def inspect_command(given: CliInput) -> None:
    """Show what a scenario holds, and what replaying it would take. Nothing is sent.

    Example: playhead inspect --scenario 01-ais-dark-near-cable --pace accelerated 600
    """
    options, is_json = given.build(ReplayOptions), wants_json(given)
    packed = given.build(HubOptions).pack

    from playhead.inspection.facts import facts_of
    from playhead.inspection.views import facts_page
    from playhead.play.report import time_range
    from playhead.stages import load, prepare

    loaded = load(options, chosen_identity(given), Progress().loading, window_only=True)
    schedule = prepare(loaded)
    for note in (*loaded.notes, *schedule.notes):
        say(worded(note))
    if schedule.window.whole and not schedule.timeline:
        say(f"The window holds no events. They run from {time_range(schedule.window.whole)}.")
    facts = facts_of(loaded, schedule, packed=packed)
    show(as_json(facts) if is_json else facts_page(facts, shortens_silences=bool(options.max_gap)))
