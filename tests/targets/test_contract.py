"""What holds on every target."""

import json
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from playhead import api
from playhead.core.batch import emit_time
from playhead.core.credentials import default_chain
from playhead.core.errors import BadInput, DeliveryFailed
from playhead.core.options import RetryOptions
from playhead.play.commands import Resume, Step
from playhead.play.playback import Playback
from playhead.targets import TARGETS
from tests.engine.support import ndjson, payload, replay_lines, schedule_of, write
from tests.standins import wait_until
from tests.standins.receivers import NETWORK, Receiver, receiver_for
from tests.targets.support import assert_whole_and_in_order, playing, records, replay, scenario

# The other hub targets differ from this one in what they encode, not in how they send.
each_protocol = pytest.mark.parametrize(
    "receiver", ["eventhub", "eventstream-http", "kafka"], indirect=True
)


class StdoutReceiver(Receiver):
    kind, settings = "stdout", {}

    def __init__(self, capture):
        self._capture, self._lines = capture, []

    def arrivals(self):
        self._lines += self._capture.readouterr().out.splitlines()
        return [("stdout", json.loads(line)) for line in self._lines]


@pytest.fixture(params=["stdout", "file", *NETWORK])
def anywhere(request, tmp_path, capfdbinary):
    if request.param == "stdout":
        yield StdoutReceiver(capfdbinary)
    else:
        with receiver_for(request.param, tmp_path) as receiver:
            yield receiver


def test_the_contract_covers_every_target():
    assert {name.split("-")[0] for name in ["stdout", "file", *NETWORK]} == set(TARGETS)


def test_each_event_arrives_once_untouched_and_each_key_in_one_place_in_order(anywhere, tmp_path):
    folder = scenario(tmp_path, 120, keys=7, big=2**64 + 1, text='ä\u2028"\n')
    began = datetime.now(UTC)
    report = replay(folder, anywhere.target(), key="k")
    events = sorted(anywhere.events(), key=lambda event: event["n"])
    assert_whole_and_in_order(anywhere.arrivals(), 120)
    assert (report.sent, report.retries, report.target) == (120, 0, anywhere.target().address)
    assert list(map(payload, events)) == records(120, keys=7, big=2**64 + 1, text='ä\u2028"\n')
    for event, reference in zip(events, map(json.loads, replay_lines(folder)), strict=True):
        assert began <= datetime.fromisoformat(event.pop("_emit_ts")) <= datetime.now(UTC)
        assert event.items() < reference.items()
        assert (event["_scenario"], event["_stream"]) == ("trial", "ab"[event["n"] % 2])


def test_a_stopped_replay_resumes_with_each_stream_in_one_place_in_order(anywhere, tmp_path):
    folder, store = scenario(tmp_path, 20), api.CheckpointFile(str(tmp_path / "position"))
    schedule = schedule_of(folder)
    with Playback(schedule, anywhere.target(), store=store, paused=True) as playback:
        for _ in range(7):
            playback.obey(Step()).result()
        wait_until(lambda: playback.status().acknowledged == 7)
    assert api.send(schedule, anywhere.target(), store=store).sent == 13
    assert api.send(schedule, anywhere.target(), store=store).outcome == "already finished"
    assert len(anywhere.arrivals()) == 20
    assert_whole_and_in_order(anywhere.arrivals(), 20, by="_stream")


@each_protocol
def test_the_end_waits_for_a_late_acknowledgement(receiver, tmp_path):
    with playing(scenario(tmp_path, 1, streams="a"), receiver.target(), paused=True) as playback:
        receiver.delay(0.5)
        began = time.monotonic()
        playback.obey(Resume()).result()
        wait_until(lambda: playback.status().sent)
        assert time.monotonic() - began >= 0.5
        assert playback.wait(30)
    assert playback.report.sent == len(receiver.arrivals()) == 1


@each_protocol
def test_a_lost_reply_repeats_events_under_their_first_ids(receiver, tmp_path):
    with playing(scenario(tmp_path), receiver.target(), paused=True, key="k") as playback:
        receiver.inject("lose_reply")
        playback.obey(Resume()).result()
        assert playback.wait(30)
    assert_whole_and_in_order(receiver.arrivals(), 40)
    assert playback.report.sent == 40
    # An idempotent producer's repeats are for the broker to drop.
    assert len(receiver.arrivals()) > 40 or receiver.kind == "kafka"


@each_protocol
def test_a_full_batch_after_an_idle_connection_was_closed_is_not_lost(receiver, tmp_path):
    count = 30 if receiver.kind == "eventstream" else 300
    folder = scenario(tmp_path, count, streams="a", pad="x" * 5000)
    with playing(folder, receiver.target(), paused=True) as playback:
        playback.obey(Step()).result()
        wait_until(lambda: playback.status().sent)
        receiver.hang_up()
        playback.obey(Resume()).result()
        assert playback.wait(30)
    assert_whole_and_in_order(receiver.arrivals(), count, by="_stream")


@each_protocol
def test_throttling_outlasts_the_budget_and_is_said(receiver, tmp_path, notices):
    """Throttled for many times the retry budget, as 30 s would be with a short one."""
    schedule, retry = schedule_of(scenario(tmp_path), key="k"), RetryOptions(retry_budget=0.05)
    receiver.throttle()
    with Playback(schedule, receiver.target(), retry=retry) as playback:
        wait_until(lambda: playback.status().retries)
        assert not playback.wait(1.5)
        assert playback.status().retries < 20, "it does not back off"
        receiver.recover()
        assert playback.wait(30)
    assert "is throttling" in notices.text
    assert_whole_and_in_order(receiver.arrivals(), 40)


@each_protocol
def test_a_stall_shows_as_lag_and_holds_memory_flat(receiver, tmp_path):
    folder = scenario(tmp_path, 1000, step=0.00001, pad="x" * 1000)
    receiver.stall()
    with playing(folder, receiver.target(), loop=True, pace="realtime", key="k") as playback:
        wait_until(lambda: playback.status().lag > 0.6)
        position, memory = playback.status().position, pa.total_allocated_bytes()
        wait_until(lambda: playback.status().lag > 1)
        status = playback.status()
        assert (status.acknowledged, status.position) == (0, position)
        assert position < 10_000
        assert pa.total_allocated_bytes() - memory < 4_000_000


@each_protocol
def test_an_oversized_event_is_named_before_anything_is_sent(receiver, tmp_path):
    rows = records(3)
    rows[2]["pad"] = "x" * 1_100_000
    with pytest.raises(BadInput, match=r"a\.ndjson:3: .* 1,100,\d\d\d bytes.* at most 1,0\d\d,\d+"):
        replay(write(tmp_path / "trial", {"a.ndjson": ndjson(rows)}), receiver.target())
    assert not receiver.arrivals()


@pytest.mark.parametrize("receiver", NETWORK, indirect=True)
def test_an_event_of_exactly_the_limit_arrives(receiver, tmp_path):
    def with_padding(size):
        rows = records(3)
        rows[1]["pad"] = "x" * size
        return write(tmp_path / "trial", {"a.ndjson": ndjson(rows)})

    schedule = schedule_of(with_padding(900_000))
    sink = receiver.target().open(api.Opening(schedule.timeline.catalogue, default_chain()))
    spare = sink.max_event_bytes - sink.size_of(schedule.read(1, 2), emit_time())
    sink.close()
    assert replay(with_padding(900_000 + spare), receiver.target()).retries == 0
    assert_whole_and_in_order(receiver.arrivals(), 3, by="_stream")


@each_protocol
def test_a_target_that_is_down_fails_after_the_budget(receiver, tmp_path):
    target = receiver.target()
    folder = scenario(tmp_path)
    receiver.go_down()
    with pytest.raises(DeliveryFailed, match=r"(?i)refused.*Gave up after 100 ms"):
        replay(folder, target, budget=0.1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot signal another process")
@each_protocol
@pytest.mark.parametrize(
    "stop",
    [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_a_signal_stops_a_stalled_replay_within_2_s(receiver, stop, tmp_path, playhead):
    checkpoint = tmp_path / "position"
    process = playhead.start(
        *("replay", "--scenario", scenario(tmp_path, 10, step=0.02), "--loop", "--pace=realtime"),
        *("--checkpoint", checkpoint, *receiver.options),
    )
    wait_until(lambda: receiver.count() > 4)
    receiver.stall()
    wait_until(receiver.is_stalling)
    process.send_signal(stop)
    assert process.wait(2) == 130
    said = process.stderr.read()
    assert "To resume" in said
    assert "Traceback" not in said
    assert 0 < json.loads(checkpoint.read_text())["position"] <= len(receiver.arrivals())


def test_declaring_the_targets_imports_no_sdk():
    heavy = {"azure", "confluent_kafka", "numpy", "prefect", "pyarrow", "requests"}
    code = "import sys, playhead.targets, playhead.targets.kafka.client; print(*sys.modules)"
    assert heavy.isdisjoint(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
