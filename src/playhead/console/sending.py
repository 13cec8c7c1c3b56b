"""All that the server is sending: its plays, and messages that are sent by hand."""

import threading
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

from playhead.console.bodies import PlayRequest
from playhead.console.clock import ExternalClock
from playhead.console.errors import Conflict, NotFound
from playhead.console.messages import MessageId
from playhead.console.play import OnChange, Play, PlayInput
from playhead.console.snapshot import Snapshot
from playhead.console.version import ScenarioVersion
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.text import listing, shortened
from playhead.play import commands
from playhead.play.playback import Playback
from playhead.targets import Target

MOST_PLAYS = 16
# Somebody is waiting for the answer, so a message sent by hand is not retried for long.
_BY_HAND_SECONDS, _LOOK_SECONDS = 30.0, 0.01
_EACH_ONCE: dict[str, Any] = {"late": "", "duplicate": "", "prime": False, "copies": 1, "vary": []}


class Sender:
    def __init__(
        self,
        targets: Mapping[str, Target],
        sign_in: SignIn,
        clock: ExternalClock,
        on_change: OnChange,
    ) -> None:
        self.targets = {name: target.shared() for name, target in targets.items()}
        self._sign_in, self._clock, self._on_change = sign_in, clock, on_change
        self._plays: dict[int, Play] = {}
        self._by_hand: set[threading.Event] = set()  # each is set to end its send
        self._resets = 0  # a reset also stops what was still being prepared
        self._numbers, self._lock = count(1), threading.Lock()
        clock.on_message = self._tell_clock

    def all(self) -> list[Play]:
        with self._lock:
            return list(self._plays.values())

    def get(self, number: int) -> Play:
        if (play := self._plays.get(number)) is None:
            raise NotFound(f"There is no play {number}. GET /plays lists them.")
        return play

    def target_name(self, name: str) -> str:
        """With no name, the first."""
        if name and name not in self.targets:
            why = f"this server has no {shortened(name)!r}. It has: {listing(self.targets)}."
            raise NotFound(why, option="target")
        return name or next(iter(self.targets))

    def start(self, version: ScenarioVersion, request: PlayRequest) -> Play:
        """It returns while the play is still connecting."""
        resets, snapshot = self._resets, version.shaped(request)
        request = request.model_copy(update={"target": self.target_name(request.target)})
        snapshot.known(request.exclude_stream)
        schedule = snapshot.schedule(request)
        if not schedule.timeline:
            raise BadInput(f"Nothing to play: that part of {snapshot.session} holds no messages.")
        target = self.targets[request.target]
        playback = Playback(schedule, target, sign_in=self._sign_in, paused=True, linger=True)
        given = PlayInput(request, snapshot, version.revision, len(version.problems))
        with self._lock:
            if resets != self._resets:
                raise Conflict("Every play was stopped while this one was being prepared.")
            over = self._make_room()
            play = Play(next(self._numbers), given, playback, self._clock, self._on_change)
            self._plays[play.id] = play
        if over:
            over.close()
        play.begin()
        return play

    def _make_room(self) -> Play | None:
        """At the limit, the oldest play that is over is taken off the list."""
        if len(self._plays) < MOST_PLAYS:
            return None
        if (over := next((it for it in self._plays.values() if it.is_over), None)) is None:
            raise Conflict(f"{MOST_PLAYS} plays are going on, which is the limit. Stop one.")
        return self._plays.pop(over.id)

    def stop(self, play: Play) -> None:
        play.close()
        with self._lock:
            self._plays.pop(play.id, None)

    def reset(self) -> None:
        with self._lock:
            self._resets += 1
            plays = list(self._plays.values())
            for ending in self._by_hand:
                ending.set()
        with ThreadPoolExecutor(MOST_PLAYS, "playhead-stop") as pool:
            list(pool.map(self.stop, plays))
        self._clock.clear()

    def _tell_clock(self) -> None:
        for play in self.all():
            play.hear_clock()

    def send(self, snapshot: Snapshot, ids: Collection[MessageId], target_name: str) -> int:
        """Send messages now, in play order, and return once all are acknowledged."""
        ending = threading.Event()
        with self._lock:
            self._by_hand.add(ending)
        try:
            return self._send(snapshot, ids, self.targets[self.target_name(target_name)], ending)
        finally:
            with self._lock:
                self._by_hand.remove(ending)

    def _send(
        self,
        snapshot: Snapshot,
        ids: Collection[MessageId],
        target: Target,
        ending: threading.Event,
    ) -> int:
        in_time = sorted(ids, key=lambda message: message.time)
        budget = snapshot.timeline.catalogue.options.retry_budget or _BY_HAND_SECONDS
        schedule = snapshot.schedule(
            **_EACH_ONCE,
            start=snapshot.moment_of(in_time[0].time),
            end=snapshot.moment_of(in_time[-1].time + 1),
            retry_budget=min(budget, _BY_HAND_SECONDS),
        )
        positions = sorted({message.position_in(schedule.timeline) for message in in_time})
        playback = Playback(schedule, target, sign_in=self._sign_in, paused=True)
        try:
            playback.start()
            for position in positions:
                playback.obey(commands.Send(position))
            for _ in range(round(2 * _BY_HAND_SECONDS / _LOOK_SECONDS)):
                is_done = playback.status().sent == len(positions) or playback.wait(0)
                if is_done or ending.wait(_LOOK_SECONDS):
                    break
        finally:
            playback.close()
        if (sent := playback.status().sent) < len(positions):
            when = "before it was stopped" if ending.is_set() else "in time"
            raise DeliveryFailed(f"{target.address} took only {sent} of {len(positions)} {when}.")
        return sent
