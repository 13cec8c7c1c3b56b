"""The JSON that tools export messages in, and envelopes that Playhead does not know."""

import json
import subprocess
from base64 import b64encode

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playhead.core import columns
from playhead.core.errors import BadInput
from playhead.core.payloads import Form, are_objects
from playhead.read.formats.envelopes import message
from tests.engine.support import CONTROL, at, ndjson, payload, replay, strict_json, write
from tests.messages.support import START_MS, Played, avro, batches, mixed, played
from tests.programs import program

SHOP = [("source", b"shop")]


def order(n):
    return {"order": n, "createdAt": at(n - 5)}


def text(n):
    return json.dumps(order(n), separators=(",", ":"))


def kcat(n, **changes):
    place = {"topic": "orders", "partition": 0, "offset": n, "tstype": "create"}
    parts = {"headers": ["source", "shop"], "key": f"k{n}", "payload": text(n)}
    return place | {"ts": START_MS + n // 2, "broker": 1} | parts | changes


def part(value, encoding="text", **more):
    return {"payload": value, "encoding": encoding, "isPayloadNull": False, **more}


def redpanda(n, **changes):
    place = {"partitionID": 0, "offset": n, "timestamp": START_MS + n // 2}
    headers = [{"key": "source", "value": part("shop")}]
    parts = {"headers": headers, "key": part(f"k{n}"), "value": part(order(n), "json")}
    return place | parts | changes


def akhq(n, **changes):
    time = f"2025-03-18T07:30:00.00{n // 2}+02:00[Europe/Helsinki]"
    parts = {"headers": [{"key": "source", "value": "shop"}], "key": f"k{n}", "value": text(n)}
    return {"partition": 0, "offset": n, "timestamp": time} | parts | changes


def older_akhq(n):
    return akhq(n, topic={"name": "orders"}, headers={"source": "shop"})


def kafka_ui(n, name="Value"):
    place = {"Offset": n, "Partition": 0, "Timestamp": at(n // 2 / 1000)}
    return {name: text(n), "Key": f"k{n}", "Headers": {"source": "shop"}} | place


def topic_log(n, **changes):
    place = {"topic": "orders", "partition": 0, "offset": n, "timestamp": START_MS + n // 2}
    headers = [{"key": "source", "stringValue": "shop"}]
    return place | {"headers": headers, "key": f"k{n}", "value": text(n)} | changes


def indented(entries):
    return json.dumps(entries, indent=4)


EXPORTS = {
    "kcat": (kcat, ndjson),
    "kcat as an array": (kcat, indented),
    "older kcat": (lambda n: kcat(n, headers={"source": "shop"}), ndjson),
    "redpanda": (redpanda, indented),
    "akhq": (akhq, json.dumps),
    "older akhq": (older_akhq, json.dumps),
    "kafka ui": (kafka_ui, indented),
    "older kafka ui": (lambda n: kafka_ui(n, "Content"), ndjson),
    "topic log": (topic_log, json.dumps),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_plays_its_messages_and_equal_times_in_offset_order(name, tmp_path):
    entry, spelled = EXPORTS[name]
    write(tmp_path, {"orders.json": spelled([entry(n) for n in (3, 2, 1, 0)])})
    assert played(tmp_path) == [
        Played("orders", n // 2, b"k%d" % n, text(n).encode(), SHOP) for n in range(4)
    ]
    assert [payload(event) for event in replay(tmp_path)] == [order(n) for n in range(4)]
    assert {form for it in batches(tmp_path) for form in it.events["form"]} == {Form.OBJECT}


@pytest.mark.parametrize("name", EXPORTS)
def test_field_options_look_inside_the_payload(name, tmp_path):
    entry, spelled = EXPORTS[name]
    write(tmp_path, {"orders.json": spelled([entry(n) for n in range(3)])})
    found = played(tmp_path, time_field="createdAt", key="order", where=["order>0"])
    assert [(it.ms, it.key) for it in found] == [(-4000, b"1"), (-3000, b"2")]


def test_a_zone_or_a_pattern_does_not_touch_the_brokers_time(tmp_path):
    write(tmp_path, {"orders.json": ndjson([kcat(2)])})
    assert played(tmp_path, timezone="Asia/Tokyo", time_format="%d.%m.%Y")[0].ms == 1


def test_a_tombstone_keeps_its_time_and_key_when_fields_decide_the_others(tmp_path):
    write(tmp_path, {"dump.json": ndjson([kcat(0), kcat(2, payload=None)])})
    found = played(tmp_path, time_field="createdAt", key="order")
    assert [(it.ms, it.key, it.payload) for it in found][1:] == [(1, b"k2", None)]


def test_one_message_saved_by_kafka_ui(tmp_path):
    write(tmp_path, {"orders.json": json.dumps(kafka_ui(0), indent="\t")})
    assert played(tmp_path) == [Played("orders", 0, b"k0", text(0).encode(), SHOP)]


def test_offset_order_holds_across_pieces_and_partitions(tmp_path, monkeypatch):
    monkeypatch.setattr(message, "_PIECE_BYTES", 1000)
    entries = [kcat(n // 2, partition=n % 2, ts=START_MS + n // 14) for n in range(100)]
    write(tmp_path, {"dump.json": ndjson(reversed(entries))})
    orders = [json.loads(it.payload)["order"] for it in played(tmp_path)]
    assert orders[::2] == orders[1::2] == list(range(50))


def test_what_kcat_itself_writes_comes_back_byte_for_byte(broker, tmp_path):
    for topic in ("orders", "refunds"):
        broker.create_topic(topic, 1)
        broker.produce(topic, mixed(300, seed=topic))
        command = [program("kcat"), "-C", "-J", "-e", "-b", broker.bootstrap_servers, "-t", topic]
        with (tmp_path / "dump.ndjson").open("ab") as dump:
            subprocess.run(command, stdout=dump, check=True)
    expected = [
        Played(it.topic, it.timestamp - START_MS, it.key, it.value, it.header_list)
        for it in broker.drain()
    ]
    assert played(tmp_path) == expected
    assert len({event["_event_id"] for event in replay(tmp_path)}) == 600


def test_dumps_that_share_a_message_are_refused(tmp_path):
    def dump(numbers, **changes):
        return ndjson([kcat(n, **changes) for n in numbers])

    apart = {"a.json": dump(range(4)), "b.json": dump(range(4, 6))}
    apart |= {"c.json": dump(range(4), partition=1), "d.json": dump(range(4), topic="refunds")}
    assert len(played(write(tmp_path, apart))) == 14
    assert len(played(tmp_path, where=["order>3"])) == 2
    with pytest.raises(BadInput, match=r"e\.json: holds some of the same messages as b\.json"):
        played(write(tmp_path, {"e.json": dump(range(5, 9))}))


def test_redpandas_raw_bytes_nulls_and_strings(tmp_path):
    raw = part("?", "binary", rawPayload=b64encode(b"\xff\0").decode())
    nothing = {"payload": None, "encoding": "null", "isPayloadNull": True}
    entries = [redpanda(0, value=raw, key=nothing), redpanda(1, value=nothing)]
    entries += [redpanda(2, value=part("a", "json")), redpanda(3, value=part("<a/>", "xml"))]
    write(tmp_path, {"orders.json": indented(entries)})
    assert [it.payload for it in played(tmp_path)] == [b"\xff\0", None, b'"a"', b"<a/>"]
    assert played(tmp_path)[0].key is None


@pytest.mark.parametrize(
    ("entries", "why"),
    [
        ([redpanda(0), redpanda(1, value=part("?", "binary"))], "with the raw data included"),
        ([akhq(0), akhq(1, truncated=True)], "cut short"),
        ([akhq(0), akhq(1, timestamp="soon")], r"no usable time.*\(soon\).*--time-field"),
        ([kcat(0), kcat(1, ts=-1)], "no usable time"),
        ([kcat(0), kcat(1, ts=10**17)], "no usable time"),
        ([kcat(0), kcat(1, headers=["odd"])], "no entry of kcat's JSON"),
        ([kcat(0), {"topic": "other"}], "no entry of kcat's JSON: .*partition"),
        ([topic_log(0), {"value": 1}], "no entry of a topic log: .*topic"),
    ],
)
def test_a_bad_entry_is_named_and_can_be_skipped(tmp_path, entries, why):
    folder = write(tmp_path / "in", {"orders.json": json.dumps(entries)})
    with pytest.raises(BadInput, match=rf"orders.json:2: .*{why}"):
        played(folder)
    rejects = tmp_path / "rejects"
    assert len(played(folder, on_bad_record="skip", rejects=str(rejects))) == 1
    assert len(rejects.read_text().splitlines()) == 1


def iot(second, body):
    system = {"connectionDeviceId": "pump-1"}
    time = f"2025-03-18T05:30:{second:02}.1230000Z"
    return {"EnqueuedTimeUtc": time, "Properties": {"a": "b"}, "SystemProperties": system} | {
        "Body": body
    }


def test_iot_hub_bodies_are_json_or_base64_and_the_device_is_the_key(tmp_path):
    bodies = [b64encode(b"\xff").decode(), {"bar": 3.5}, ""]
    write(tmp_path, {"plant/00/2025/03/18/05/30.json": ndjson(map(iot, range(3), bodies))})
    assert played(tmp_path) == [
        Played("plant", n * 1000 + 123, b"pump-1", body, [("a", "b")])
        for n, body in enumerate([b"\xff", b'{"bar": 3.5}', b""])
    ]


def test_a_topic_log_without_times_keeps_offset_order_until_a_field_times_it(tmp_path):
    times = {0: at(60), 1: at(0), 2: at(120)}
    log = [
        {"topic": "orders", "partition": 0, "offset": n, "value": {"n": n, "timestamp": times[n]}}
        for n in (2, 0, 1)
    ]
    write(tmp_path, {"log.json": json.dumps(log)})
    assert [event["n"] for event in replay(tmp_path)] == [0, 1, 2]
    assert [event["n"] for event in replay(tmp_path, time_field="timestamp")] == [1, 0, 2]


def test_a_topic_log_keeps_the_ids_that_version_0_1_gave_it(tmp_path):
    log = [topic_log(0, value=order(0)), topic_log(1, value=None, key={"senderID": "a"})]
    write(tmp_path, {"log.json": indented(log)})
    assert [event["_event_id"] for event in replay(tmp_path / "log.json")] == [
        "494a2eaf96320ee9a520f08b169a7ff2",
        "42758f146dc2882eaad10d7ee777e307",
    ]


def test_read_as_records_takes_the_envelope_as_the_event(tmp_path):
    write(tmp_path, {"dump.json": ndjson([kcat(0)])})
    [event] = replay(tmp_path, read_as="records", time_field="ts")
    assert (payload(event), event["_stream"]) == (kcat(0), "dump")


@pytest.mark.parametrize(
    "record",
    [
        {"partition": 1, "offset": 2, "timestamp": at(0), "value": 3.5},
        {"partition": 1, "offset": 2, "timestamp": at(0), "value": "a", "unit": "bar"},
        {"topic": "news", "payload": "text", "timestamp": at(0)},
    ],
)
def test_records_that_only_resemble_an_envelope_stay_records(tmp_path, record):
    write(tmp_path, {"a.json": json.dumps([record]), "b.ndjson": ndjson([record])})
    assert [payload(event) for event in replay(tmp_path)] == [record, record]


def test_the_payload_of_a_table_that_spark_wrote(tmp_path):
    table = {
        "timestamp": pa.array([START_MS + 1, START_MS, START_MS], pa.timestamp("ms", "UTC")),
        "key": [None, b"\xff", b"k"],
        "value": [None, b"\xfe", text(0).encode()],
        "headers": [None, [{"key": "source", "value": b"shop"}], []],
        "partition": [0, 0, 0],
        "offset": [2, 1, 0],
    }
    pq.write_table(pa.table(table), tmp_path / "orders.parquet")
    assert played(tmp_path, payload="value") == [
        Played("orders", 0, b"k", text(0).encode(), []),
        Played("orders", 0, b"\xff", b"\xfe", SHOP),
        Played("orders", 1, None, None, []),
    ]
    with pytest.raises(BadInput, match=r"orders.parquet:1: has no field 'body'.*key, value"):
        played(tmp_path, payload="body")


_AVRO_FIELDS = [{"name": "timestamp", "type": "string"}, {"name": "body", "type": "bytes"}]
_QUOTED = text(0).replace('"', '""')


@pytest.mark.parametrize(
    ("name", "content", "field"),
    [
        ("a.ndjson", ndjson([{"timestamp": at(1), "body": text(0)}]), "body"),
        ("a.json", f'[{{"timestamp":"{at(1)}","data":{{"body":{text(0)}}}}}]', "data.body"),
        ("a.csv", f'timestamp,Body\n{at(1)},"{_QUOTED}"\n', "body"),
        (
            "a.avro",
            avro(
                {"type": "record", "name": "Row", "fields": _AVRO_FIELDS},
                [{"timestamp": at(1), "body": text(0).encode()}],
            ),
            "body",
        ),
    ],
    ids=["lines", "nested", "csv", "avro"],
)
def test_the_payload_of_any_format(tmp_path, name, content, field):
    write(tmp_path, {name: content})
    assert played(tmp_path, payload=field) == [Played("a", 1000, None, text(0).encode(), [])]
    [found] = played(tmp_path, payload=field, time_field="createdAt", key="order")
    assert (found.ms, found.key) == (-5000, b"0")


_BITS = [b"{", b"}", b'"a"', b'"_stream"', b":", b"1", b",", b" ", b"\n", b"\r", b'"\xff"', b"NaN"]
_NEARLY_OBJECTS = st.lists(st.sampled_from(_BITS), max_size=4).map(
    lambda bits: b'{"a":%b}' % b"".join(bits)
)
_EDGES = [None, b"", b"{}", b"{ }", b'{"_stream":1}', b'{"\\u005fstream":1}', b'{"a":1}{"a":1}']


@given(st.lists(_NEARLY_OBJECTS | st.binary() | st.sampled_from([*_EDGES, '{"ä":1}'.encode()])))
def test_only_what_can_take_control_fields_is_a_ready_object(payloads):
    def is_ready(it):
        try:
            found = strict_json(it.decode())
        except (ValueError, AttributeError, AssertionError):
            return False
        is_tight = it[:2] in (b'{"', b"{}") and it[-1:] == b"}" and not {*it} & {*b"\r\n"}
        return is_tight and found.keys().isdisjoint(CONTROL)

    found = are_objects(payloads, columns.from_bytes(payloads))
    assert found.tolist() == list(map(is_ready, payloads))


@pytest.mark.parametrize("entry", [redpanda, akhq])
def test_exports_that_share_a_message_are_refused(tmp_path, entry):
    def export(numbers):
        return json.dumps([entry(n) for n in numbers])

    files = {"orders/a.json": export(range(4)), "orders/b.json": export(range(4, 6))}
    assert len(played(write(tmp_path, files))) == 6
    with pytest.raises(BadInput, match=r"c\.json: holds some of the same messages as orders/b"):
        played(write(tmp_path, {"orders/c.json": export(range(5, 9))}))
