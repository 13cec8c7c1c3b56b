"""The position up to which everything is acknowledged, and what it is a position in."""

import os
from pathlib import Path
from typing import Annotated, Protocol

import msgspec
import xxhash

from playhead.core.errors import BadInput
from playhead.order.schedule import ENDLESS, Schedule
from playhead.shape.retime import Retiming, begin_retiming

CHECKPOINT_VERSION = 1
_MOST_BYTES = 65_536

Count = Annotated[int, msgspec.Meta(ge=0, le=ENDLESS)]


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    version: int = CHECKPOINT_VERSION
    scenario: str
    events: Count  # in one pass
    fingerprint: str  # of those events, their order and their key fields
    target: str
    retiming: Retiming
    position: Count = 0
    skipped: Annotated[int, msgspec.Meta(ge=-ENDLESS, le=ENDLESS)] = (
        0  # positions that seeks passed over
    )

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


class CheckpointStore(Protocol):
    """Where one replay's checkpoint is kept. `str` of it names that place."""

    def load(self) -> str | None: ...
    def save(self, checkpoint: str) -> None: ...


class CheckpointMismatch(BadInput):
    """The checkpoint is whole, but belongs to another replay."""


class CheckpointFile:
    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)

    def __str__(self) -> str:
        return str(self._path)

    def load(self) -> str | None:
        try:
            with self._path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MOST_BYTES) or None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BadInput(f"--checkpoint: {self} cannot be read: {error.strerror}.") from None

    def save(self, checkpoint: str) -> None:
        draft = self._path.with_name(f".{self._path.name}.part")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("w", encoding="utf-8") as file:
                file.write(checkpoint)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            raise BadInput(f"--checkpoint: {self} cannot be written: {error.strerror}.") from None


def new_checkpoint(schedule: Schedule, target: str) -> Checkpoint:
    timeline = schedule.timeline
    counts = timeline.counts()
    keys = [stream.key for stream in timeline.catalogue.streams if counts[stream.name]]
    return Checkpoint(
        scenario=timeline.catalogue.scenario,
        events=len(timeline),
        fingerprint=xxhash.xxh3_128_hexdigest(msgspec.json.encode([timeline.fingerprint, keys])),
        target=target,
        retiming=begin_retiming(schedule),
    )


def parse_checkpoint(text: str, place: object) -> Checkpoint:
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version != CHECKPOINT_VERSION:
            raise BadInput(
                f"{place}: is a checkpoint of version {version}, and this Playhead reads version "
                f"{CHECKPOINT_VERSION}. Upgrade Playhead."
            )
        return msgspec.json.decode(text, type=Checkpoint)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{place}: is no checkpoint ({error}). Name another file.") from None


class _Versioned(msgspec.Struct):
    version: int


def check_match(saved: Checkpoint, wanted: Checkpoint, place: object) -> None:
    if saved.scenario != wanted.scenario:
        reason = f"scenario {saved.scenario}, not {wanted.scenario}"
    elif saved.target != wanted.target:
        reason = f"the target {saved.target}, not {wanted.target}"
    elif saved.fingerprint != wanted.fingerprint:
        reason = (
            f"other data: {saved.events:,} events then, {wanted.events:,} now. "
            "The records, the streams, the window or the key have changed"
        )
    elif saved.retiming.mode != wanted.retiming.mode:
        reason = f"--retime {saved.retiming.mode}, not {wanted.retiming.mode}"
    else:
        return
    raise CheckpointMismatch(
        f"{place}: this checkpoint is for {reason}.\n"
        "Run with the earlier options and data, or delete the checkpoint to start over."
    )
