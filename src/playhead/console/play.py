"""One play that callers steer. It turns their requests into commands for the engine's player."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import wait
from dataclasses import dataclass
from itertools import count

from playhead.console.bodies import PlayRequest
from playhead.console.clock import ExternalClock
from playhead.console.errors import Conflict, for_requests
from playhead.console.messages import MessageId, event_at, id_at
from playhead.console.offsets import OffsetMap
from playhead.console.play_state import NextMessage, PlayState
from playhead.console.snapshot import Snapshot
from playhead.core.errors import PlayheadError
from playhead.order import Timeline
from playhead.play import commands
from playhead.play.playback import Playback

log = logging.getLogger("playhead")

_SAMPLE_SECONDS, _RATE_SAMPLES, _SAMPLES_PER_NOTE = 0.25, 9, 4
# A step is not obeyed until the target is open, and holds up the commands behind it.
_OBEY_SECONDS = 2.0
_LOOK_SECONDS = 0.005

OnChange = Callable[[PlayState, Collection[str]], None]


@dataclass(frozen=True)
class PlayInput:
    """What a play was started with."""

    request: PlayRequest
    snapshot: Snapshot
    revision: int
    problems: int


class Play:
    """It lingers at its end, so that a seek can take it back, until it is closed."""

    def __init__(
        self,
        number: int,
        given: PlayInput,
        playback: Playback,
        clock: ExternalClock,
        on_change: OnChange,
    ) -> None:
        self.id, self.session, self.is_closed = number, given.snapshot.session, False
        self._given, self._snapshot, self._playback = given, given.snapshot, playback
        self._clock, self._on_change = clock, on_change
        # What is sent, and the same before it was copied, disturbed, primed and renamed.
        self._timeline, self._recorded = (
            playback.schedule.timeline,
            playback.schedule.window.timeline,
        )
        self._offsets = OffsetMap(self._snapshot, playback.schedule)
        self._muted = self._snapshot.known(given.request.exclude_stream)
        self._follows = self._is_driven = False  # by a clock that was not silent
        self._failure: Exception | None = None
        self._samples = deque([(time.monotonic(), 0)], _RATE_SAMPLES)
        self._closing = threading.Lock()
        playback.start()

    def begin(self) -> None:
        """The playback is paused, so that nothing leaves before the request is applied."""
        request = self._given.request
        self.switch_off(self._muted)
        if request.follow_clock:
            self.follow(True)
        elif not request.paused:
            audible = self._audible
            if self._muted and not (audible.has_own_origin or request.prime):
                self._obey(commands.Seek(index=self._timeline.position_at(audible.first)))
            self._obey(commands.Resume())
        threading.Thread(target=self._attend, name="playhead-play", daemon=True).start()

    def wait_until_open(self) -> None:
        """Raises what kept the target from opening."""
        self._playback.wait_until_open()
        # The player takes the open target a moment later.
        while self._playback.status().state == "connecting":
            if self._playback.wait(_LOOK_SECONDS):
                break
        if self._playback.wait(0):
            self.close()
            if self._failure and not self._playback.status().position:
                raise self._failure

    def _attend(self) -> None:
        for sample in count(1):
            if self._playback.wait(_SAMPLE_SECONDS):
                break
            self._samples.append((time.monotonic(), self._playback.status().sent))
            with self._closing:
                if not (sample % _SAMPLES_PER_NOTE or self.is_closed):
                    self._on_change(self.state(), self._snapshot.topics)
        self.close()

    def close(self) -> None:
        self._playback.obey(commands.Stop())
        with self._closing:
            if self.is_closed:
                return
            try:
                self._playback.close()
            except Exception as error:
                self._failure = error
                log.warning("Play %s of %s failed: %s", self.id, self.session, error)
            self._on_change(self._state(is_closed=True), self._snapshot.topics)
            self.is_closed = True

    @property
    def is_over(self) -> bool:
        return self.is_closed or self._playback.status().state == "ended"

    @property
    def _audible(self) -> Timeline:
        return self._recorded.only(set(self._snapshot.topics) - self._muted)

    def _obey(self, *orders: commands.Command) -> None:
        if self.is_closed:
            why = f"failed: {_explain(self._failure)}" if self._failure else "is over."
            raise Conflict(f"Play {self.id} {why} Start a new one.")
        wait([self._playback.obey(command) for command in orders], _OBEY_SECONDS)

    def _obey_unless_following(self, command: commands.Command) -> None:
        if self._follows:
            raise Conflict(f"Play {self.id} follows the clock. Set the clock, or stop following.")
        self._obey(command)

    def pause(self) -> None:
        self._obey_unless_following(commands.Pause())

    def resume(self) -> None:
        self._obey_unless_following(commands.Resume())

    def set_speed(self, speed: float | None) -> None:
        self._obey_unless_following(commands.Speed(speed))

    def step(self) -> None:
        if not self._audible:
            raise Conflict("Every topic is off, so there is no next message. Switch one on.")
        self._obey_unless_following(commands.Step())

    def set_loop(self, loop: bool) -> None:
        self._obey(commands.Loop(loop))

    def switch_off(self, topics: Collection[str]) -> None:
        self._muted = self._snapshot.known(topics)
        names = zip(self._recorded.catalogue.names, self._timeline.catalogue.names, strict=True)
        self._obey(
            commands.Mute(tuple(sent_as for topic, sent_as in names if topic in self._muted))
        )

    def seek_offset(self, offset: float) -> None:
        self._seek(self._offsets.seek_to(offset))

    def seek_message(self, message: MessageId) -> None:
        message.position_in(self._recorded)
        # A message that is sent late is not where its time says.
        index = message.find(self._timeline) or self._timeline.position_at(message.time)
        self._seek(commands.Seek(index=index))

    def go_on_from(self, offset: float, message: MessageId | None) -> None:
        """At an offset, but after those of its events that an earlier play has sent."""
        seek = self._offsets.seek_to(offset)
        if (index := message.find(self._timeline) if message else None) is not None:
            seek = commands.Seek(None if index < (seek.index or 0) else seek.offset, index)
        self._seek(seek)

    def _seek(self, seek: commands.Seek) -> None:
        if not self._follows:
            return self._obey(seek)
        with self._clock.lock:
            # Paused, so that nothing leaves until the clock has been set again.
            self._obey(commands.Pause(), seek)
            return self.hear_clock() if self._is_driven else None

    def follow(self, follows: bool) -> None:
        """A play that lets go of the clock is paused. One that joins a silent clock waits."""
        with self._clock.lock:
            if follows != self._follows:
                self._follows, self._is_driven = follows, False
                self._obey(commands.Pause())
                if not self._clock.state().silent:
                    self.hear_clock()

    def hear_clock(self) -> None:
        if self._follows and not self.is_closed and (clock := self._clock.state()).source:
            self._is_driven = True
            # The clock counts from the scenario's start, and the player from its first event.
            before = self._snapshot.offset_of(self._timeline.origin)
            self._playback.obey(commands.Follow(clock.offset - before, clock.trialTimeSpeed))

    def state(self) -> PlayState:
        return self._state(self.is_closed)

    def _state(self, is_closed: bool) -> PlayState:
        status, request = self._playback.status(), self._given.request
        schedule, snapshot = self._playback.schedule, self._snapshot
        position, play_offset = status.position, status.offset
        # What the target never acknowledged is where the next play has to begin.
        if is_closed and status.acknowledged < position:
            position, play_offset = status.acknowledged, schedule.offset_at(status.acknowledged)
        passes, offset = self._offsets.in_scenario(play_offset)
        since, sent_then = self._samples[0]
        is_idle = is_closed or status.state != "playing"
        seconds = max(time.monotonic() - since, _SAMPLE_SECONDS)
        start, end = schedule.window.start, schedule.window.end
        return PlayState(
            id=self.id,
            session=self.session,
            revision=self._given.revision,
            target=self._playback.target.address,
            target_name=request.target,
            stream=request.stream,
            state="failed" if self._failure else status.state,
            closed=is_closed,
            offset=max(offset, 0),
            passes=passes,
            position=position,
            next=None if position == status.end else self._message_at(position),
            at_end=position == status.end,
            speed=status.speed,
            loop=status.end is None,
            follow_clock=self._follows,
            exclude_stream=sorted(self._muted),
            start=None if start is None else max(snapshot.offset_of(start), 0),
            end=None if end is None else max(snapshot.offset_of(end), 0),
            where=request.where,
            prime=request.prime,
            sent=status.sent,
            rate=0 if is_idle else (status.sent - sent_then) / seconds,
            lag=0 if is_closed else min(status.lag, 1e12),
            stalled=0 if is_closed else int(status.stalled),
            retries=status.retries,
            retrying=bool(status.error) and not is_closed,
            error=_explain(self._failure) if self._failure else status.last_error,
            problems=self._given.problems,
            as_of=status.as_of,
        )

    def _message_at(self, position: int) -> NextMessage:
        index = position % len(self._timeline)
        topic = self._recorded.catalogue.names[event_at(self._timeline, index)["stream"]]
        return NextMessage(id=str(id_at(self.session, self._timeline, index)), topic=topic)


def _explain(error: Exception) -> str:
    return (isinstance(error, PlayheadError) and error.worded(for_requests)) or type(error).__name__
