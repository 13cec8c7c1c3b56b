"""Shows in Prefect how far a run is, and what it did."""

import logging
import time
from contextlib import suppress
from uuid import UUID

import msgspec
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound

from playhead.core.errors import PlayheadError
from playhead.core.text import counted
from playhead.deployments.api import prefect_api, retry_api
from playhead.deployments.run_controls import Standing
from playhead.order.schedule import Schedule
from playhead.play.playback import Playback
from playhead.play.report import Report
from playhead.tasks.markdown import plain, report_page

log = logging.getLogger("playhead")

_EVERY_SECONDS, _SLOWEST_BAR_SECONDS = 1.0, 30.0


def leave_page(run: FlowRun, key: str, headline: str, body: str) -> None:
    artifact = ArtifactCreate(
        type="markdown",
        key=key,
        description=plain(headline),
        data=f"**{plain(headline)}**\n\n{body}",
        flow_run_id=run.id,
    )
    retry_api(lambda client: client.create_artifact(artifact))


class ProgressBar:
    """A progress artifact. An update that Prefect does not take is dropped."""

    def __init__(self, run: FlowRun) -> None:
        self._run = run
        self._id: UUID | None = None

    def show(self, share: float, text: str) -> None:
        with suppress(PlayheadError, ObjectNotFound), prefect_api() as client:
            percent = round(100 * min(share, 1.0), 1)
            if self._id:
                client.update_artifact(self._id, ArtifactUpdate(data=percent, description=text))
            else:
                bar = ArtifactCreate(
                    type="progress",
                    key="progress",
                    data=percent,
                    description=text,
                    flow_run_id=self._run.id,
                )
                self._id = client.create_artifact(bar).id


class RunProgress:
    def __init__(self, schedule: Schedule, run: FlowRun) -> None:
        self._schedule, self._run, self._bar = schedule, run, ProgressBar(run)
        self._playback: Playback | None = None
        self._began = self._next = self._next_bar = 0.0

    def update(self, playback: Playback) -> None:
        now = time.monotonic()
        if self._playback is None:
            # The first events have the interpreter to themselves.
            self._playback, self._began, self._next = playback, now, now + 0.2
        if now >= self._next:
            self._next = now + _EVERY_SECONDS
            with suppress(PlayheadError, ObjectNotFound), prefect_api() as client:
                self._label(client, self._standing())
            if now >= self._next_bar:
                # Prefect stores an event for each update, so a long run makes them seldom.
                self._next_bar = now + min((now - self._began) / 10, _SLOWEST_BAR_SECONDS)
                self._bar.show(*self._share_and_text(playback))

    def finish(self, report: Report | None) -> None:
        """Without a report, sending was cut short, and the playback knows how far it came."""
        if report is None and self._playback:
            report = self._playback.report
        if report is None:
            return
        log.info("%s", report)
        standing = msgspec.structs.replace(self._standing(), lag=0.0, report=str(report))
        with suppress(ObjectNotFound):
            retry_api(lambda client: self._label(client, standing))
        if self._playback:
            share, text = self._share_and_text(self._playback)
            self._bar.show(1.0 if report.outcome == "finished" else share, text)
        page = report_page(report, self._schedule.timeline)
        leave_page(self._run, "replay-report", report.headline, page)

    def _label(self, client: SyncPrefectClient, standing: Standing) -> None:
        client.update_flow_run_labels(self._run.id, standing.as_labels())

    def _standing(self) -> Standing:
        if self._playback is None:
            return Standing()
        status, schedule = self._playback.player.status(), self._schedule
        return Standing(
            sent=status.sent,
            position=status.acknowledged,
            offset=min(status.offset % schedule.period, schedule.length),
            length=schedule.length,
            speed=status.speed,
            paused=status.state == "paused",
            lag=status.lag,
        )

    def _share_and_text(self, playback: Playback) -> tuple[float, str]:
        status, schedule = playback.player.status(), self._schedule
        passes, index = divmod(status.acknowledged, len(schedule.timeline))
        share = status.acknowledged / status.end if status.end else index / len(schedule.timeline)
        if duration := schedule.options.duration:
            share = max(share if status.end else 0.0, (time.monotonic() - self._began) / duration)
        parts = [
            f"{counted(status.sent, 'event')} sent",
            "" if status.end else f"pass {passes + 1:,}",
            status.lag_note,
            "paused" if status.state == "paused" else "",
        ]
        return share, ", ".join(filter(None, parts))
