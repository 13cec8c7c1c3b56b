"""What a flow run and those who watch it tell each other. All of it goes with the run."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

import msgspec
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.events import emit_event

from playhead.core.errors import Setting, Words
from playhead.deployments.changes import COMMAND_EVENT, resource_id
from playhead.play.commands import Command

# Names of failed states that running again cannot mend.
BAD_INPUT, REFUSED, NOT_VERIFIED = "BadInput", "Refused", "NotVerified"
SKIPPED = "Skipped"  # a completed state: another run has the checkpoint
STALLED_EVENT, RECOVERED_EVENT = "playhead.flow-run.stalled", "playhead.flow-run.recovered"

_COMMAND_PREFIX = "playhead-command-v1-"
_MOST_COMMANDS = 10_000
_PROGRESS_LABEL, _ERROR_LABEL = "playhead.standing", "playhead.error.v1"


def give_command(client: SyncPrefectClient, run_id: UUID, command: Command) -> None:
    """Numbers follow the clock, so that they also rise across runs that share a checkpoint."""
    number = max([int(time.time() * 1000), *(it + 1 for it in read_commands(client, run_id))])
    text = msgspec.json.encode(command).decode()
    client.create_flow_run_input(run_id, f"{_COMMAND_PREFIX}{number}", text)
    emit_event(COMMAND_EVENT, {"prefect.resource.id": resource_id(run_id)})


def read_commands(client: SyncPrefectClient, run_id: UUID) -> dict[int, Command]:
    """By number, in order."""
    decode = msgspec.json.Decoder(Command).decode
    inputs = client.filter_flow_run_input(run_id, _COMMAND_PREFIX, _MOST_COMMANDS, set())
    found = {int(it.key.removeprefix(_COMMAND_PREFIX)): decode(it.value) for it in inputs}
    return dict(sorted(found.items()))


@dataclass(frozen=True)
class Verified:
    """What reading the target back has shown."""

    ok: bool
    headline: str
    counts: dict[str, int]


class RunProgress(msgspec.Struct, frozen=True):
    """How far the run is, over all the times that it was resumed."""

    version: int = 1
    target: str = ""
    sent: int = 0
    total: int = 0  # 0 without end
    position: int = 0
    offset: float = 0.0  # scenario seconds from the start of the pass that is playing
    length: float = 0.0  # scenario seconds in one pass
    speed: float | None = None  # None is as fast as possible
    lag: float = 0.0
    retries: int = 0
    error: str = ""  # what is being retried now
    report: str = ""
    verified: Verified | None = None


def write_progress(client: SyncPrefectClient, run_id: UUID, progress: RunProgress) -> None:
    client.update_flow_run_labels(run_id, {_PROGRESS_LABEL: msgspec.json.encode(progress).decode()})


def progress_of(run: FlowRun) -> RunProgress:
    return msgspec.json.decode(str(run.labels.get(_PROGRESS_LABEL, "{}")), type=RunProgress)


def write_error(client: SyncPrefectClient, run_id: UUID, words: Iterable[Words]) -> None:
    """The state's message names the form's fields. From these words, a terminal names flags."""
    client.update_flow_run_labels(run_id, {_ERROR_LABEL: msgspec.json.encode([*words]).decode()})


def error_of(run: FlowRun) -> list[Words]:
    return msgspec.json.decode(str(run.labels.get(_ERROR_LABEL, "[]")), type=list[str | Setting])
