"""Pseudonyms, and that a masked value turns up nowhere."""

import json
import random

import numpy as np
import pytest

from playhead.core import columns
from playhead.core.errors import BadInput
from playhead.core.options import ReplayOptions
from playhead.edit.pseudonyms import pseudonyms_for
from tests.engine.support import at, ndjson, replay, schedule_of, timed
from tests.shape.support import kcat, sent

SECRET = "alice@example.org"


def pseudonyms(*tokens, key="a key for tests"):
    column = columns.from_bytes([str(it).encode() for it in tokens])
    return list(map(json.loads, pseudonyms_for(key).of_tokens(column).to_pylist()))


def test_integers_stay_distinct_integers_that_fit_the_same_types():
    chance, limits = random.Random(0), [2**31, 2**53, 2**63, 2**64]
    edges = [sign * limit + step for limit in limits for sign in (1, -1) for step in (-1, 0, 1)]
    random_ones = (chance.getrandbits(chance.randrange(1, 80)) for _ in range(3000))
    old = list({*range(-2000, 20_000), *edges, *random_ones})
    new = pseudonyms(*old)
    assert len(set(new)) == len(old)
    for before, after in zip(old, new, strict=True):
        assert type(after) is int and before != after and (before < 0) == (after < 0)
        assert [-it <= before < it for it in limits] == [-it <= after < it for it in limits]


def test_neighbours_are_scattered():
    new = np.array(pseudonyms(*range(230_000_000, 230_004_000)))
    assert np.bincount(new >> 28).min() > 400
    assert np.mean(np.diff(new) > 0) == pytest.approx(0.5, abs=0.03)


def test_equal_values_are_equal_however_they_are_spelled():
    for alike in (
        ["7", "7.0", "0.7e1"],
        ["12.5", "12.50"],
        ['"ä"', '"\\u00e4"'],
        ['{"a":1,"b":2}', '{"b": 2, "a": 1}'],
    ):
        assert len(set(pseudonyms(*alike))) == 1
    number, text, padded, fraction, truth = pseudonyms(7, '"7"', '"007"', 7.5, "true")
    assert (text, type(padded), type(fraction), type(truth)) == (str(number), str, float, str)
    assert padded != text
    assert pseudonyms("null", '""') == [None, ""]


def test_a_pseudonym_depends_on_the_key_and_never_changes():
    tokens = f'"{SECRET}"', 230000001, -5, 2**60, 1.5
    assert pseudonyms(*tokens) == [
        "8a0da6455617b980351014d8ce5e3373",
        1665568111,
        -1155474617,
        5646628247174470604,
        0.16112399055066395,
    ]
    assert not set(pseudonyms(*tokens, key="another")) & set(pseudonyms(*tokens))


def test_a_value_has_one_pseudonym_in_every_field_stream_and_key(scenario):
    files = {"a.ndjson": timed(0, dev=7, peer={"id": 7}), "b.csv": f"timestamp,dev\n{at(1)},7\n"}
    first, second = sent(scenario(files), key="dev", mask=["dev", "peer.id", "dev"])
    (pseudonym,) = pseudonyms(7)
    assert first.record["dev"] == first.record["peer"]["id"] == second.record["dev"] == pseudonym
    assert first.key == second.key == b"%d" % pseudonym


def test_every_value_of_a_repeated_or_escaped_name_is_masked(scenario):
    value = f'"{SECRET}"'
    line = f'{{"timestamp":"{at(0)}","u":{{"m":{value},"\\u006d":{value}}},"u":{{"m":[{value}]}}}}'
    (event,) = sent(scenario({"a.ndjson": line}), mask="u.m", key="u")
    assert b"alice" not in event.payload + event.key


def test_without_a_key_a_mask_is_refused_even_when_it_is_cached(scenario, monkeypatch):
    folder = scenario({"a.ndjson": timed(0, user=SECRET)})
    events = sent(folder, mask="user")
    monkeypatch.delenv("PLAYHEAD_MASK_KEY")
    with pytest.raises(BadInput, match=r"--mask: .*PLAYHEAD_MASK_KEY"):
        sent(folder, mask="user")
    assert sent(folder, mask="user", mask_key="a key for tests") == events
    options = ReplayOptions(scenario=".", mask_key="a key for tests")
    assert "for tests" not in repr(options) + options.model_dump_json() + repr(options.model_dump())


def test_nothing_that_is_sent_or_stored_confirms_a_guess(scenario):
    """Whoever guesses the whole record, but has another key, gets nothing alike."""
    folder = scenario({"a.ndjson": timed(0, user=SECRET)})

    def marks(**options):
        timeline = schedule_of(folder, key="user", **options).timeline
        (event,) = sent(folder, key="user", **options)
        return {
            event.id[:16],
            event.id[16:],
            event.key,
            timeline.fingerprint,
            timeline.digests()["a"],
        }

    assert not marks(mask="user") & (marks() | marks(mask="user", mask_key="a guess"))


BAD_RECORDS = {
    "a.ndjson": timed(0, user=SECRET)
    + ndjson([{"user": SECRET}, {"timestamp": SECRET, "user": SECRET}, [SECRET]])
    + f'{{"user": "{SECRET}", broken\n',
    "a.csv": f"timestamp,user\n{at(0)},{SECRET}\n{SECRET},{at(1)}\n{at(2)},{SECRET},more\n",
}


@pytest.mark.parametrize("name", BAD_RECORDS)
def test_a_masked_value_is_in_no_error_reject_or_cache_file(scenario, tmp_path, name):
    good, *bad = BAD_RECORDS[name].splitlines(keepends=True)
    for line in bad[name == "a.csv" :]:
        with pytest.raises(BadInput, match="a\\.") as error:
            sent(
                scenario({name: good + bad[0] * (name == "a.csv") + line}), mask="user", key="user"
            )
        assert "alice" not in str(error.value)
    rejects = tmp_path / "rejects"
    options = {"mask": "user", "key": "user", "on_bad_record": "skip", "rejects": str(rejects)}
    assert len(sent(scenario({name: BAD_RECORDS[name]}), **options)) == 1
    stored = [rejects, *filter(lambda it: it.is_file(), (tmp_path / "cache").rglob("*"))]
    assert len(rejects.read_text().splitlines()) > 1
    assert [it.name for it in stored if b"alice" in it.read_bytes()] == []


def test_a_key_from_outside_the_masked_payload_is_masked(scenario):
    envelope = {"timestamp": at(0), "who": SECRET, "body": {"mail": SECRET, "order": 5}}
    folder = scenario({"a.ndjson": ndjson([envelope])})
    (event,) = sent(folder, payload="body", key="who", mask="mail")
    assert event.key == event.record["mail"].encode() != SECRET.encode()
    assert sent(folder, payload="body", key="order", mask="mail")[0].key == b"5"


def test_a_key_inside_a_masked_object_is_masked_and_not_lost(scenario):
    folder = scenario({"a.ndjson": timed(0, user={"mail": SECRET})})
    (event,) = sent(folder, key="user.mail", mask="user")
    assert event.key.decode() == pseudonyms(f'"{SECRET}"')[0]


def test_keys_and_headers_of_messages_do_not_give_the_value_away(scenario):
    headers = {"from": f"<{SECRET}>", "Mail": "bob@example.org", "type": "order"}
    dump = kcat((SECRET, {"user": {"mail": SECRET}}, headers), (SECRET, None, {"by": SECRET}))
    update, tombstone = sent(scenario({"dump.json": dump}), mask="user.mail")
    assert update.key == tombstone.key == update.record["user"]["mail"].encode()
    assert tombstone.payload is None
    assert "example" not in repr([update, tombstone])
    assert [name for name, _ in update.headers] == list(headers)
    assert update.headers[2][1] in ("order", b"order")


@pytest.mark.parametrize(
    "header", ['{"by":"j\\u00e4rvi/1@example.org"}', "/users?id=j%C3%A4rvi%2F1%40example.org"]
)
def test_a_header_that_holds_the_value_inside_json_or_a_url_is_masked(scenario, header):
    dump = kcat(("k", '{"mail":"järvi/1@example.org"}', {"origin": header}))
    assert "example" not in repr(sent(scenario({"dump.json": dump}), mask="mail"))


def test_a_header_that_holds_part_of_a_masked_object_is_masked(scenario):
    dump = kcat(("k", {"user": {"a": 1, "mail": SECRET}}, {"from": SECRET, "about": "mail"}))
    (event,) = sent(scenario({"dump.json": dump}), mask="user")
    assert "alice" not in repr(event) and event.headers[1][1] in ("mail", b"mail")


@pytest.mark.parametrize("command", [["inspect"], ["inspect", "--json"], ["kql"]])
def test_a_masked_value_is_in_no_description(scenario, playhead, command):
    folder = scenario({"a.csv": f"timestamp,user,phone\n{at(0)},{SECRET},5550123\n"})
    options = ["--scenario", folder, "--key", "user", "--mask", "user", "--mask", "PHONE"]
    done = playhead(*command, *options, env={"PLAYHEAD_MASK_KEY": "a key for tests"})
    assert done.returncode == 0 and "phone" in done.stdout
    assert not any(it in done.stdout + done.stderr for it in ("alice", "5550123", "for tests"))


@pytest.mark.parametrize(
    ("name", "payload"), [("2_b.xml", f"<user>{SECRET}</user>"), ("2_b.json", f'["{SECRET}"]')]
)
def test_a_payload_that_cannot_be_masked_is_never_sent(scenario, name, payload):
    folder = scenario({"t/1_a.json": '{"user": 1}', f"t/{name}": payload})
    with pytest.raises(BadInput, match=f"{name}: is no JSON object") as error:
        sent(folder, mask="user")
    assert "alice" not in str(error.value)
    (event,) = sent(folder, mask="user", on_bad_record="skip")
    assert event.record == {"user": pseudonyms(1)[0]}


def test_the_event_time_cannot_be_masked(scenario):
    with pytest.raises(BadInput, match="timestamp is the event time"):
        sent(scenario({"a.ndjson": timed(0)}), mask="timestamp")


def test_a_path_that_runs_into_a_list_of_objects_sends_nothing_unmasked(scenario):
    users = [{"email": SECRET}, ["no object"], [{"email": SECRET}]]
    folder = scenario({"a.ndjson": ndjson({"timestamp": at(0), "user": it} for it in users)})
    with pytest.raises(BadInput, match=r"a\.ndjson:3: user is a list") as refusal:
        sent(folder, mask=["user.email"])
    events = sent(folder, mask=["user.email", refusal.value.hints[0].value])
    assert len(events) == 3
    assert SECRET not in str(events)


def test_a_header_whose_name_holds_the_value_gets_another(scenario):
    dump = kcat(("k", {"mail": SECRET}, {f"seen-by-{SECRET}": "1", SECRET: SECRET, "type": "a"}))
    (event,) = sent(scenario({"dump.json": dump}), mask="mail")
    assert "alice" not in repr(event)
    assert [name for name, _ in event.headers][1:] == [event.record["mail"], "type"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (f"{SECRET}.ndjson", SECRET),
        ("ship230000001-2025-03-18.ndjson", 230000001),
        ("Alice_steps/a.ndjson", "alice"),
        ("7.ndjson", 7),
    ],
)
def test_a_stream_that_is_named_after_a_masked_value_is_refused(scenario, name, value):
    content = timed(0, 1, 2, user=value) + timed(3, user="bob")
    folder = scenario({name: content, "other.ndjson": timed(5, user="carol")})
    for _ in ("read", "cached"):
        with pytest.raises(BadInput, match="its stream's name holds a masked value") as refusal:
            sent(folder, mask="user")
    events = replay(folder, mask="user", rename_stream=[refusal.value.hints[0].value])
    assert [event["_stream"] for event in events] == ["masked"] * 4 + ["other"]
    events = replay(scenario({f"people/{name}": content}), mask="user")
    assert {event["_stream"] for event in events} == {"people"}


def test_a_scenario_that_is_named_after_a_masked_value_is_refused(scenario):
    folder = scenario({"pump-17.csv": f"timestamp,device\n{at(0)},pump-17\n"})
    with pytest.raises(BadInput, match="the scenario's name holds a masked value"):
        sent(folder / "pump-17.csv", mask="device", rename_stream=["pump-17=pumps"])


def test_a_name_that_only_resembles_a_masked_value_is_sent(scenario):
    files = {"radar1.ndjson": timed(0, id=1), "pumps.ndjson": timed(1, id="pump")}
    assert len(sent(scenario(files), mask="id")) == 2
