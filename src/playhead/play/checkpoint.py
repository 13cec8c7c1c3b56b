"""The position up to which everything is acknowledged, and what it is a position in."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable

import msgspec
import xxhash

from playhead.core.durable import replace_file
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.locks import lock_file
from playhead.order import Window
from playhead.order.schedule import ENDLESS, Schedule
from playhead.shape.retime import Retiming, begin_retiming
from playhead.targets.base import Target

CHECKPOINT_VERSION = 2
_MOST_BYTES = 65_536

Count = Annotated[int, msgspec.Meta(ge=0, le=ENDLESS)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    version: int = CHECKPOINT_VERSION
    scenario: str
    events: Count  # in one pass
    fingerprint: str  # of those events, their order and their key fields
    target: str
    retiming: Retiming
    position: Count = 0
    skipped: Annotated[int, msgspec.Meta(ge=-ENDLESS, le=ENDLESS)] = 0  # passed over by seeks
    # Version 1 has none of the rest.
    seconds: Seconds = 0.0  # of play so far
    command: Count = 0  # the number of the last one that was obeyed
    last_seek: tuple[Count, Count] = (0, 0)  # the positions that it left and reached
    # Since 1970: before the first event was sent, and after the last one so far.
    began: Seconds = 0.0
    ended: Seconds = 0.0

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


class CheckpointStore(Protocol):
    """Where one replay's checkpoint is kept. `str` of it names that place."""

    def load(self) -> str | None: ...
    def save(self, checkpoint: str) -> None: ...


@runtime_checkable
class Claimable(Protocol):
    """A store that keeps a second sender out while the first has it."""

    def claim(self) -> AbstractContextManager[None]: ...


class CheckpointMismatch(BadInput):
    """The checkpoint is whole, but belongs to another replay."""


class CheckpointFile:
    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)

    def __str__(self) -> str:
        return str(self._path)

    @contextmanager
    def claim(self) -> Iterator[None]:
        path = self._path.resolve()
        with ExitStack() as claimed:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                claimed.enter_context(lock_file(path.with_name(f".{path.name}.lock")))
            except BlockingIOError:
                raise BadInput(
                    f"{self} is in use by a replay that is still running. Nothing was sent. "
                    "Wait for it to end, or stop it.",
                    option="checkpoint",
                ) from None
            except OSError as error:
                raise self._unusable("written", error) from None
            yield

    def _unusable(self, how: str, error: OSError) -> BadInput:
        return BadInput(f"{self} cannot be {how}: {error.strerror}.", option="checkpoint")

    def load(self) -> str | None:
        try:
            with self._path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MOST_BYTES) or None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unusable("read", error) from None

    def save(self, checkpoint: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._path, checkpoint.encode())
        except OSError as error:
            raise self._unusable("written", error) from None


def new_checkpoint(schedule: Schedule, target: Target) -> Checkpoint:
    timeline = schedule.timeline
    events = [timeline.fingerprint, timeline.key_fields()]
    return Checkpoint(
        scenario=timeline.catalogue.scenario,
        events=len(timeline),
        fingerprint=xxhash.xxh3_128_hexdigest(msgspec.json.encode(events)),
        target=target.identity,
        retiming=begin_retiming(schedule),
        began=round(time.time(), 3),
    )


def parse_checkpoint(text: str, place: object) -> Checkpoint:
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if not 1 <= version <= CHECKPOINT_VERSION:
            raise BadInput(
                f"{place}: is a checkpoint of version {version}, and this Playhead reads versions "
                f"1 to {CHECKPOINT_VERSION}. Upgrade Playhead."
            )
        return msgspec.json.decode(text, type=Checkpoint)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{place}: is no checkpoint ({error}). Name another file.") from None


class _Versioned(msgspec.Struct):
    version: int


def resumed(
    store: CheckpointStore, schedule: Schedule, target: Target
) -> tuple[Schedule, Checkpoint | None]:
    """The checkpoint to go on from, in today's version, and the schedule that it counts in."""
    if (text := store.load()) is None:
        return schedule, None
    saved = parse_checkpoint(text, store)
    if saved.version == 1:  # it knew a target by its address alone
        identity = target.identity if saved.target == target.address else saved.target
        saved = msgspec.structs.replace(saved, version=CHECKPOINT_VERSION, target=identity)
    if not (reason := _difference(saved, new_checkpoint(schedule, target))):
        return schedule, saved
    # It may have begun when daily files were streams of their own, which ordered ties otherwise.
    window = schedule.window
    if (
        schedule.timeline is window.timeline
        and (whole := window.whole.as_released()) is not window.whole
    ):
        window = Window(whole, window.start, window.end)
        earlier = Schedule(window, schedule.options, window.timeline)
        if not _difference(saved, new_checkpoint(earlier, target)):
            return earlier, saved
    if saved.position == saved.skipped:
        return schedule, None  # nothing was acknowledged, so it binds nothing
    raise CheckpointMismatch(
        "this checkpoint is for ",
        *reason,
        ".\nRun with the earlier options and data, or delete the checkpoint to start over.",
        place=str(store),
    )


def _difference(saved: Checkpoint, wanted: Checkpoint) -> list[Words]:
    if saved.scenario != wanted.scenario:
        return [f"scenario {saved.scenario}, not {wanted.scenario}"]
    if saved.target != wanted.target:
        return [f"the target {saved.target}, not {wanted.target}"]
    if saved.fingerprint != wanted.fingerprint:
        return [
            f"other data: {saved.events:,} events then, {wanted.events:,} now. "
            "The records, the streams, the window, the key or the shape have changed"
        ]
    if saved.retiming.mode != wanted.retiming.mode:
        return [Setting("retime", saved.retiming.mode), f", not {wanted.retiming.mode}"]
    return []
