"""All that the server is sending: its plays, and messages that are sent by hand."""

import threading
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from playhead.console.bodies import PlayRequest
from playhead.console.clock import ExternalClock
from playhead.console.errors import Conflict, NotFound
from playhead.console.library import ScenarioVersion
from playhead.console.messages import MessageId
from playhead.console.play import Play
from playhead.console.snapshot import Snapshot
from playhead.console.targets import Targets
from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.options import RetryOptions
from playhead.order import Window
from playhead.play.playback import Playback
from playhead.stages import pace, window

MOST_PLAYS = 16
# Somebody is waiting for the answer, so a message sent by hand is not retried for long.
_BY_HAND_SECONDS = 30.0


class Plays:
    def __init__(
        self, targets: Targets, sign_in: SignIn, retry: RetryOptions, clock: ExternalClock
    ) -> None:
        self.targets, self._sign_in, self._retry, self._clock = targets, sign_in, retry, clock
        self._plays: dict[int, Play] = {}
        self._opening: set[int] = set()
        self._newest_stopped = 0  # a reset also stops plays whose target was still opening
        self._numbers, self._lock = count(1), threading.Lock()
        clock.on_message = self._tell_clock

    def all(self) -> list[Play]:
        with self._lock:
            return list(self._plays.values())

    def get(self, number: int) -> Play:
        if (play := self._plays.get(number)) is None:
            raise NotFound(f"There is no play {number}. GET /plays lists them.")
        return play

    def start(self, edition: ScenarioVersion, request: PlayRequest, zone: str) -> Play:
        snapshot, target = edition.open(), self.targets.choose(request.target)
        snapshot.known(request.exclude_stream)
        schedule = pace(window(snapshot.only(request.stream), request, zone), request)
        if not schedule.timeline:
            raise BadInput(f"Nothing to play: that part of {snapshot.session} holds no messages.")
        playback = Playback(
            schedule, target, sign_in=self._sign_in, retry=self._retry, paused=True, linger=True
        )
        with self._place() as number:
            play = Play(number, edition, playback, self._clock)
            play.open()
            with self._lock:
                if is_wanted := number > self._newest_stopped:
                    self._plays[number] = play
        if not is_wanted:
            play.close()
        play.begin(request)
        return play

    @contextmanager
    def _place(self) -> Iterator[int]:
        """A number for a new play. At the limit, the oldest that is over makes room."""
        over = None
        with self._lock:
            if len(self._opening | self._plays.keys()) >= MOST_PLAYS:
                over = next((it for it in self._plays.values() if it.is_over), None)
                if over is None:
                    raise Conflict(
                        f"{MOST_PLAYS} plays are going on, which is the limit. Stop one."
                    )
                del self._plays[over.id]
            self._opening.add(number := next(self._numbers))
        try:
            if over:
                over.close()
            yield number
        finally:
            with self._lock:
                self._opening.discard(number)

    def stop(self, number: int) -> Play:
        play = self.get(number)
        play.close()
        with self._lock:
            self._plays.pop(number, None)
        return play

    def reset(self) -> None:
        with self._lock:
            plays, self._plays = self._plays.values(), {}
            self._newest_stopped = max(self._opening, default=0)
        with ThreadPoolExecutor(MOST_PLAYS, "playhead-stop") as pool:
            list(pool.map(Play.close, plays))

    def _tell_clock(self) -> None:
        for play in self.all():
            play.hear_clock()

    def send(self, snapshot: Snapshot, ids: Collection[MessageId], target_name: str) -> int:
        """Send messages now, in play order, and return once all are acknowledged."""
        times = [message.time for message in ids]
        schedule = pace(Window(snapshot.timeline, min(times), max(times) + 1))
        in_time = sorted(ids, key=lambda message: message.time)
        positions = sorted({message.position_in(schedule.timeline) for message in in_time})
        target = self.targets.choose(target_name)
        retry = RetryOptions(retry_budget=min(self._retry.retry_budget or 1e9, _BY_HAND_SECONDS))
        with Playback(
            schedule, target, sign_in=self._sign_in, retry=retry, paused=True
        ) as playback:
            for position in positions:
                playback.player.send(position)
            playback.player.stop()
            playback.wait(2 * _BY_HAND_SECONDS)
        if (sent := playback.player.status().sent) < len(positions):
            raise DeliveryFailed(f"{target.address} took only {sent} of {len(positions)} in time.")
        return sent
