import json
import time

import pytest
from confluent_kafka import Producer

from tests.standins import wait_until

HOUR = 3600


def clock_message(seconds, speed):
    now = time.time_ns() // 10**6
    elapsed = round(seconds * 1000)
    return {"updatedAt": now, "trialTime": now, "timeElapsed": elapsed, "trialTimeSpeed": speed}


@pytest.mark.slow
def test_a_play_follows_a_kafka_clock(serve, broker):
    broker.create_topic("clock")
    broker.create_topic("orders", 1)
    producer = Producer({"bootstrap.servers": broker.bootstrap_servers})

    def publish(value):
        producer.produce("clock", value)
        assert producer.flush(30) == 0

    def tick(seconds, speed):
        publish(json.dumps(message := clock_message(seconds, speed)))
        wait_until(lambda: message.items() <= console.get("/clock").items())
        return message["updatedAt"]

    def received():
        return broker.drain("orders")

    def holds(count):
        """The play has sent just so many, and still has after the clock has aged."""
        console.wait_for(play, sent=count)
        wait_until(lambda: console.get("/clock")["age"] > 0.3)
        return console.get(f"/plays/{play['id']}")["sent"] == count

    publish(json.dumps(clock_message(99 * HOUR, 1)))  # left from an earlier trial
    console = serve("--target", "kafka", *broker.options, "--clock-topic", "clock")
    for seconds in (0.5, *range(HOUR, 7 * HOUR, HOUR)):
        console.write(f"drill/orders/{round(seconds * 1000)}.json", json.dumps({"at": seconds}))
    play = console.post("/sessions/drill", follow_clock=True)
    wait_until(lambda: console.get("/clock")["listening"])
    assert console.get("/clock")["source"] is None

    started = tick(0, 1)
    assert holds(1)
    assert received()[0].timestamp >= started + 500

    tick(HOUR - 0.05, 0)
    assert holds(1)
    console.wait_for(play, state="paused", offset=HOUR - 0.05)

    sped_up = tick(HOUR - 60, 120)
    assert holds(2)
    assert received()[1].timestamp >= sped_up + 500

    tick(4.5 * HOUR, 1)
    assert holds(5)

    tick(2 * HOUR - 0.05, 1)
    assert holds(5)
    console.steer(play, "seek", offset=2 * HOUR)
    assert holds(6)
    hours = [record.json()["at"] // HOUR for record in received()]
    assert hours == [0, 1, 2, 3, 4, 2]

    publish(b'{"timeElapsed": "soon"}')
    assert "timeElapsed" in wait_until(lambda: console.get("/clock")["problem"])


def test_a_posted_clock_drives_only_the_plays_that_follow_it(console, sent):
    session = console.record("followed", a=[0, HOUR, 2 * HOUR, 3 * HOUR])
    console.post("/clock", **clock_message(0, 0))
    follower = console.post(f"/sessions/{session}", follow_clock=True)
    other = console.post(f"/sessions/{session}", paused=True)
    console.post("/clock", **clock_message(1.5 * HOUR, 0))
    console.wait_for(follower, sent=2, state="paused", offset=1.5 * HOUR)
    assert console.get(f"/plays/{other['id']}")["sent"] == 0

    refused = console.http.post(f"/plays/{follower['id']}/resume")
    assert (refused.status_code, "follows the clock" in refused.text) == (409, True)

    console.steer(follower, "follow", follow_clock=False)
    console.post("/clock", **clock_message(9 * HOUR, 1))
    console.steer(follower, "step")
    console.wait_for(follower, sent=3, state="paused")
    assert sent("at") == [0, HOUR, 2 * HOUR]


def test_a_silent_clock_is_shown_and_runs_on(console):
    assert not console.post("/clock", **clock_message(10, 100))["silent"]
    clock = wait_until(lambda: (now := console.get("/clock"))["silent"] and now)
    assert clock["offset"] == pytest.approx(10 + 100 * clock["age"])


@pytest.mark.parametrize(
    "fault", [{"trialTimeSpeed": -1}, {"timeElapsed": -1}, {"timeElapsed": None}]
)
def test_a_bad_clock_message_is_refused(console, fault):
    assert console.http.post("/clock", json=clock_message(0, 1) | fault).status_code == 422
