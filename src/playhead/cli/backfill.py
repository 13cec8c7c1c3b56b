"""`playhead backfill`."""

from pydantic import Field

from playhead.backfill.options import BackfillOptions, SliceOptions
from playhead.cli.app import say, show
from playhead.cli.flags import CliInput, command
from playhead.cli.submit import MaskKeyBlock
from playhead.core.options import LoadOptions, RetryOptions, ShapeOptions
from playhead.core.text import printable
from playhead.deployments.environment import point_at_prefect


class _Delivery(RetryOptions):
    target_block: str = Field(description="A block saved by `playhead connect`.")


@command(
    {
        "Scenario": LoadOptions,
        "Delivery": _Delivery,
        "Slices": SliceOptions,
        "Shape": ShapeOptions.model_fields | MaskKeyBlock.model_fields,
    }
)
def backfill_command(given: CliInput) -> int:
    """Send what a target does not have yet, as a flow run. It follows the run, as submit does.

    Example: playhead backfill --scenario /data/harbour --target-block archive --dry-run
    """
    options, block = given.build(BackfillOptions), given.build(_Delivery).target_block
    key = given.build(MaskKeyBlock).model_dump(exclude_defaults=True)
    point_at_prefect()

    from playhead.cli.following import follow_run
    from playhead.deployments.runs import parameters_for, start_run
    from playhead.deployments.schedules import BACKFILL

    parameters = parameters_for(options) | key | {"target_block": block}
    link = start_run(BACKFILL, parameters)
    # A dry run's list is its result.
    return follow_run(link, on_report=_show if options.dry_run else say)


def _show(report: str) -> None:
    show(printable(report))
