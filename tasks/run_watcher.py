"""Watches a flow run's state from inside it, because Prefect's Pause stops no running task."""

import contextvars
import logging
import threading
import time
from contextlib import suppress
from itertools import dropwhile
from typing import Any, Self

import msgspec
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from playhead.core.errors import PlayheadError
from playhead.deployments.api import delete_variable, prefect_api, read_variable
from playhead.deployments.run_controls import Controls, controls_variable
from playhead.play.playback import Playback

log = logging.getLogger("playhead")

_POLL_SECONDS = 0.4
# Prefect calls a run crashed 180 s after its last heartbeat, which may be 30 s old already.
_OUT_OF_TOUCH_SECONDS = 120.0


class RunInterrupted(PlayheadError):
    """The run is no longer this process's to go on with."""

    def __init__(self, state: State[Any]) -> None:
        super().__init__(f"Stopped, because the run became {state.name}.")
        self.state = state


class RunWatcher:
    """Polls on a thread of its own, stops the player when it must, and passes on the controls."""

    def __init__(self, run: FlowRun) -> None:
        self.run = run
        # Set for a run that another would replace if it seemed dead.
        self.holds_when_out_of_touch = False
        self._state_id, self._heard_at = run.state_id, time.monotonic()
        self._called_off: State[Any] | None = None
        self._is_held = False
        self._wanted = self._obeyed = Controls()
        self._playback: Playback | None = None
        self._lock, self._done = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        context = contextvars.copy_context()  # it has Prefect's settings
        threading.Thread(target=context.run, args=[self._watch], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        if self._wanted != Controls() and not self._called_off:
            with suppress(PlayheadError), prefect_api() as client:
                delete_variable(client, controls_variable(self.run.id))

    def check(self) -> None:
        if self._called_off:
            raise RunInterrupted(self._called_off)

    def sleep(self, seconds: float) -> None:
        self._done.wait(seconds)
        self.check()

    def attend(self, playback: Playback) -> None:
        if playback is not self._playback:
            with self._lock:
                self._playback, self._obeyed = playback, Controls(seeks=self._obeyed.seeks)
            self._steer()

    def _watch(self) -> None:
        while not self._done.wait(_POLL_SECONDS):
            try:
                with prefect_api() as client:
                    self._look(client)
                self._heard_at = time.monotonic()
            except Exception as error:
                log.debug("The run's state could not be read: %s", error)
            self._steer()
            if self._called_off:
                self._done.set()

    def _look(self, client: SyncPrefectClient) -> None:
        try:
            state = client.read_flow_run(self.run.id).state
        except ObjectNotFound:
            self._called_off = Cancelled(name="Deleted")
            return
        if state and state.id != self._state_id:
            if not self._is_still_ours(client):
                self._called_off = state
                return
            self._state_id, self._is_held = state.id, state.is_paused()
        if self._playback:
            asked = read_variable(client, controls_variable(self.run.id))
            self._wanted = msgspec.convert(asked or {}, Controls)

    def _is_still_ours(self, client: SyncPrefectClient) -> bool:
        """Only a pause that waits in place keeps it. After any other, a new process takes over."""
        states = sorted(client.read_flow_run_states(self.run.id), key=lambda it: it.timestamp)
        since = dropwhile(lambda state: state.id != self._state_id, states)
        return all(
            state.is_running() or (state.is_paused() and not state.state_details.pause_reschedule)
            for state in since
        )

    def _steer(self) -> None:
        is_out_of_touch = time.monotonic() - self._heard_at > _OUT_OF_TOUCH_SECONDS
        holds = self._is_held or (is_out_of_touch and self.holds_when_out_of_touch)
        with self._lock:
            if self._playback is None:
                return
            if self._called_off:
                self._playback.player.stop()
                return
            wanted = msgspec.structs.replace(self._wanted, paused=self._wanted.paused or holds)
            _obey(self._playback, wanted, self._obeyed)
            self._obeyed = wanted


def _obey(playback: Playback, wanted: Controls, obeyed: Controls) -> None:
    player, schedule = playback.player, playback.schedule
    if wanted.paused and not obeyed.paused:
        player.pause()
    if wanted.speed and wanted.speed != obeyed.speed:
        player.set_speed(wanted.speed)
    if wanted.seeks > obeyed.seeks:
        passes = player.status().offset // schedule.period
        offset = passes * schedule.period + min(wanted.offset, schedule.length)
        player.seek(schedule.position_at(offset), offset)
    if obeyed.paused and not wanted.paused:
        player.resume()
