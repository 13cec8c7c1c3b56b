"""`playhead verify`."""

from pydantic import Field

from playhead.cli.app import show
from playhead.cli.flags import CliInput, command
from playhead.cli.help import reworded
from playhead.cli.json_output import JSON_FLAG, as_json, wants_json
from playhead.cli.progress import Progress
from playhead.cli.targets import chosen_identity, chosen_target, target_flags
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.options import (
    LoadOptions,
    PaceOptions,
    ReplayOptions,
    RetryOptions,
    ShapeOptions,
    WindowOptions,
)
from playhead.core.text import printable


class _Sent(RetryOptions):
    checkpoint: str = Field(
        "",
        description="The replay's checkpoint, which tells when it was sent. A retimed run and a "
        "loop without a number of passes need it.",
    )


@command(
    {
        "Scenario": LoadOptions,
        "Target": reworded(
            target_flags("The target to read back. Required."), output="File to read back."
        ),
        "Result": _Sent.model_fields | JSON_FLAG,
        "Window": WindowOptions,
        "Pace": PaceOptions,
        "Shape": ShapeOptions,
    }
)
def verify_command(given: CliInput) -> int:
    """Read a target back, and check that a replay arrived: whole, unchanged and in order per key.

    Give it the options of that replay. It exits with 1 if an event is missing or wrong.

    Example: playhead verify --scenario 01-ais-dark-near-cable --target file --output all.ndjson
    """
    options, is_json = given.build(ReplayOptions), wants_json(given)
    path = given.build(_Sent).checkpoint
    target, sign_in, progress = chosen_target(given), chosen_identity(given), Progress()

    from playhead.play.checkpoint import CheckpointFile
    from playhead.stages import prepare
    from playhead.verify import receipt_from, refuse_unreadable, verify

    refuse_unreadable(target)
    schedule = prepare(options, sign_in, progress.loading)
    receipt = receipt_from(CheckpointFile(path), schedule, target) if path else None
    try:
        verdict = verify(schedule, target, receipt, sign_in=sign_in, on_events=progress.verifying)
    except DeliveryFailed as unread:  # exit 1 is for a target that was read, and found wanting
        raise BadInput(*unread.message) from None
    progress.clear()
    show(as_json(verdict.as_json()) if is_json else printable(str(verdict)))
    return int(not verdict.ok)
