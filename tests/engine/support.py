"""Scenarios from a few literals, and replays into memory."""

import json
import math
import threading
from datetime import UTC, datetime, timedelta

import numpy as np
from hypothesis import HealthCheck, settings

from playhead import api
from playhead.core.batch import emit_time
from playhead.play.playback import Playback
from playhead.stages import prepare

START = datetime(2025, 3, 18, 5, 30, tzinfo=UTC)
START_NS = int(START.timestamp()) * 10**9
CONTROL = ("_stream", "_scenario", "_event_id", "_emit_ts")


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def ndjson(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def timed(*seconds, **fields):
    """NDJSON with an event at each offset. `n` is its place in the file."""
    return ndjson({"timestamp": at(s), "n": n, **fields} for n, s in enumerate(seconds))


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def schedule_of(scenario, **options):
    return prepare(api.ReplayOptions(scenario=str(scenario), **options))


def strict_json(line):
    def refuse(constant):
        raise ValueError(constant)

    def once(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    return json.loads(line, parse_constant=refuse, object_pairs_hook=once)


def payload(event):
    return {name: value for name, value in event.items() if name not in CONTROL}


class Memory(api.Sink):
    """Keeps each line, and the timer's reading when it came."""

    def __init__(self, timer=None, cost=0.0):
        self.lines, self.arrivals, self.timer, self.cost = [], [], timer, cost

    def send(self, lane, batch):
        if self.cost:
            batch = batch[:1]
        self.lines += batch.tagged(emit_time()).to_pylist()
        if self.timer:
            self.arrivals += [self.timer.now()] * len(batch)
            self.timer.time += self.cost
        return len(batch)

    def close(self):
        pass

    @property
    def events(self):
        return [strict_json(line) for line in self.lines]


def target_of(sink, name="memory"):
    class Given(api.Target):
        @property
        def address(self):
            return name

        def open(self, opening):
            return sink

    return Given()


def replay_lines(scenario, **options):
    sink = Memory()
    api.send(schedule_of(scenario, **options), target_of(sink))
    return sink.lines


def replay(scenario, **options):
    return [strict_json(line) for line in replay_lines(scenario, **options)]


def times_of(scenario, **options):
    spans = schedule_of(scenario, **options).timeline.spans()
    return [int(time) for span in spans for time in span.times]


class InstantTimer:
    """Time jumps to the end of each wait, plus `oversleep`, once the sink has caught up."""

    def __init__(self, oversleep=0.0):
        self.time, self.oversleep = 0.0, oversleep
        self.is_idle = lambda: False
        self.waits = 0

    def now(self):
        return self.time

    def wait(self, wake, until):
        self.waits += 1
        while not self.is_idle() or until == math.inf:
            if wake.wait(0.0002):
                return
        if not wake.is_set():
            self.time = max(self.time, until) + self.oversleep


def arrivals_of(scenario, *, cost=0.0, oversleep=0.0, store=None, **options):
    """When each event reached the sink, in a replay that takes no real time."""
    timer = InstantTimer(oversleep)
    sink = Memory(timer, cost)
    playback = Playback(schedule_of(scenario, **options), target_of(sink), timer=timer, store=store)
    with playback:
        timer.is_idle = lambda: (it := playback.status()).acknowledged == it.position
        assert playback.wait(60)
    return np.array(sink.arrivals), playback.report


class Gate(Memory):
    """Takes `room` events, one at a time, then stalls until it is opened."""

    def __init__(self, room):
        super().__init__()
        self.room, self.opened = room, threading.Event()

    def send(self, lane, batch):
        if len(self.lines) >= self.room:
            self.opened.wait()
        return super().send(lane, batch if self.opened.is_set() else batch[:1])


# The fixtures here hand out new folders on each call, so examples can share them.
with_fixtures = settings(suppress_health_check=list(HealthCheck))
