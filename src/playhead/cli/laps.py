"""`playhead laps`."""

from typing import TYPE_CHECKING

from pydantic import Field
from pydantic.fields import FieldInfo

from playhead.cli.app import say, show
from playhead.cli.flags import CliInput, command
from playhead.cli.sending import DeliveryOptions, send_and_show
from playhead.cli.targets import TARGET_FLAGS, chosen_identity, chosen_target
from playhead.core.options import Options
from playhead.core.text import one_line
from playhead.laps import DryRunTarget, LapsOptions, load_laps
from playhead.targets import Target

if TYPE_CHECKING:
    from playhead.play.report import Report


class DryRunOptions(Options):
    dry_run: bool = Field(
        False, description="Print the laps and send nothing, whatever the target."
    )


_NO_DEFAULT_TARGET = FieldInfo.from_annotated_attribute(
    TARGET_FLAGS["target"].annotation,  # type: ignore[arg-type]
    Field("", description="Where the laps go. Without one, this is a dry run."),
)


@command(
    {
        "Race": LapsOptions,
        "Target": DryRunOptions.model_fields | TARGET_FLAGS | {"target": _NO_DEFAULT_TARGET},
        "Delivery": DeliveryOptions,
    }
)
def laps_command(given: CliInput) -> None:
    """Replay a race lap by lap. Underscores work in its flags as well as hyphens.

    Example: playhead laps --race_id 2024_1 --speed 900 --dry_run
    """
    options, target, sign_in = given.build(LapsOptions), _target(given), chosen_identity(given)

    from playhead.stages import prepare

    loaded = load_laps(options, sign_in)
    schedule = prepare(loaded)
    is_dry = isinstance(target, DryRunTarget)
    # A dry run's text is its data. Beside a target's events, it is progress.
    tell = show if is_dry else say
    mark = " [DRY RUN]" * is_dry
    tell(f"Simulating {one_line(loaded.scenario)} at {options.speed}x{mark}   {schedule.end} laps")

    def summarise(report: "Report") -> None:
        if not is_dry or report.outcome != "finished":
            say(report)

    report = send_and_show(schedule, target, sign_in, given, quiet=is_dry, on_report=summarise)
    tell(f"Complete   {report.sent} laps emitted")


def _target(given: CliInput) -> Target:
    if "target" not in given.values:
        chosen_target(given)  # refuses a flag whose target is not named
        return DryRunTarget()
    return DryRunTarget() if given.build(DryRunOptions).dry_run else chosen_target(given)
