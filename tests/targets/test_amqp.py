"""The pre-encoded route, byte for byte against the SDK's own `add`."""

import json

import pytest
from azure.eventhub import EventData, EventDataBatch
from azure.eventhub._pyamqp._encode import encode_payload
from hypothesis import example, given
from hypothesis import strategies as st

from playhead.core import columns
from playhead.targets.eventhub import amqp
from playhead.targets.eventhub.encoder import HubEncoder
from playhead.targets.eventhub.links import batch_message
from tests.engine.support import ndjson, schedule_of, write
from tests.standins.amqp import bodies as data_sections
from tests.targets.support import XML, records, scenario

EMITTED = b"2025-11-04T08:12:33.412005Z"


def by_the_sdk(events):
    batch = EventDataBatch(max_size_in_bytes=2**30)
    for body, properties in events:
        event = EventData(body)
        event.properties = properties
        batch.add(event)
    wire = encode_payload(bytearray(), batch._message)
    assert batch.size_in_bytes == len(wire)
    return wire


def on_the_wire(encoded):
    return encode_payload(bytearray(), batch_message(encoded))


# A length takes one byte up to 255, in the message and again in the batch.
_BODIES = st.builds(
    lambda start, size: (start * 70_000)[:size],
    st.binary(min_size=1, max_size=3),
    st.integers(0, 300) | st.integers(245, 260) | st.just(70_000),
)
_PROPERTIES = st.dictionaries(st.text(min_size=1, max_size=5), st.text(max_size=300), max_size=3)


@given(st.lists(st.tuples(_BODIES, _PROPERTIES), min_size=1, max_size=8))
@example([(b"x" * size, {}) for size in (0, 250, 251, 255, 256)])
def test_any_batch_is_the_sdks_byte_for_byte(events):
    bodies = columns.from_bytes([body for body, _ in events])
    properties = columns.from_bytes([amqp.properties_section(it) for _, it in events])
    assert on_the_wire(amqp.encode_batch(bodies, properties)) == by_the_sdk(events)
    bare = [(body, {}) for body, _ in events]
    assert on_the_wire(amqp.encode_batch(bodies, None)) == by_the_sdk(bare)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("raw", [False, True])
def test_events_and_their_properties_are_the_sdks_byte_for_byte(tmp_path, raw, routing):
    long_name = "ä" * 100
    rows = records(4)
    files = {"a.ndjson": ndjson(rows[::2]), f"{long_name}.ndjson": ndjson(rows[1::2])}
    batch = schedule_of(write(tmp_path / "trial", files)).read(0, 4)
    expected = []
    for line, bare in zip(batch.tagged(EMITTED).to_pylist(), batch.raw().to_pylist(), strict=True):
        event = json.loads(line)
        route = {
            "Table": event["_stream"],
            "Format": "MULTIJSON",
            "IngestionMappingReference": f"{event['_stream']}_mapping",
        }
        control = {name: event[name] for name in event if name.startswith("_")}
        expected.append(
            (bare if raw else line, (route if routing else {}) | (control if raw else {}))
        )
    encoder = HubEncoder(batch.catalogue, raw=raw, routing=routing)
    assert on_the_wire(encoder.encode(batch, EMITTED)) == by_the_sdk(expected)


@pytest.mark.parametrize("options", [{}, {"raw": True}, {"pack": True}])
@pytest.mark.parametrize("routing", [False, True])
def test_what_is_said_to_fit_does_and_fills_most_of_the_room(tmp_path, options, routing):
    batch = schedule_of(scenario(tmp_path, 300, keys=3, pad="x" * 400), key="k").read(0, 300)
    encoder = HubEncoder(batch.catalogue, routing=routing, **options)
    for limit in range(5000, 100_000, 4999):
        assert 0.75 * limit < len(encoder.encode(encoder.fitting(batch, limit), EMITTED)) <= limit


def test_messages_fit_by_their_own_size(tmp_path):
    spaced = {f"t/{n}_m.json": b"{" + b" " * 1000 + b"}" for n in range(20)} | {"u/1_m.xml": XML}
    batch = schedule_of(write(tmp_path / "drill", spaced)).read(0, 21)
    encoder = HubEncoder(batch.catalogue)
    assert len(encoder.encode(encoder.fitting(batch, 5000), EMITTED)) <= 5000


@pytest.mark.parametrize(("keys", "packs"), [(2, 2), (3, 12)])
def test_routed_packs_group_by_stream_only_where_no_key_spans_streams(tmp_path, keys, packs):
    batch = schedule_of(scenario(tmp_path, 12, keys=keys), key="k").read(0, 12)
    encoded = HubEncoder(batch.catalogue, pack=True, routing=True).encode(batch, EMITTED)
    bodies = [data_sections(message)[0] for message in data_sections(bytes(encoded))]
    events = [list(map(json.loads, body.splitlines())) for body in bodies]
    assert len(events) == packs
    assert all(len({event["_stream"] for event in pack}) == 1 for pack in events)
    for key in range(keys):
        numbers = [event["n"] for pack in events for event in pack if event["k"] == f"k{key}"]
        assert numbers == list(range(key, 12, keys))
