"""Stored state is checked against the world, and a command is obeyed once."""

import errno
import json
import os
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from playhead import api
from playhead.core.batch import emit_time
from playhead.core.errors import BadInput, DeliveryFailed, PassingError
from playhead.play import retry
from playhead.play.commands import Pause, Resume, Seek, Stop
from playhead.play.playback import Playback
from playhead.targets.base import Opening
from playhead.targets.lines import LineSink, RawLineSink
from tests.engine.support import Gate, Memory, arrivals_of, at, schedule_of, target_of, timed
from tests.standins import wait_until


@pytest.fixture
def store(tmp_path):
    return api.CheckpointFile(tmp_path / "c.json")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.ndjson"


def numbers(path):
    return [json.loads(line)["n"] for line in path.read_bytes().splitlines()]


def to_file(folder, output, store, **options):
    return api.send(schedule_of(folder, **options), api.FileTarget(output=str(output)), store=store)


def test_a_checkpoint_has_one_sender(scenario, store, tmp_path):
    schedule, second = (
        schedule_of(scenario({"a.ndjson": timed(0, 3600)}), pace="realtime"),
        Memory(),
    )
    (tmp_path / "link").symlink_to(tmp_path)
    with Playback(schedule, target_of(Memory()), store=store):
        for same in (store, api.CheckpointFile(tmp_path / "link" / "c.json")):
            with pytest.raises(BadInput, match="in use by a replay that is still running"):
                api.send(schedule, target_of(second), store=same)
    assert not second.lines
    assert [it.name for it in tmp_path.glob(".c.json*")] == []


def test_an_output_file_has_one_sender_even_while_it_is_empty(scenario, output):
    folder, target = scenario({"a.ndjson": timed(0, 1)}), api.FileTarget(output=str(output))
    with Playback(schedule_of(folder), target, paused=True):
        with pytest.raises(BadInput, match="being written by a replay that is still running"):
            to_file(folder, output, None)
        assert output.read_bytes() == b""


@pytest.mark.parametrize("kept", [None, 0, 0.5, 0.99])
def test_a_finished_checkpoint_completes_a_file_that_was_cut_or_deleted(
    scenario, store, output, kept
):
    folder = scenario({"a.ndjson": timed(*range(20))})
    to_file(folder, output, store)
    assert to_file(folder, output, store).outcome == "already finished"
    output.unlink() if kept is None else os.truncate(output, int(output.stat().st_size * kept))
    assert to_file(folder, output, store).outcome == "finished"
    assert numbers(output) == list(range(20))


def test_a_finished_checkpoint_refuses_a_file_that_lost_lines_in_its_middle(
    scenario, store, output
):
    folder = scenario({"a.ndjson": timed(*range(20))})
    to_file(folder, output, store)
    lines = output.read_bytes().splitlines(keepends=True)
    output.write_bytes(b"".join(lines[:5] + lines[6:]))
    with pytest.raises(BadInput, match="does not hold what this checkpoint wrote"):
        to_file(folder, output, store)


def test_the_file_is_synced_before_a_checkpoint_counts_its_lines(scenario, output, monkeypatch):
    synced, claims, fsync = [0], [], os.fsync

    def note_sync(descriptor):
        synced.append(len(numbers(output)))
        fsync(descriptor)

    class Store:
        def load(self):
            return None

        def save(self, checkpoint):
            claims.append((json.loads(checkpoint)["position"], synced[-1]))

    monkeypatch.setattr(os, "fsync", note_sync)
    to_file(scenario({"a.ndjson": timed(*range(9))}), output, Store())
    assert claims[-1] == (9, 9)
    assert all(position <= lines for position, lines in claims)


def test_a_file_that_is_deleted_in_mid_play_fails_it(scenario, output):
    schedule = schedule_of(scenario({"a.ndjson": timed(0, 1)}))
    playback = Playback(schedule, api.FileTarget(output=str(output)), paused=True)
    with pytest.raises(DeliveryFailed, match="was deleted"), playback:
        output.unlink()
        playback.obey(Resume())
        playback.wait(60)
    assert playback.report.sent == 0


def test_a_write_that_fails_part_way_leaves_whole_lines(scenario, output, monkeypatch):
    schedule, write = schedule_of(scenario({"a.ndjson": timed(0, 1)})), LineSink.write
    target = api.FileTarget(output=str(output)).shared()

    def fill_the_disk(sink, lines):
        write(sink, lines[:10])
        raise DeliveryFailed(os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(LineSink, "write", fill_the_disk)
        with pytest.raises(DeliveryFailed):
            api.send(schedule, target)
    api.send(schedule, target)
    assert numbers(output) == [0, 1]


@pytest.mark.parametrize("change", [{"name": "right"}, {"options": {"start": at(1)}}])
def test_a_checkpoint_of_a_run_that_sent_nothing_binds_nothing(scenario, store, change):
    class Refusing(Memory):
        def send(self, lane, batch):
            raise DeliveryFailed("no")

    folder = scenario({"a.ndjson": timed(0, 1)})
    with pytest.raises(DeliveryFailed):
        api.send(schedule_of(folder), target_of(Refusing(), "wrong"), store=store)
    schedule = schedule_of(folder, **change.get("options", {}))
    report = api.send(schedule, target_of(Memory(), change.get("name", "wrong")), store=store)
    assert report.sent == schedule.end


@pytest.mark.parametrize(("first", "whole"), [(9.5, 10.5), (2.5, 8.5)])
def test_a_resumed_duration_counts_what_was_played(scenario, store, first, whole):
    folder = scenario({"a.ndjson": timed(0, 1, 2)})
    arrivals_of(folder, pace="realtime", duration=first, store=store)
    _, report = arrivals_of(folder, pace="realtime", duration=whole, store=store)
    assert report.seconds == pytest.approx(whole - first, abs=0.01)
    _, again = arrivals_of(folder, pace="realtime", duration=whole, store=store)
    assert again.outcome == "already finished"


@pytest.mark.parametrize("sleeps_in", [0, 2])
def test_a_process_that_slept_past_its_budget_tries_again(monkeypatch, sleeps_in):
    clock, attempts = [0.0], []

    def attempt():
        attempts.append(None)
        clock[0] += 7200 * (len(attempts) == sleeps_in + 1)
        if len(attempts) <= sleeps_in + 3:
            raise PassingError("the connection was lost")
        return "sent"

    class NoWait(threading.Event):
        def wait(self, timeout=None):
            clock[0] += timeout

    monkeypatch.setattr(retry, "time", type("Time", (), {"monotonic": lambda: clock[0]}))
    assert retry.Retrier(900, NoWait()).call(attempt) == "sent"


def test_a_short_budget_still_allows_an_attempt_after_waking():
    failures = [PassingError("no answer in time")]

    def attempt():
        if failures:
            time.sleep(0.05)
            raise failures.pop()
        return "sent"

    assert retry.Retrier(0.01, threading.Event()).call(attempt) == "sent"


def test_a_play_is_steered_and_stopped_while_it_connects(scenario):
    hang = threading.Event()

    class Silent(api.Target):
        address = property(lambda self: "silent")

        def open(self, opening: Opening):
            hang.wait()
            return Memory()

    playback = Playback(schedule_of(scenario({"a.ndjson": timed(0, 1)})), Silent())
    playback.start()
    assert playback.status().state == "connecting"
    assert playback.obey(Pause()).result(60).state == "paused"
    assert playback.obey(Stop()).result(60).state == "stopped"
    playback.close()
    hang.set()
    assert (playback.report.outcome, playback.report.sent) == ("stopped", 0)


def test_a_numbered_seek_is_obeyed_once_across_a_crash(scenario, store, output, tmp_path):
    folder = scenario({"a.ndjson": timed(0, 1, 2, 3, 4, 3600, 3600.01)})
    schedule = schedule_of(folder, speed=1000)
    target, saved = api.FileTarget(output=str(output)), tmp_path / "at-the-crash.json"
    with Playback(schedule, target, store=store) as playback:
        wait_until(lambda: playback.status().sent == 5)
        playback.obey(Seek(3), 1).result(60)
        assert playback.wants_saving
        assert playback.status().sent == 5  # nothing leaves until the seek is saved
        playback.save()
        saved.write_text(store.load())
        wait_until(lambda: playback.status().sent == 7)
    report = api.send(
        schedule, target, store=api.CheckpointFile(saved), watch=lambda it: it.obey(Seek(3), 1)
    )
    assert (report.outcome, numbers(output)) == ("finished", [0, 1, 2, 3, 4, 3, 4, 5, 6])


@pytest.mark.parametrize("seeks", [[4], [0], [5, 1], [6]])
def test_a_file_resumes_from_a_seek_that_no_event_has_followed(scenario, store, output, seeks):
    folder = scenario({"a.ndjson": timed(0, 0, *range(3600, 3604))})
    schedule, target = schedule_of(folder, speed=1), api.FileTarget(output=str(output))
    with Playback(schedule, target, store=store, linger=True) as playback:
        wait_until(lambda: playback.status().sent == 2)
        playback.obey(Pause())
        for number, index in enumerate(seeks, 1):
            playback.obey(Seek(index=index), number).result(60)
    to_file(folder, output, store)
    assert numbers(output) == [0, 1, *range(seeks[-1], 6)]
    output.unlink()  # what is written again has no hole where the seek was
    to_file(folder, output, store)
    assert numbers(output) == [*range(6)]


def test_what_was_read_before_a_source_failed_is_delivered_and_saved(scenario, store, monkeypatch):
    def read(position, stop):
        if position >= 6:
            threading.Timer(0.05, gate.opened.set).start()
            raise BadInput("was rewritten")
        return read_well(position, position + 3)

    schedule, gate = schedule_of(scenario({"a.ndjson": timed(*range(9))})), Gate(room=1)
    read_well = schedule.read
    monkeypatch.setattr(schedule, "read", read)
    monkeypatch.setattr("playhead.play.playback._DRAIN_SECONDS", 60)
    with pytest.raises(BadInput, match="was rewritten"):
        api.send(schedule, target_of(gate), store=store)
    assert json.loads(store.load())["position"] == len(gate.lines) == 6


def test_a_long_wait_shows_when_the_next_event_is_due(scenario):
    schedule = schedule_of(scenario({"a.ndjson": timed(0, 7230)}), pace="realtime")
    with Playback(schedule, target_of(Memory())) as playback:
        wait_until(lambda: playback.status().sent)
        assert wait_until(lambda: playback.status().lag_note).startswith("next event in 2 h")


def test_a_ramp_raises_the_rate_evenly(scenario):
    folder = scenario({"a.ndjson": timed(*[0] * 700)})
    arrivals, report = arrivals_of(folder, max_rate=100, ramp="10s")
    per_second = np.bincount(arrivals.astype(int))
    assert per_second[:12].tolist() == pytest.approx([*range(5, 100, 10), 100, 100], abs=1.5)
    rates = report.throughput
    assert (rates.asked, rates.reached, rates.held_back_by) == (100, pytest.approx(100), None)


@pytest.mark.parametrize(
    ("slowness", "holder"), [({"cost": 0.02}, "target"), ({"oversleep": 0.02}, "playhead")]
)
def test_the_report_says_what_held_the_rate_back(scenario, slowness, holder):
    _, report = arrivals_of(scenario({"a.ndjson": timed(*[0] * 200)}), max_rate=100, **slowness)
    assert (report.as_json()["rate_asked"], report.as_json()["held_back_by"]) == (100, holder)
    assert report.throughput.reached < 70
    assert "held it back" in str(report)


@pytest.mark.parametrize("ramp", [{}, {"ramp": "30s"}])
@pytest.mark.parametrize("silence", [1, 20])
def test_a_cap_that_spreads_a_burst_is_not_blamed_on_playhead(scenario, silence, ramp):
    folder = scenario({"a.ndjson": timed(0, *[silence] * 200)})
    _, report = arrivals_of(folder, pace="realtime", max_rate=50, **ramp)
    assert report.throughput.held_back_by is None


def test_a_resumed_duration_that_ends_in_a_silence_has_its_true_rate(scenario, store):
    folder = scenario({"a.ndjson": timed(*range(20), 3600)})
    arrivals_of(folder, store=store, pace="realtime", duration="9.5s")
    _, report = arrivals_of(folder, store=store, pace="realtime", duration="29.5s")
    assert report.throughput.reached == pytest.approx(10 / 20, rel=0.01)


def test_a_cap_of_50_000_a_second_is_reached_within_a_hundredth(scenario):
    folder = scenario({"a.ndjson": timed(*[0] * 4000)})
    arrivals, report = arrivals_of(folder, max_rate=50_000, passes=50, oversleep=0.003, ramp="2s")
    assert arrivals[-1] == pytest.approx(200_000 / 50_000 + 1, rel=0.01)
    assert report.throughput.held_back_by is None


def test_a_stall_is_told_from_a_silence(scenario):
    gate = Gate(room=1)
    with Playback(schedule_of(scenario({"a.ndjson": timed(0, 1)})), target_of(gate)) as playback:
        wait_until(lambda: playback.status().stalled > 0.05)
        gate.opened.set()
        assert playback.wait(60)
        assert playback.status().stalled == 0


@pytest.mark.parametrize("kind", [LineSink, RawLineSink])
def test_lines_that_were_made_ahead_tell_when_they_were_sent(scenario, output, kind):
    batch = schedule_of(scenario({"a.ndjson": timed(0, 1, 2)})).read(0)
    with closing(kind(output.open("wb", buffering=0), output.name)) as sink:
        ready = replace(batch, encoded=sink.encode(batch))
        time.sleep(0.002)
        before = emit_time().decode()
        assert (sink.send(0, ready), sink.send(0, batch)) == (3, 3)
    events = [json.loads(line) for line in output.read_bytes().splitlines()]
    assert kind is RawLineSink or all(before <= it.pop("_emit_ts") for it in events)
    assert events[:3] == events[3:]


def test_a_lane_that_is_behind_gets_its_batches_encoded(scenario, tiny_memory):
    class Behind(Gate):
        batch_bytes, made, found = 1, 0, 0

        def encode(self, batch):
            self.made += 1
            if self.made == 3:
                self.opened.set()
            return batch.payloads

        def send(self, lane, batch):
            self.found += batch.encoded is not None
            assert batch.encoded is None or batch.encoded.equals(batch.payloads)
            return super().send(lane, batch)

    api.send(schedule_of(scenario({"a.ndjson": timed(*range(60))})), target_of(sink := Behind(1)))
    assert [it["n"] for it in sink.events] == list(range(60))
    assert sink.found == sink.made >= 3
