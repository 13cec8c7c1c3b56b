"""Event Hubs Capture, IoT Hub's Avro, and Avro files as tables."""

import zlib
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from fastavro import _write, schemaless_writer
from hypothesis import given
from hypothesis import strategies as st

from playhead.core.errors import BadInput
from playhead.read.formats import avro_blocks
from tests.engine.support import START, at, payload, replay, replay_lines, with_fixtures, write
from tests.messages.support import (
    CAPTURE_SCHEMA,
    START_MS,
    Played,
    avro,
    capture_file,
    captured,
    played,
)

FILE = "space/orders/0/2025/03/18/05/30/00.avro"


def numbered(count):
    return [captured(n, b'{"n":%d}' % n) for n in range(count)]


def test_capture_is_month_first_and_a_file_may_be_empty(tmp_path):
    noon = datetime(2025, 3, 4, 12, 0, 1, tzinfo=UTC)
    files = {
        "space/orders/0/2025/03/04/12/00/00.avro": capture_file([captured(0, b"a", at=noon)]),
        "space/orders/1/2025/03/04/12/00/00.avro": capture_file([]),
    }
    ms = int(noon.timestamp() * 1000) - START_MS
    assert played(write(tmp_path, files)) == [Played("orders", ms, None, b"a", [])]


def test_capture_keeps_bytes_keys_typed_properties_and_the_exact_time(tmp_path):
    system = {"x-opt-enqueued-time": START_MS + 250, "x-opt-partition-key": "ä"}
    properties = {"n": 7, "share": 0.5, "source": "shop", "raw": b"\xff", "none": None}
    rows = [
        captured(0, b"\xff\0", system=system, properties=properties),
        captured(1, None, system={"x-opt-kafka-key": b"\xfe"}),
        captured(2, b""),
    ]
    assert played(write(tmp_path, {FILE: capture_file(rows)})) == [
        Played("orders", 250, "ä".encode(), b"\xff\0", list(properties.items())),
        Played("orders", 1000, b"\xfe", None, []),
        Played("orders", 2000, None, b"", []),
    ]


def test_iot_hubs_avro(tmp_path):
    schema = {"type": "record", "name": "Message", "fields": CAPTURE_SCHEMA["fields"][2:]}
    row = captured(0, b"{}", system={"connectionDeviceId": "pump-1"})
    content = avro(schema, [row | {"EnqueuedTimeUtc": "2025-03-18T05:30:00.1230000Z"}])
    write(tmp_path, {"plant/00/2025/03/18/05/30.avro": content})
    assert played(tmp_path) == [Played("plant", 123, b"pump-1", b"{}", [])]


def _by_arrow(codec):
    def write_block(out, data, level):
        packed = pa.compress(data, codec, asbytes=True)
        packed += zlib.crc32(data).to_bytes(4) if codec == "snappy" else b""
        schemaless_writer(out, "bytes", packed)

    return write_block


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_every_codec_in_many_blocks_and_pieces(tmp_path, monkeypatch, codec):
    monkeypatch.setitem(_write.BLOCK_WRITERS, "snappy", _by_arrow("snappy"))
    monkeypatch.setitem(_write.BLOCK_WRITERS, "zstandard", _by_arrow("zstd"))
    monkeypatch.setattr(avro_blocks, "_PIECE_BYTES", 1000)
    write(tmp_path, {FILE: capture_file(numbered(200), codec=codec, sync_interval=300)})
    assert [event["n"] for event in replay(tmp_path)] == list(range(200))


@pytest.mark.parametrize("missing", [1, 17, 200, 700])
def test_a_cut_file_is_refused_with_its_place(tmp_path, missing):
    write(tmp_path, {FILE: capture_file(numbered(10), sync_interval=100)[:-missing]})
    with pytest.raises(BadInput, match=rf"{FILE}:\d+: the Avro file is cut short.*Copy it again"):
        replay(tmp_path)


_WHOLE = capture_file(numbered(10), sync_interval=100, sync_marker=b"0123456789abcdef")


@with_fixtures
@given(st.integers(0, len(_WHOLE) - 1), st.integers(0, 255))
def test_a_wrong_byte_never_loses_a_message_in_silence(tmp_path_factory, place, byte):
    content = _WHOLE[:place] + bytes([byte]) + _WHOLE[place + 1 :]
    try:
        found = played(write(tmp_path_factory.mktemp("avro"), {FILE: content}))
    except BadInput as error:
        assert FILE in str(error)
    else:
        assert len(found) == 10


def test_a_block_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(avro_blocks, "_BLOCK_BYTES", 2**20)
    write(tmp_path, {FILE: capture_file([captured(0, bytes(2**21))], codec="deflate")})
    with pytest.raises(BadInput, match="more than 1 MB in one block"):
        replay(tmp_path)


def test_a_plain_file_is_a_table_whose_values_stay_true(tmp_path):
    price = {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}
    place = {"type": "record", "name": "Place", "fields": [{"name": "lat", "type": "float"}]}
    fields = {
        "timestamp": ({"type": "long", "logicalType": "timestamp-millis"}, START),
        "day": ({"type": "int", "logicalType": "date"}, date(2025, 3, 18)),
        "price": (price, Decimal("18446744073709551617.10")),
        "place": (["null", place], {"lat": 0.1}),
        "speeds": ({"type": "array", "items": ["null", "float"]}, [None, 1.1, float("nan")]),
        "raw": ("bytes", b"\xff"),
        "_stream": ("string", "theirs"),
    }
    schema = [{"name": name, "type": kind} for name, (kind, _) in fields.items()]
    row = {name: value for name, (_, value) in fields.items()}
    content = avro({"type": "record", "name": "Sale", "fields": schema}, [row])
    [line] = replay_lines(write(tmp_path, {"sales/shop=north/part-0.avro": content}))
    assert line.startswith(
        b'{"timestamp":"2025-03-18T05:30:00Z","day":"2025-03-18","price":18446744073709551617.10,'
        b'"place":{"lat":0.1},"speeds":[null,1.1,null],"raw":"/w==","shop":"north",'
        b'"_stream":"sales"'
    )


def test_capture_can_be_read_as_a_table(tmp_path):
    write(tmp_path, {"a.avro": capture_file([captured(0, b"a") | {"EnqueuedTimeUtc": at(0)}])})
    [event] = replay(tmp_path, read_as="records", time_field="EnqueuedTimeUtc")
    assert payload(event)["Body"] == "YQ=="
