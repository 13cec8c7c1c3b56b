"""The controls, on a timer that moves only when the test says so."""

from contextlib import ExitStack

import pytest

from playhead.play.commands import Follow, Mute, Pause, Resume, Seek, Speed, Step, Stop
from playhead.play.playback import Playback
from tests.engine.support import Gate, Memory, schedule_of, target_of, timed
from tests.standins import wait_until


class HandTimer:
    def __init__(self):
        self.time, self.looks = 0.0, 0

    def now(self):
        return self.time

    def wait(self, wake, until):
        while self.time < until and not wake.wait(0.001):
            self.looks += 1


class Bench:
    def __init__(self, playback, sink, timer):
        self.playback, self.sink, self.timer = playback, sink, timer

    def obey(self, command):
        return self.playback.obey(command).result(60)

    def after(self, seconds):
        """The `n` of every event that has arrived once that much more time has passed."""
        self._settle()
        self.timer.time += seconds
        self._settle()
        return [event["n"] for event in self.sink.events]

    def _settle(self):
        looks = self.timer.looks
        wait_until(lambda: self.timer.looks > looks + 2)
        if not isinstance(self.sink, Gate):
            wait_until(lambda: (it := self.playback.status()).acknowledged == it.position)


@pytest.fixture
def play(scenario):
    with ExitStack() as stack:

        def start(files, sink=None, **options):
            sink, timer = sink or Memory(), HandTimer()
            schedule = schedule_of(scenario(files), **{"pace": "realtime", **options})
            playback = Playback(schedule, target_of(sink), timer=timer, linger=True)
            return Bench(stack.enter_context(playback), sink, timer)

        yield start


def test_pause_step_resume_and_speed_send_no_burst(play):
    bench = play({"a.ndjson": timed(*range(20))})
    assert bench.after(1.5) == [0, 1]
    bench.obey(Pause())
    assert bench.after(5) == [0, 1]
    assert bench.obey(Step()).position == 3
    assert bench.after(5) == [0, 1, 2]
    bench.obey(Resume())
    assert bench.after(0.9) == [0, 1, 2]
    bench.obey(Speed(10))
    assert bench.after(0.12) == [0, 1, 2, 3, 4]


def test_an_event_that_is_ready_waits_for_its_time_and_for_a_pause(play):
    bench = play({"a.ndjson": timed(0, 1, 2)})
    assert bench.after(0.9999) == [0]
    bench.obey(Pause())
    assert bench.after(5) == [0]
    bench.obey(Resume())
    assert bench.after(0.00005) == [0]
    assert bench.after(0.0001) == [0, 1]


def test_seek_skips_forward_and_repeats_backward(play):
    bench = play({"a.ndjson": timed(*range(10))})
    assert bench.after(0) == [0]
    bench.obey(Seek(index=8))
    assert bench.after(5) == [0, 8, 9]
    assert bench.playback.status().state == "ended"
    bench.obey(Seek(index=1))
    assert bench.after(5) == [0, 8, 9]
    bench.obey(Resume())
    assert bench.after(0.5) == [0, 8, 9, 1]


def test_an_outside_clock_sends_what_it_passed_and_repeats_nothing(play):
    bench = play({"a.ndjson": timed(*range(10))})
    bench.obey(Follow(3.5, 0))
    assert bench.after(5) == [0, 1, 2, 3]
    bench.obey(Follow(1, 1))
    assert bench.after(2.5) == [0, 1, 2, 3]
    assert bench.after(1) == [0, 1, 2, 3, 4]


def test_muted_streams_are_passed_over_by_play_and_step(play):
    bench = play({"a.ndjson": timed(0, 2, 4), "b.ndjson": timed(1, 3)})
    bench.obey(Mute(("b",)))
    assert bench.after(2) == [0, 1]
    assert bench.obey(Step()).position == 5
    assert bench.after(0) == [0, 1, 2]


def test_stop_acts_during_a_silence_of_four_days(play):
    bench = play({"a.ndjson": timed(0, 4 * 86400)})
    assert bench.after(60) == [0]
    bench.obey(Stop())
    assert bench.playback.wait(10)


def test_a_stalled_sink_bounds_the_backlog_and_shows_as_lag(play):
    gate = Gate(room=3)
    bench = play({"a.ndjson": timed(0, 0.001, 0.002)}, gate, loop=True)
    wait_until(lambda: len(bench.after(100)) == 3)
    status = bench.playback.status()
    assert status.acknowledged == 3
    assert status.position < 3000
    assert status.lag > 99
    gate.opened.set()


def test_the_rate_cap_holds_when_a_stall_ends(play):
    gate = Gate(room=0)
    bench = play({"a.ndjson": timed(*[0] * 100)}, gate, max_rate=5)
    for _ in range(12):
        bench.after(0.25)
    gate.opened.set()
    wait_until(lambda: bench.playback.status().sent == 5)
    assert len(bench.after(0.5)) == 5
