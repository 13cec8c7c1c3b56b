"""The recorder, on a real broker."""

import errno
import json
import os
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from playhead.core.errors import BadInput, PlayheadError, Refused
from playhead.core.options import validated
from playhead.record import RecordOptions, folder, record, recorder
from playhead.record.appender import Appender
from playhead.targets.kafka import reader
from playhead.targets.kafka.target import KafkaTarget
from playhead.targets.reader import Fetched, Partition
from tests.engine.support import START_NS, at
from tests.messages.support import START_MS, Played, mixed, played
from tests.standins import wait_until
from tests.targets.support import eventhub


@pytest.fixture
def out(tmp_path):
    return tmp_path / "incident"


@pytest.fixture
def run(broker, out):
    """Records all of the topic t, which has one partition, unless told otherwise."""
    broker.create_topic("t", 1)

    def run(watch=None, **options):
        stated = {"output": str(out), "topic": ["t"], "since": "earliest", "until": "now"} | options
        source = KafkaTarget(bootstrap_servers=broker.bootstrap_servers)
        return record(validated(RecordOptions, stated), source, watch=watch)

    return run


@pytest.fixture
def put(broker):
    def put(numbers, topic="t", **more):
        times = {n: START_MS + n * 1000 for n in numbers}
        broker.produce(topic, [{"value": b"%d" % n, "timestamp": times[n]} | more for n in numbers])

    return put


def numbers(out):
    return [int(it.payload) for it in played(out)]


def once(action):
    """A watcher that does something as soon as recording has begun."""
    left = [action]
    return lambda report: left and left.pop()()


def test_topics_become_streams_with_every_byte_and_the_brokers_times(broker, run, out):
    for topic in ("t", "_orders.rejects"):
        broker.produce(topic, (it | {"partition": 0} for it in mixed(500, seed=topic)))
    assert run(topic=["t", "_orders.rejects"]).recorded == 1000
    assert sorted(played(out), key=lambda it: it.stream) == [
        Played(it.topic, it.timestamp - START_MS, it.key, it.value, it.header_list)
        for it in broker.drain()
    ]
    assert broker.admin.list_consumer_groups().result().valid == []


def test_the_files_rotate_and_are_plain_json_lines(run, put, out, monkeypatch):
    monkeypatch.setattr(folder, "FILE_BYTES", 1)
    put([0], key=b"k", value=b'{"a": 1.10}', headers=[("source", b"shop")])
    run()
    put([1])
    run()
    first, second = (path.read_text().splitlines() for path in sorted(out.glob("*.ndjson")))
    assert first[0] == second[0]
    assert json.loads(first[0])["__meta__"]["version"] == 1
    assert first[1:] == [
        '{"time":"2025-03-18T05:30:00.000Z","partition":"0","offset":0,"key":"k",'
        '"headers":[["source",{"utf8":"shop"}]],"json":{"a": 1.10}}'
    ]
    assert json.loads(second[1]) == {"time": at(1)[:-1] + ".000Z", "partition": "0"} | {
        "offset": 1,
        "json": 1,
    }


def test_a_partition_keeps_its_order_when_times_go_back(run, put, out, monkeypatch, notices):
    monkeypatch.setattr(folder, "FILE_BYTES", 1)
    put([5, 3])
    run()
    assert "goes back" not in notices.text
    put([200, 4, 1])
    run()
    put([2, 201])
    run()
    assert numbers(out) == [5, 3, 200, 4, 1, 2, 201]
    assert [it.ms // 1000 for it in played(out)] == [5, 5, 200, 200, 200, 200, 201]
    assert f"partition 0: the time goes back from {at(200)} to {at(4)} at offset 3" in notices.text
    line = json.loads(min(out.glob("*.ndjson")).read_text().splitlines()[2])
    assert (line["time"][:19], line["plays_at"][:19]) == (at(3)[:19], at(5)[:19])


@pytest.mark.parametrize("no_time", [-(10**6), START_NS * 1000])
def test_a_message_without_a_usable_time_keeps_its_place(out, no_time):
    times, none = [no_time, START_NS, no_time, START_NS + 10**9], [None] * 4
    with folder.claimed(out, folder.State(1, "test", "now", {"t": folder.Topic({})})) as recording:
        payloads = [b"0", b"1", b"2", b"3"]
        recording.append(Fetched(Partition("t", "0"), range(4), times, none, payloads, none))
    assert [(it.payload, it.ms) for it in played(out)] == [
        *zip(payloads, [0, 0, 0, 1000], strict=True)
    ]


def test_a_sync_that_fails_in_the_background_stops_the_recorder(run, put, out, monkeypatch):
    def fail_in_the_background(descriptor, sync=os.fsync):
        if threading.current_thread().name.startswith("playhead-write"):
            raise OSError(errno.EIO, "Input/output error")
        sync(descriptor)

    put(range(3))
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fail_in_the_background)
        with pytest.raises(PlayheadError, match="cannot be written: Input/output error"):
            run()
    assert (run().total, numbers(out)) == (3, [0, 1, 2])


def test_nothing_is_written_behind_a_write_that_failed(tmp_path):
    with ThreadPoolExecutor(1) as thread:
        appender, path = Appender(thread), tmp_path / "later" / "lines"
        appender.append(path, b"lost\n")
        appender.settle()
        path.parent.mkdir()
        with pytest.raises(FileNotFoundError):
            appender.append(path, b"behind a gap\n")
        appender.settle()
    assert not path.exists()


def test_the_order_is_kept_across_a_kill(run, put, out):
    put([1])
    run()
    saved = (out / ".recorder.json").read_bytes()
    put([9, 2])
    run()
    (out / ".recorder.json").write_bytes(saved)
    put([3])
    run()
    assert numbers(out) == [1, 9, 2, 3]


def test_since_and_until_choose_by_the_brokers_time(run, put, out):
    put(range(10))
    assert run(since=at(3), until=at(7)).unread == 0
    assert numbers(out) == [3, 4, 5, 6]


def test_since_may_be_how_long_ago(broker, run, out):
    now = int(time.time() * 1000)
    broker.produce("t", [{"value": b"%d" % h, "timestamp": now - h * 3_600_000} for h in (3, 1)])
    run(since="2h")
    assert numbers(out) == [1]


def test_from_now_it_takes_what_comes_until_the_count(run, put, out):
    put(range(3))
    report = run(once(lambda: put(range(3, 9))), since="now", until="", count=4)
    assert (report.recorded, report.unread, numbers(out)) == (4, 2, [3, 4, 5, 6])
    assert "About 2 more" in str(report)
    assert run(since="now", until="", count=2).total == 6
    assert numbers(out) == [3, 4, 5, 6, 7, 8]


def test_a_time_to_come_is_waited_for(broker, run, out):
    until = time.time() + 1.5
    later = [{"value": b"1"}, {"value": b"2", "timestamp": int(until * 1000) + 5000}]
    broker.produce("t", later[:1])

    def watch(report):
        if time.time() > until and len(later) == 2:
            broker.produce("t", [later.pop()])

    run(watch, until=datetime.fromtimestamp(until, UTC))
    assert time.time() >= until
    assert numbers(out) == [1]


class Cancelled(BaseException):
    pass


def cancel_when(condition):
    def watch(report):
        if condition(report):
            raise Cancelled

    return watch


def test_a_count_or_a_duration_that_was_interrupted_goes_on_with_what_is_left(run, put, out):
    put(range(3))
    with pytest.raises(Cancelled):
        run(cancel_when(lambda it: it.recorded == 3), until="", count=5)
    put(range(3, 9))
    assert run(until="", count=5).recorded == 2
    with pytest.raises(Cancelled):
        run(cancel_when(lambda it: it.seconds > 1), until="", duration="1.2s")
    assert run(until="", duration="1.2s").total == 9
    spent = json.loads((out / ".recorder.json").read_text())["run"]["seconds"]
    assert spent >= 1.2
    assert numbers(out) == list(range(9))


@pytest.mark.parametrize("tail", [b"", b'{"time":"2025', b"\0" * 50 + b"\n"])
def test_lines_after_the_last_save_are_kept_and_a_torn_one_is_replaced(run, put, out, tail):
    put(range(2))
    run()
    saved = (out / ".recorder.json").read_bytes()
    put(range(2, 4))
    run()
    (out / ".recorder.json").write_bytes(saved)
    with next(out.glob("*.ndjson")).open("ab") as file:
        file.write(tail)
    if not tail.endswith(b"\n"):
        assert numbers(out) == [0, 1, 2, 3]
    put([4])
    assert (run().recorded, numbers(out)) == (1, [0, 1, 2, 3, 4])


def test_what_retention_took_meanwhile_is_reported_once(broker, run, put, out, playhead):
    put(range(2))
    run()
    put(range(2, 8))
    broker.expire("t", 0, 5)
    command = ["record", "--from=kafka", *broker.options, "--topic=t", "--until=now"]
    done = playhead(*command, "--output", out)
    assert done.returncode == 1
    assert "Retention took 3 messages of t, partition 0 (offsets 2 to 4)" in done.stderr
    assert numbers(out) == [0, 1, 5, 6, 7]
    assert run().lost == 0


def test_retention_that_overtakes_the_recorder_is_reported(broker, run, put, out, monkeypatch):
    one_at_a_time = {"queued.min.messages": 1, "max.partition.fetch.bytes": 1}
    monkeypatch.setattr(reader, "SETTINGS", reader.SETTINGS | one_at_a_time)
    monkeypatch.setattr(reader, "_MOST_MESSAGES", 1)
    for n in range(12):
        put([n])
    report = run(once(lambda: broker.expire("t", 0, 10)))
    [loss] = report.losses
    assert numbers(out) == [*range(loss.first), 10, 11]
    assert (loss.end, report.recorded + report.lost) == (10, 12)


def test_a_start_that_retention_has_passed_is_said(broker, run, put, notices):
    put(range(4))
    broker.expire("t", 0, 2)
    assert (run(since=at(0)).recorded, "retention may have taken" in notices.text) == (2, True)


def test_the_markers_of_transactions_are_no_loss(broker, run, out):
    producer = Producer(broker.client_settings() | {"transactional.id": "till"})
    producer.init_transactions(60)
    for n in range(5):
        producer.begin_transaction()
        producer.produce("t", b"%d" % n)
        producer.flush(60)
        (producer.abort_transaction if n % 2 else producer.commit_transaction)(60)
    wait_until(lambda: broker.count() == 10)
    report = run()
    assert (report.lost, report.unread, numbers(out)) == (0, 0, [0, 2, 4])
    broker.expire("t", 0, 10)
    assert run().lost == 0


def test_a_partition_that_is_added_is_recorded_from_its_start(broker, run, put, out, monkeypatch):
    monkeypatch.setattr(recorder, "_LOOK_SECONDS", 0)

    def grow():
        broker.admin.create_partitions([NewPartitions("t", 2)])["t"].result()
        wait_until(lambda: broker.topics()["t"] == 2)
        put([1], partition=1)

    run(once(grow), since="now", until="", count=1)
    assert numbers(out) == [1]


def test_a_topic_that_was_made_anew_is_refused(broker, run, put, out):
    put(range(3))
    run()
    broker.reset()
    broker.create_topic("t", 1)
    put([7])
    with pytest.raises(Refused, match="made anew"):
        run()
    put(range(8, 12))
    with pytest.raises(Refused, match="made anew"):
        run()
    assert numbers(out) == [0, 1, 2]


@pytest.mark.slow
def test_it_outlasts_a_restart_of_the_broker(broker, run, put, out):
    def restart():
        broker.stop()
        broker.start()
        put(range(3, 6))

    put(range(3))
    run(once(restart), until="", count=6)
    assert numbers(out) == list(range(6))


def test_a_second_recorder_is_kept_out(run):
    def second():
        with pytest.raises(BadInput, match="another recorder is writing here"):
            run()
        raise Cancelled

    with pytest.raises(Cancelled):
        run(once(second), until="")
    assert run().total == 0


def test_a_full_disk_leaves_the_recording_intact(broker, run, put, out, playhead):
    put(range(3))
    run()
    put(range(3, 500))

    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    command = ["record", "--from=kafka", *broker.options, "--topic=t", "--until=now"]
    done = playhead(*command, "--output", out, preexec_fn=with_little_room)
    assert done.returncode == 1
    assert f"{out}: cannot be written: File too large.\nWhat was recorded" in done.stderr
    assert 3 < len(kept := numbers(out)) < 500
    assert kept == list(range(len(kept)))
    run()
    assert numbers(out) == list(range(500))


def test_it_is_played_while_it_grows_and_ctrl_c_ends_it_well(broker, run, put, out, playhead):
    put(range(3))
    command = ["record", "--from=kafka", *broker.options, "--topic=t", "--since=earliest"]
    process = playhead.start(*command, "--output", out)
    wait_until(lambda: list(out.glob("*.ndjson")) and len(numbers(out)) == 3)
    put(range(3, 5))
    wait_until(lambda: len(numbers(out)) == 5)
    process.send_signal(signal.SIGINT)
    assert "Recorded 5 messages" in process.communicate(timeout=60)[1]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"output": f"{__file__}/in"}, "cannot be made a folder: .*--output"),
        ({"topic": []}, "--topic: this is required"),
        ({"topic": ["a b"]}, "--topic: .*1 to 249"),
        ({"since": "yesterday"}, "--since: 'yesterday' is no time"),
        ({"since": "20250318"}, "--since: '20250318' is no time"),
        ({"since": "2140-01-01T00:00:00Z"}, "--since: is in the future"),
        ({"since": "now", "until": "now"}, "--until: must be later than --since"),
    ],
)
def test_options_that_are_refused(run, out, options, why):
    with pytest.raises(BadInput, match=why):
        run(**options)
    assert not list(out.glob("*"))


def test_a_missing_topic_leaves_no_folder_and_no_topic(broker, run, out):
    with pytest.raises(Refused, match="topic missing"):
        run(topic=["t", "missing"])
    assert (out.exists(), list(broker.topics())) == (False, ["t"])


def test_a_folder_that_holds_something_else_is_refused(run, put, out, hub):
    put(range(3))
    run()
    with pytest.raises(BadInput, match="was begun with --since earliest"):
        run(since="2h")
    with pytest.raises(BadInput, match="is a recording of kafka"):
        record(RecordOptions(output=str(out), until="now"), eventhub(hub))
    file, state = next(out.glob("*.ndjson")), out / ".recorder.json"
    file.write_bytes(file.read_bytes().replace(b'"version":1', b'"version":2')[:-1])
    with pytest.raises(BadInput, match=r"version 2.*Upgrade"):
        played(out)
    with pytest.raises(BadInput, match="missing or cut short"):
        run()
    state.write_text('{"version": 2}')
    with pytest.raises(BadInput, match="newer Playhead"):
        run()
    state.unlink()
    with pytest.raises(BadInput, match="files that are no recording"):
        run()


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ([], "State one of --from kafka, --from eventhub and --from-block"),
        (["--from=kafka", "--hub=h"], "--hub: does not go with --from kafka"),
        (["--from-block=a", "--hub=h"], "--hub: does not go with --from-block"),
    ],
)
def test_the_command_needs_one_source(playhead, flags, why):
    done = playhead("record", "--output=out", *flags)
    assert (done.returncode, why in done.stderr) == (2, True), done.stderr
