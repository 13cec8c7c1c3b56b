"""`playhead serve`."""

from pydantic import Field
from pydantic.fields import FieldInfo

from playhead.cli.flags import CliInput, command
from playhead.cli.targets import TARGET_FLAGS, chosen_target
from playhead.console.options import ClockOptions, ServerOptions
from playhead.core.options import (
    FolderOptions,
    IdentityOptions,
    ReadingOptions,
    ReplayOptions,
    RetryOptions,
    ShapeOptions,
    validated,
)
from playhead.targets import TARGETS, Target

_SEVERAL_TARGETS = FieldInfo.from_annotated_attribute(
    list[str],
    Field(
        [],
        description=f"Where the events go. [{', '.join(TARGETS)}] Repeatable: callers choose "
        "among them, and the first is their default. Default: stdout.",
    ),
)


@command(
    {
        "Server": ServerOptions,
        "Scenarios": FolderOptions.model_fields | ReadingOptions.model_fields,
        "Shape": ShapeOptions,
        "Target": TARGET_FLAGS | {"target": _SEVERAL_TARGETS} | RetryOptions.model_fields,
        "Clock": ClockOptions,
    }
)
def serve_command(given: CliInput) -> None:
    """Steer replays from a web console, over REST or on a websocket.

    Example: playhead serve --target kafka --bootstrap-servers localhost:9092
    """
    server, clock = given.build(ServerOptions), given.build(ClockOptions)
    options = validated(ReplayOptions, given.values | {"scenario": "."})
    targets, identity = _chosen_targets(given), given.build(IdentityOptions)

    from playhead.console.server import serve

    serve(options, targets, identity, server=server, clock=clock)


def _chosen_targets(given: CliInput) -> dict[str, Target]:
    """Each takes its own flags. A flag that none of them takes is refused."""
    names = given.values.get("target") or ["stdout"]
    owned = {name: set(TARGETS[name].model_fields if name in TARGETS else ()) for name in names}
    targets = {}
    for name, own in owned.items():
        others = set().union(*owned.values()) - own
        flags = {option: value for option, value in given.flags.items() if option not in others}
        targets[name] = chosen_target(CliInput(flags | {"target": name}, given.settings))
    return targets
