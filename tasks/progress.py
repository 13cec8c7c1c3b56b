"""Shows in Prefect how far a run is, and what it did."""

import logging
import time
from contextlib import suppress

from msgspec.structs import replace
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound

from playhead.core.errors import PlayheadError
from playhead.core.text import counted
from playhead.deployments.api import prefect_api, retry_api
from playhead.deployments.run_controls import RunProgress, Verified, write_progress
from playhead.order.schedule import Schedule
from playhead.play.playback import Playback
from playhead.play.report import Report
from playhead.play.status import Status
from playhead.tasks.artifacts import ProgressBar, leave_page
from playhead.tasks.checkpoints import VariableCheckpoint
from playhead.tasks.markdown import report_page, verdict_page
from playhead.verify import Verdict

log = logging.getLogger("playhead")

_LABEL_SECONDS, _SLOWEST_BAR_SECONDS = 3.0, 30.0


class ProgressReporter:
    """A label for programs, and a progress bar and a report for people."""

    def __init__(self, run: FlowRun, target: str) -> None:
        self._run, self._bar = run, ProgressBar(run)
        self._progress = RunProgress(target=target)
        self._playback: Playback | None = None
        self._began = self._next = self._next_bar = 0.0
        self._sent_earlier = 0
        self._shown: object = None
        self._bar_has_error = False
        self.headline = ""  # of the whole run

    def update(self, playback: Playback, store: VariableCheckpoint) -> None:
        now, status = time.monotonic(), playback.status()
        # What a person waits to see is shown at once.
        shown = status.state, status.speed, status.command
        if playback is not self._playback:
            self._playback, self._sent_earlier = playback, store.sent
            self._began, self._shown = self._began or now, None
            return  # the first events have the interpreter to themselves
        is_news = shown != self._shown
        if now < self._next and not is_news:
            return
        self._next, self._shown = now + _LABEL_SECONDS, shown
        before, sent = self._progress, self._sent_earlier + status.sent
        self._progress = self._measured(playback.schedule, status, sent, store)
        if self._progress != before:
            with suppress(PlayheadError, ObjectNotFound), prefect_api() as client:
                write_progress(client, self._run.id, self._progress)
        if now >= self._next_bar or is_news or (status.error and not self._bar_has_error):
            self._next_bar = now + min(max(now - self._began, 5.0), _SLOWEST_BAR_SECONDS)
            self._show_bar(playback.schedule, status, store)

    def finish(self, store: VariableCheckpoint) -> None:
        """However the sending ended."""
        playback, self._playback = self._playback, None
        if playback is None or (report := playback.report) is None:
            return
        status = playback.status()
        self._progress = self._measured(playback.schedule, status, store.sent, store)
        self.headline = self._headline(report)
        text = str(report).replace(report.headline, self.headline, 1)
        log.info("%s", text)
        self._publish(replace(self._progress, lag=0.0, error="", report=text))
        self._show_bar(playback.schedule, status, store)
        page = report_page(report, playback.schedule.timeline, is_whole=not self._sent_earlier)
        leave_page(self._run, "replay-report", self.headline, page)

    def verified(self, verdict: Verdict) -> None:
        counts = {name: it for name, it in verdict.as_json().items() if type(it) is int}
        del counts["version"]
        self.headline += f" {verdict.headline}"
        self._publish(
            replace(self._progress, verified=Verified(verdict.ok, verdict.headline, counts))
        )
        leave_page(self._run, "verify-report", verdict.headline, verdict_page(verdict, self._run))

    def _publish(self, progress: RunProgress) -> None:
        self._progress = progress
        with suppress(ObjectNotFound):
            retry_api(lambda client: write_progress(client, self._run.id, progress))

    def _headline(self, report: Report) -> str:
        if not self._sent_earlier:
            return report.headline
        verb = "Stopped after" if report.outcome == "stopped" else "Sent"
        return f"{verb} {self._count()} of {report.scenario} to {report.target}."

    def _count(self) -> str:
        sent, total = self._progress.sent, self._progress.total
        return f"{sent:,} of {counted(total, 'event')}" if total else counted(sent, "event")

    def _measured(
        self, schedule: Schedule, status: Status, sent: int, store: VariableCheckpoint
    ) -> RunProgress:
        return replace(
            self._progress,
            sent=sent,
            total=max(status.end - store.sent_by_others, 0) if status.end else 0,
            position=status.acknowledged,
            offset=min(status.offset % schedule.period, schedule.length) if status.offset else 0.0,
            length=schedule.length,
            speed=status.speed,
            lag=status.lag,
            retries=status.retries,
            error=status.error,
        )

    def _show_bar(self, schedule: Schedule, status: Status, store: VariableCheckpoint) -> None:
        passes, index = divmod(status.acknowledged, len(schedule.timeline) or 1)
        share = status.acknowledged / (status.end or 1)
        if status.end is None:
            share = index / len(schedule.timeline)
        if duration := schedule.options.duration:
            share = max(share if status.end else 0.0, store.seconds / duration)
        parts = [
            f"{self._count()} sent",
            "" if status.end is not None else f"pass {passes + 1:,}",
            status.state if status.state in ("paused", "connecting") else "",
            status.lag_note,
            status.error,
        ]
        self._bar_has_error = bool(status.error)
        self._bar.show(1.0 if status.state == "ended" else share, ", ".join(filter(None, parts)))
