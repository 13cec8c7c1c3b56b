"""A message that is in two files would be sent twice."""

import json
import random

import pytest

from playhead.core.errors import BadInput, manifest_line
from playhead.read import twins
from playhead.tape import writer
from tests.engine.support import START, at, ndjson, write
from tests.messages.support import CAPTURE_SCHEMA, START_MS, avro, capture_file, captured, played
from tests.messages.test_envelopes import iot, kcat, redpanda, topic_log


@pytest.mark.parametrize("seed", range(30))
def test_one_shared_message_is_found_however_few_are_compared_at_once(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(twins, "_MARKS_AT_ONCE", 8)
    monkeypatch.setattr(writer, "BLOCK_ROWS", 5)
    chance = random.Random(seed)
    instants, stay = chance.choice([1, 4, 1000]), chance.choice([1, 7, 20])
    times = sorted(chance.randrange(instants) for _ in range(60))
    dumps = {"a.json": [], "b.json": [], "c.json": []}
    for n, time in enumerate(times):
        dumps[list(dumps)[n // stay % 3]].append(kcat(n, ts=START_MS + time))
    assert len(played(write(tmp_path, {name: ndjson(it) for name, it in dumps.items()}))) == 60
    one, other = chance.sample(list(dumps), 2)
    dumps[other].append(dumps[one][chance.choice([0, -1, 10])])
    with pytest.raises(BadInput, match=f"{max(one, other)}: .* messages as {min(one, other)}"):
        played(write(tmp_path, {other: ndjson(dumps[other])}))


def log(numbers, **changes):
    return json.dumps([topic_log(n, **changes) for n in numbers])


def capture(numbers):
    return capture_file([captured(n, b"beat", at=START) for n in numbers])


def iot_lines(numbers):
    return ndjson(iot(n, {"sent": at(0)}) for n in numbers)


def iot_avro(numbers):
    schema = CAPTURE_SCHEMA | {"fields": CAPTURE_SCHEMA["fields"][2:]}
    body, system = json.dumps({"sent": at(0)}).encode(), {"connectionDeviceId": "pump-1"}
    return avro(schema, [captured(n, body, system=system) for n in numbers])


HOUR = "hub/0/2025/03/18/05"
KINDS = {
    "topic log": (log, "a.json", "b.json"),
    "untimed topic log": (lambda it: log(it, timestamp=None), "a.json", "b.json"),
    "capture": (capture, f"{HOUR}/30/00.avro", f"{HOUR}/35/00.avro"),
    "copied capture": (capture, f"first/{HOUR}/30/00.avro", f"second/{HOUR}/30/00.avro"),
    "renamed capture": (capture, f"{HOUR}/30/00.avro", "hub/saved.avro"),
    "loose capture": (capture, "hub/a.avro", "hub/b.avro"),
    "iot hub": (iot_lines, f"{HOUR}/30.json", f"{HOUR}/31.json"),
    "iot hub's avro": (iot_avro, f"{HOUR}/30.avro", f"{HOUR}/31.avro"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("again", [range(3, 6), range(1, 3)])
def test_files_that_share_a_message_are_refused(tmp_path, kind, again):
    content, one, other = KINDS[kind]
    write(tmp_path, {one: content(range(4)), other: content(range(4, 6))})
    assert len(played(tmp_path)) == 6
    with pytest.raises(BadInput, match=f"{other}: holds some of the same messages as {one}") as it:
        played(write(tmp_path, {other: content(again)}))
    assert len(played(write(tmp_path, {"scenario.yaml": manifest_line(it.value.hints[0])}))) == 4


def test_a_dump_is_compared_with_an_export_that_names_no_topic(tmp_path):
    files = {"dump.json": ndjson([kcat(0), kcat(1)]), "orders.json": json.dumps([redpanda(1)])}
    with pytest.raises(BadInput, match=r"orders\.json: holds some of the same messages as dump"):
        played(write(tmp_path, files))


def test_the_same_content_in_two_partitions_is_two_messages(tmp_path):
    loose = write(tmp_path / "a", {f"hub/{it}.avro": capture(range(3)) for it in "ab"})
    with pytest.raises(BadInput, match="keep them in Capture's own folders"):
        played(loose)
    files = {f"hub/{it}/2025/03/18/05/30/00.avro": capture(range(3)) for it in (0, 1)}
    files |= {f"log{it}.json": log(range(3), partition=it) for it in (0, 1)}
    assert len(played(write(tmp_path / "b", files))) == 12


def test_equal_entries_without_offsets_are_two_messages(tmp_path):
    entries = json.dumps([{"topic": "t", "partition": 0, "value": "beat"}])
    assert len(played(write(tmp_path, {"a.json": entries, "b.json": entries}))) == 2


@pytest.mark.parametrize("kind", ["iot hub", "iot hub's avro"])
def test_what_a_device_sent_again_is_another_message(tmp_path, kind):
    content, one, other = KINDS[kind]
    write(tmp_path, {one: content([0]), other: content([1])})
    assert len(played(tmp_path)) == len(played(tmp_path, time_field="sent")) == 2
