"""`playhead record`."""

from typing import Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.cli.help import reworded
from playhead.cli.progress import Progress
from playhead.cli.targets import chosen_identity
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput
from playhead.core.options import IdentityOptions, validated
from playhead.core.text import counted
from playhead.record import RecordOptions, RecordReport, record
from playhead.targets import TARGETS, Target

_SOURCES = ("kafka", "eventhub")
_NOT_FOR_READING = ("topic", "raw", "pack", "by_key", "adx_routing")
_CONNECTION = {
    name: field
    for kind in _SOURCES
    for name, field in TARGETS[kind].model_fields.items()
    if name not in _NOT_FOR_READING
}
_SOURCE_FLAGS = {
    "from": FieldInfo.from_annotated_attribute(
        Literal[_SOURCES],  # type: ignore[arg-type]
        Field("", description="What to record from."),
    ),
    "from_block": FieldInfo.from_annotated_attribute(
        str, Field("", description="A saved target to record from, in place of the options below.")
    ),
    **_CONNECTION,
    **IdentityOptions.model_fields,
}
_RECORDING_FLAGS = reworded(
    RecordOptions.model_fields,
    retry_budget="How long the source may keep failing before the recording gives up.",
)


@command({"Source": _SOURCE_FLAGS, "Recording": _RECORDING_FLAGS})
def record_command(given: CliInput) -> int:
    """Record a Kafka topic or an event hub as a scenario. It changes nothing at the source.

    Run it again to go on where it stopped. It exits with 1 if retention took messages meanwhile.

    Example: playhead record --from kafka --bootstrap-servers HOST:9092 --topic orders --output rec
    """
    options = given.build(RecordOptions)
    source, sign_in = _source(given)
    progress, reports = Progress(), list[RecordReport]()

    def watch(report: RecordReport) -> None:
        if not reports:
            say(f"Recording from {report.source}. Ctrl-C stops it.")
        reports[:] = [report]
        lost = f", {report.lost:,} lost to retention" if report.lost else ""
        progress.tell(f"Recording: {counted(report.recorded, 'message')}{lost}")

    try:
        report = record(options, source, sign_in, watch)
    except KeyboardInterrupt as interrupt:
        if not reports:
            raise
        report = reports[0]
        if options.has_limit:
            interrupt.add_note(f"{report}\nTo go on, run the same command again.")
            raise
    say(report)
    return int(bool(report.lost))


def _source(given: CliInput) -> tuple[Target, SignIn]:
    name, stated = given.values.get("from"), given.flags.keys()
    if "from" not in stated and (block := given.values.get("from_block")):
        return _saved(block, given)
    if name not in _SOURCES or "from_block" in stated:
        raise BadInput(f"State one of --from {', --from '.join(_SOURCES)} and --from-block NAME.")
    for option in stated & _CONNECTION.keys() - TARGETS[name].model_fields.keys():
        raise BadInput(f"does not go with --from {name}.", option=option)
    connection = {option: it for option, it in given.values.items() if option in _CONNECTION}
    return validated(TARGETS[name], connection), chosen_identity(given)


def _saved(block: str, given: CliInput) -> tuple[Target, SignIn]:
    for option in given.flags.keys() & {*_CONNECTION, "client_id"} - {"consumer_group"}:
        raise BadInput("does not go with --from-block, as the block has its own.", option=option)
    from playhead.deployments.environment import point_at_prefect

    point_at_prefect()
    from playhead.deployments.destinations import destination_of

    saved = destination_of(block, option="from_block")
    source = saved.target
    if group := given.flags.get("consumer_group"):
        if "consumer_group" not in type(source).model_fields:
            raise BadInput(f"{source.address} is read with no group.", option="consumer_group")
        source = validated(type(source), dict(source) | {"consumer_group": group})
    return source, saved.sign_in
