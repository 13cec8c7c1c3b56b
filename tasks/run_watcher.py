"""Watches a flow run from inside it, because Prefect's Pause stops no running task."""

import contextvars
import logging
import threading
import time
from contextlib import ExitStack
from itertools import dropwhile
from typing import Any, Self

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from playhead.core.errors import PlayheadError
from playhead.deployments.api import prefect_api
from playhead.deployments.changes import POLL_SECONDS, RunChanges
from playhead.deployments.run_controls import read_commands
from playhead.play.commands import Command, Pause, Resume, Speed, Stop
from playhead.play.playback import Playback

log = logging.getLogger("playhead")

# Prefect calls a run crashed 180 s after its last heartbeat, which may be 30 s old already.
_OUT_OF_TOUCH_SECONDS = 100.0


class RunInterrupted(PlayheadError):
    """The run is no longer this process's to go on with."""

    def __init__(self, state: State[Any]) -> None:
        super().__init__(f"Stopped, because the run became {state.name}.")
        self.state = state


class RunWatcher:
    """On a thread of its own, it turns the run's states and commands into the player's.

    A subflow's run also holds while its `parent` is paused, and stops when that does.
    """

    def __init__(self, run: FlowRun, parent: "RunWatcher | None" = None) -> None:
        self.run, self._parent = run, parent
        self._children: list[RunWatcher] = []
        # Set for a run that another would replace if it seemed dead.
        self.holds_when_out_of_touch = False
        self._state_id, self._heard_at = run.state_id, time.monotonic()
        self._interrupted_by: State[Any] | None = None
        self._has_paused_state = self._is_holding = False
        self._commands: dict[int, Command] = {}
        self._handed = 0  # the number of the last command that the playback was given
        self._playback: Playback | None = None
        self._lock, self._done = threading.Lock(), threading.Event()
        self._changes, self._open = RunChanges([run.id]), ExitStack()

    def __enter__(self) -> Self:
        if parent := self._parent:
            parent._children.append(self)
            self._open.callback(parent._children.remove, self)
            self._steer()
        self._open.enter_context(self._changes)
        context = contextvars.copy_context()  # it has Prefect's settings
        threading.Thread(target=context.run, args=[self._watch], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._open.close()

    @property
    def is_sure(self) -> bool:
        """Whether the run is known to be this process's still."""
        return not self._interrupted_by and not self._is_out_of_touch

    @property
    def _is_out_of_touch(self) -> bool:
        return time.monotonic() - self._heard_at > _OUT_OF_TOUCH_SECONDS

    @property
    def _is_paused(self) -> bool:
        return self._has_paused_state or bool(self._parent and self._parent._is_paused)

    def check(self) -> None:
        """Waits while the run is paused in place, and raises once it is not to go on."""
        while self._is_paused and not self._done.wait(0.1):
            pass
        if self._interrupted_by:
            raise RunInterrupted(self._interrupted_by)

    def interrupt(self, state: State[Any]) -> None:
        """As if the run had been given this state."""
        self._interrupted_by = self._interrupted_by or state
        self._done.set()
        self._steer()

    def sleep(self, seconds: float) -> None:
        self._done.wait(seconds)
        self.check()

    def attend(self, playback: Playback) -> None:
        if playback is not self._playback:
            with self._lock:
                self._playback, self._handed, self._is_holding = playback, 0, False
            self._steer()

    def _watch(self) -> None:
        while not self._done.is_set():
            has_failed = False
            try:
                with prefect_api() as client:
                    self._read_state(client)
                    self._heard_at = time.monotonic()
                    self._steer()
                    if not self._parent:  # a slice that was steered would be recorded as whole
                        self._commands = read_commands(client, self.run.id)
            except Exception as error:
                log.debug("The run's state could not be read: %s", error)
                has_failed = True
            self._steer()
            self._changes.wait(1.0 if has_failed else POLL_SECONDS)

    def _read_state(self, client: SyncPrefectClient) -> None:
        try:
            state = client.read_flow_run(self.run.id).state
        except ObjectNotFound:
            self.interrupt(Cancelled(name="Deleted"))
            return
        if state and state.id != self._state_id:
            if self._is_still_ours(client):
                self._state_id, self._has_paused_state = state.id, state.is_paused()
            else:
                self.interrupt(state)

    def _is_still_ours(self, client: SyncPrefectClient) -> bool:
        """Only a pause that waits in place keeps it. After any other, a new process takes over."""
        states = sorted(client.read_flow_run_states(self.run.id), key=lambda it: it.timestamp)
        since = dropwhile(lambda state: state.id != self._state_id, states)
        return all(
            state.is_running() or (state.is_paused() and not state.state_details.pause_reschedule)
            for state in since
        )

    def _steer(self) -> None:
        if self._parent and (state := self._parent._interrupted_by) and not self._interrupted_by:
            self.interrupt(state)
        for child in self._children.copy():
            child._steer()
        holds = self._is_paused or (self._is_out_of_touch and self.holds_when_out_of_touch)
        with self._lock:
            if (playback := self._playback) is None:
                return
            if self._interrupted_by:
                playback.obey(Stop())
                return
            if holds and not self._is_holding:
                playback.obey(Pause())
            for number, command in self._commands.items():
                if number > self._handed:
                    # A speed holds for the rest of the run, so a new process sets it again.
                    playback.obey(command, None if isinstance(command, Speed) else number)
                    self._handed = number
            if self._is_holding and not holds:
                playback.obey(Resume())
            self._is_holding = holds
