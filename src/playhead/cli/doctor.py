"""`playhead doctor`."""

from playhead.cli.flags import CliInput, command
from playhead.cli.targets import chosen_identity, chosen_target, target_flags
from playhead.core.text import printable

_INDENT = " " * 25


@command({"Target": target_flags("The target to check. Required.")})
def doctor_command(given: CliInput) -> int:
    """Check the identity, the network, and the rights to send and to read. No event is sent.

    It takes the target options of replay, and exits with 1 if a check fails.

    Example: playhead doctor --target kafka --bootstrap-servers localhost:9092
    """
    target, sign_in = chosen_target(given), chosen_identity(given)

    has_failed = False
    for finding in target.examine(sign_in):
        text = printable(finding.text).replace("\n", "\n" + _INDENT)
        print(f"{finding.check:<12}{finding.verdict:<13}{text}", flush=True)
        has_failed |= finding.verdict == "failed"
    return int(has_failed)
