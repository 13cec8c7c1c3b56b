"""The Python API: a whole replay, its five stages, and recording and verifying."""

import json
import math
from collections.abc import Iterator
from typing import Any

from playhead.core.batch import Batch, emit_time
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, DeliveryFailed, PassingError, PlayheadError
from playhead.core.options import ReplayOptions
from playhead.order import Timeline, Window
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import CheckpointFile, CheckpointStore
from playhead.play.report import Report
from playhead.read.outputs import refuse_outputs_in_scenario
from playhead.record import RecordOptions, RecordReport, record
from playhead.shape.retime import begin_retiming
from playhead.shape.rewriter import Rewriter
from playhead.stages import Loaded, load, merge, pace, prepare, send, window
from playhead.targets.base import Opening, Sink, Target
from playhead.targets.eventhub.target import EventHubTarget
from playhead.targets.eventstream.target import EventstreamTarget
from playhead.targets.file.target import FileTarget
from playhead.targets.http.target import HttpTarget
from playhead.targets.kafka.target import KafkaTarget
from playhead.targets.stdout.target import StdoutTarget
from playhead.verify import NotVerified, Verdict, receipt_from, refuse_unreadable
from playhead.verify import verify as verify_schedule

__all__ = [
    "BadInput",
    "Batch",
    "CheckpointFile",
    "CheckpointStore",
    "DeliveryFailed",
    "EventHubTarget",
    "EventstreamTarget",
    "FileTarget",
    "HttpTarget",
    "KafkaTarget",
    "Loaded",
    "NotVerified",
    "Opening",
    "PassingError",
    "PlayheadError",
    "RecordOptions",
    "RecordReport",
    "ReplayOptions",
    "Report",
    "Schedule",
    "SignIn",
    "Sink",
    "StdoutTarget",
    "Target",
    "Timeline",
    "Verdict",
    "Window",
    "emit_time",
    "events",
    "load",
    "merge",
    "pace",
    "prepare",
    "record",
    "replay",
    "send",
    "verify",
    "window",
]


def replay(
    options: ReplayOptions,
    target: Target | None = None,
    *,
    sign_in: SignIn | None = None,
    store: CheckpointStore | None = None,
    verify: bool = False,
) -> Report:
    """Run all five stages, by default to stdout. With `verify`, it may raise `NotVerified`."""
    target = target or StdoutTarget()
    if verify:
        refuse_unreadable(target)
    refuse_outputs_in_scenario(options, target.written_files())
    schedule = prepare(options, sign_in)
    report = send(schedule, target, sign_in=sign_in, store=store)
    if verify:
        verdict = verify_schedule(schedule, target, report.receipt, sign_in=sign_in)
        if not verdict.ok:
            raise NotVerified(verdict)
    return report


def events(options: ReplayOptions, *, sign_in: SignIn | None = None) -> Iterator[dict[str, Any]]:
    """What a replay would send, control fields included, with no waiting."""
    schedule = prepare(options, sign_in)
    rewriter = Rewriter(schedule, begin_retiming(schedule))
    for batch in rewriter.batches(schedule.end):
        batch.events["due"] = math.nan
        yield from map(json.loads, rewriter.stamped(batch, 0.0).tagged(emit_time()).to_pylist())


def verify(
    options: ReplayOptions,
    target: Target,
    *,
    sign_in: SignIn | None = None,
    store: CheckpointStore | None = None,
) -> Verdict:
    """Read the target back. `store` is the replay's checkpoint, which tells when it was sent."""
    refuse_unreadable(target)
    schedule = prepare(options, sign_in)
    receipt = None if store is None else receipt_from(store, schedule, target)
    return verify_schedule(schedule, target, receipt, sign_in=sign_in)
