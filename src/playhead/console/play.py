"""One play that callers steer. All timing is the engine's player's."""

import logging
import threading
import time
from collections import deque
from collections.abc import Collection
from contextlib import ExitStack
from typing import Literal

from pydantic import BaseModel, Field

from playhead.console.bodies import PlayRequest
from playhead.console.clock import ExternalClock
from playhead.console.errors import Conflict
from playhead.console.library import ScenarioVersion
from playhead.console.messages import MessageId, event_at, id_at
from playhead.console.places import OffsetMap
from playhead.core.errors import PlayheadError
from playhead.play.playback import Playback
from playhead.play.player import Player

log = logging.getLogger("playhead")

_SAMPLE_SECONDS, _RATE_SAMPLES = 0.25, 9


class NextMessage(BaseModel):
    id: str
    topic: str


class PlayState(BaseModel):
    id: int
    session: str
    revision: int = Field(description="Of the session's files, as they were when play began.")
    target: str
    state: Literal["playing", "paused", "ended", "stopped", "failed"]
    offset: float = Field(description="Seconds from the scenario's start, within the pass.")
    passes: int = Field(description="How many passes lie behind.")
    position: int = Field(description="Of the next event, counting on through the passes.")
    next: NextMessage | None
    speed: float | None = Field(description="Null is as fast as possible.")
    loop: bool
    follow_clock: bool
    exclude_stream: list[str]
    sent: int = Field(description="Events that the target has acknowledged.")
    rate: float = Field(description="Events a second, over the last two seconds.")
    lag: float = Field(description="Seconds for which the most overdue event has been due.")
    retries: int
    error: str = Field(description="Why it failed, or what the last retry was for.")
    problems: int = Field(description="How many faulty files it leaves out, in whole or in part.")
    as_of: float = Field(description="Of two states of a play, the later has the higher value.")


class Play:
    """It lingers at its end, so that a seek can take it back, until it is closed."""

    def __init__(
        self, number: int, edition: ScenarioVersion, playback: Playback, clock: ExternalClock
    ) -> None:
        self.id, self._edition, self._snapshot = number, edition, edition.open()
        self._playback, self._clock = playback, clock
        self._timeline = playback.schedule.timeline
        self._places = OffsetMap(self._snapshot, playback.schedule)
        self._muted: frozenset[str] = frozenset()
        self._follows = self.is_closed = False
        self._failure = ""
        self._samples = deque([(time.monotonic(), 0)], _RATE_SAMPLES)
        self._open, self._closing = ExitStack(), threading.Lock()

    def open(self) -> None:
        self._open.enter_context(self._playback)
        threading.Thread(target=self._attend, name="playhead-play", daemon=True).start()

    def begin(self, request: PlayRequest) -> None:
        """The playback is paused, so that nothing leaves before the request is applied."""
        player = self._player
        self.switch_off(request.exclude_stream)
        if request.follow_clock:
            self.follow(True)
        elif not request.paused:
            audible = self._timeline.only(set(self._snapshot.topics) - self._muted)
            if self._muted and not audible.has_own_origin:
                player.seek(self._timeline.position_at(audible.first))
            player.resume()

    def _attend(self) -> None:
        while not self._playback.wait(_SAMPLE_SECONDS):
            self._samples.append((time.monotonic(), self._playback.player.status().sent))
        self.close()

    def close(self) -> None:
        with self._closing:
            try:
                self._open.close()
            except Exception as error:
                is_expected = isinstance(error, PlayheadError)
                self._failure = (is_expected and str(error)) or type(error).__name__
                log.warning("Play %s of %s failed: %s", self.id, self._snapshot.session, error)
            self.is_closed = True

    @property
    def is_over(self) -> bool:
        return self.is_closed or self._playback.player.status().state == "ended"

    @property
    def _player(self) -> Player:
        if self.is_closed:
            raise Conflict(f"Play {self.id} is over. Start a new one.")
        return self._playback.player

    @property
    def _own_player(self) -> Player:
        """For the controls that would contradict the external clock."""
        if self._follows:
            raise Conflict(f"Play {self.id} follows the clock. Set the clock, or stop following.")
        return self._player

    def pause(self) -> None:
        self._own_player.pause()

    def resume(self) -> None:
        self._own_player.resume()

    def set_speed(self, speed: float | None) -> None:
        self._own_player.set_speed(speed)

    def step(self) -> None:
        if not self._timeline.only(set(self._snapshot.topics) - self._muted):
            raise Conflict("Every topic is off, so there is no next message. Switch one on.")
        self._own_player.step()

    def set_loop(self, loop: bool) -> None:
        self._player.set_loop(loop)

    def switch_off(self, topics: Collection[str]) -> None:
        self._muted = self._snapshot.known(topics)
        self._player.mute(self._muted)

    def seek_offset(self, offset: float) -> None:
        self._seek(*self._places.in_play(self._passes(), offset))

    def seek_message(self, message: MessageId) -> None:
        self._seek(self._passes() * len(self._timeline) + message.position_in(self._timeline), None)

    def _passes(self) -> int:
        return self._places.in_scenario(self._player.status().offset)[0]

    def _seek(self, position: int, offset: float | None) -> None:
        player = self._player
        with self._clock.lock:
            if self._follows:
                player.seek(position, self._clock.state().offset)
                self.hear_clock()
                return
        # Looking back at a finished play must not set it going again.
        if player.status().state == "ended":
            player.pause()
        player.seek(position, offset)

    def follow(self, follows: bool) -> None:
        """A play that lets go of the clock is paused."""
        with self._clock.lock:
            player, followed, self._follows = self._player, self._follows, follows
            if follows != followed:
                player.pause()
                self.hear_clock()

    def hear_clock(self) -> None:
        if self._follows and (clock := self._clock.state()).source:
            self._playback.player.follow(clock.offset, clock.trialTimeSpeed)

    def state(self) -> PlayState:
        status, retrier = self._playback.player.status(), self._playback.retrier
        passes, offset = self._places.in_scenario(status.offset)
        since, sent_then = self._samples[0]
        is_idle = self.is_closed or status.state in ("paused", "ended")
        seconds = max(time.monotonic() - since, _SAMPLE_SECONDS)
        return PlayState(
            id=self.id,
            session=self._snapshot.session,
            revision=self._edition.revision,
            target=self._playback.target.address,
            state="failed" if self._failure else status.state,
            offset=offset,
            passes=passes,
            position=status.position,
            next=None if status.position == status.end else self._message_at(status.position),
            speed=status.speed,
            loop=status.end is None,
            follow_clock=self._follows,
            exclude_stream=sorted(self._muted),
            sent=status.sent,
            rate=0 if is_idle else (status.sent - sent_then) / seconds,
            lag=0 if self.is_closed else min(status.lag, 1e12),
            retries=retrier.retries,
            error=self._failure or retrier.last_error,
            problems=len(self._edition.problems),
            as_of=status.as_of,
        )

    def _message_at(self, position: int) -> NextMessage:
        index = position % len(self._timeline)
        topic = self._snapshot.topics[event_at(self._timeline, index)["stream"]]
        return NextMessage(id=str(id_at(self._timeline, index)), topic=topic)
