"""The send stage as the terminal sees it: progress, a summary, and how to resume."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from playhead.cli.app import say
from playhead.cli.flags import CliInput
from playhead.cli.progress import Progress
from playhead.core.errors import BadInput, DeliveryFailed, Setting, worded
from playhead.core.options import RetryOptions, VerifyOptions
from playhead.targets import Target
from playhead.targets.stdout.target import StdoutTarget

if TYPE_CHECKING:
    from playhead.core.credentials import SignIn
    from playhead.order.schedule import Schedule
    from playhead.play.report import Report
    from playhead.verify import Verdict


_OPENINGS = {
    "report": rb'\{\s+"report_version"',
    "disturbed": rb'\{"kind":"(late|duplicate)","_event_id"',
}


class DeliveryOptions(RetryOptions, VerifyOptions):
    checkpoint: str = Field("", description="File to save the position in, and to resume from.")
    report: str = Field("", description="File for the summary as JSON, with the rate reached.")
    disturbed: str = Field("", description="File that lists the late and the doubled events.")


def send_and_show(
    schedule: "Schedule",
    target: Target,
    sign_in: "SignIn",
    given: CliInput,
    *,
    quiet: bool = False,
    on_report: Callable[["Report"], None] = say,
) -> "Report":
    from playhead.play.checkpoint import CheckpointFile
    from playhead.stages import send

    options = given.build(DeliveryOptions)
    if options.verify:
        from playhead.verify import NotVerified, refuse_unreadable, verify

        refuse_unreadable(target)
    _refuse_one_file_twice(options, target)
    for name in _OPENINGS:
        _refuse_unwritable(name, getattr(options, name))
    for note in schedule.notes:
        say(worded(note))
    store = CheckpointFile(options.checkpoint) if options.checkpoint else None
    progress = Progress(events_on_stdout=isinstance(target, StdoutTarget), quiet=quiet)
    try:
        report = send(
            schedule, target, sign_in=sign_in, store=store, retry=options, watch=progress.sending
        )
    except (DeliveryFailed, KeyboardInterrupt) as stop:
        if progress.playback and (so_far := progress.playback.report):
            stop.add_note(str(so_far))
            _write_files(options, schedule, so_far)
        stop.add_note(
            f"To resume, run the same command again: {store} has the position."
            if store
            else "Running it again starts over. With --checkpoint FILE, a replay resumes."
        )
        raise
    on_report(report)
    verdict = None
    try:
        if options.verify:
            verdict = verify(
                schedule, target, report.receipt, sign_in=sign_in, on_events=progress.verifying
            )
            if not verdict.ok:
                raise NotVerified(verdict)
            say(verdict)
    finally:
        _write_files(options, schedule, report, verdict)
    return report


def _refuse_one_file_twice(options: DeliveryOptions, target: Target) -> None:
    names = target.written_files() | options.model_dump(include={"checkpoint", *_OPENINGS})
    taken: dict[Path, str] = {}
    for option, name in names.items():
        if name and (other := taken.setdefault(Path(name).resolve(), option)) != option:
            words = f"{name} is the file of ", Setting(other), " too. Name another."
            raise BadInput(*words, option=option)


def _refuse_unwritable(option: str, name: str) -> None:
    """Now, and not after hours of sending. Only an earlier file of its own kind is replaced."""
    if not name:
        return
    path, head = Path(name), b""
    try:
        with path.open("a+b" if path.is_file() else "ab") as file:  # it may be /dev/stderr
            if file.readable():
                file.seek(0)
                head = file.read(64)
    except OSError as error:
        raise _unwritable(option, name, error) from None
    if head and not re.match(_OPENINGS[option], head):
        raise BadInput(f"{name} holds something else. Name another file.", option=option)


def _write_files(
    options: DeliveryOptions,
    schedule: "Schedule",
    report: "Report",
    verdict: "Verdict | None" = None,
) -> None:
    from playhead.shape.listing import write_disturbed
    from playhead.shape.rewriter import Rewriter

    if options.report:
        facts = report.as_json() | {"verify": verdict and verdict.as_json()}
        try:
            Path(options.report).write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
        except OSError as error:
            raise _unwritable("report", options.report, error) from None
    if options.disturbed and (receipt := report.receipt):
        rewriter = Rewriter(schedule, receipt.retiming)
        write_disturbed(rewriter, receipt.position, Path(options.disturbed))


def _unwritable(option: str, name: str, error: OSError) -> BadInput:
    return BadInput(f"{name} cannot be written: {error.strerror}.", option=option)
