"""`playhead submit`."""

from pydantic import Field

from playhead.cli.flags import CliInput, command
from playhead.core.options import (
    LoadOptions,
    Options,
    PaceOptions,
    ReplayOptions,
    RetryOptions,
    ShapeOptions,
    SharedCheckpoint,
    VerifyOptions,
    WindowOptions,
)
from playhead.deployments.environment import point_at_prefect
from playhead.deployments.forms import MASK_KEY_BLOCK


class MaskKeyBlock(Options):
    mask_key_block: str = Field("", description=MASK_KEY_BLOCK)


class SubmitOptions(RetryOptions, VerifyOptions, SharedCheckpoint):
    target_block: str = Field(
        "", description="A block saved by `playhead connect`. Default: the worker's stdout."
    )


@command(
    {
        "Scenario": LoadOptions,
        "Delivery": SubmitOptions,
        "Window": WindowOptions,
        "Pace": PaceOptions,
        "Shape": ShapeOptions.model_fields | MaskKeyBlock.model_fields,
    }
)
def submit_command(given: CliInput) -> int:
    """Start a replay as a flow run, follow it, and exit with its result. Ctrl-C cancels it.

    Example: playhead submit --scenario 01-ais-dark-near-cable --target-block lab --end +90s
    """
    options, delivery = given.build(ReplayOptions), given.build(SubmitOptions)
    key = given.build(MaskKeyBlock).mask_key_block
    point_at_prefect()

    from playhead.cli.following import follow_run
    from playhead.deployments.runs import start_replay

    return follow_run(
        start_replay(options, delivery.target_block, delivery.checkpoint, delivery.verify, key)
    )
