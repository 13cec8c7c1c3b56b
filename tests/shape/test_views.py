"""Renaming, priming, late and doubled events, and copies."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from playhead import api
from playhead.core.errors import BadInput
from playhead.shape import copies, disturbed, primed
from playhead.shape.listing import write_disturbed
from playhead.shape.retime import begin_retiming
from playhead.shape.rewriter import Rewriter
from playhead.shape.views import shape_mark
from tests.engine.support import Memory, at, ndjson, schedule_of, target_of, timed
from tests.shape.support import read_all, sent


def fleet(seconds, devices=5, every=10):
    """Devices that all report at the same instants."""
    times = range(0, seconds, every)
    return ndjson({"timestamp": at(s), "dev": 100 + n} for s in times for n in range(devices))


def irregular(chance):
    return {
        f"{name}.ndjson": ndjson(
            {
                "timestamp": at(chance.randrange(120) / 2),
                "n": n,
                "dev": chance.choice([1, "x", "y", None]),
            }
            for n in range(chance.randrange(20, 50))
        )
        for name in "ab"
    }


@pytest.mark.parametrize("seed", range(16))
def test_any_position_of_any_view_holds_the_same_event(scenario, any_memory, seed):
    chance = random.Random(seed)
    every = {"prime": True, "late": "40%:20s", "duplicate": "25%", "copies": chance.choice([2, 7])}
    options = {name: it for bit, (name, it) in enumerate(every.items()) if seed >> bit & 1}
    folder = scenario(irregular(chance))

    def fresh():
        return schedule_of(
            folder, key="dev", start=at(15), rename_stream="a=z", passes=2, **options
        )

    events, timeline = read_all(fresh()), fresh().timeline
    first_pass = events[: len(timeline)]
    assert [it.offset for it in events] == sorted(it.offset for it in events)
    assert len({it.id for it in events}) == sum(not it.is_repeat for it in events)
    assert Counter(it.stream.decode() for it in first_pass) == timeline.counts()
    for position in chance.sample(range(len(events)), 3):
        assert read_all(fresh(), position, most=chance.choice([3, 1000])) == events[position:]
    times = np.concatenate([span.times for span in timeline.spans()])
    assert (times - timeline.origin) / 1e9 == pytest.approx(
        [it.offset for it in first_pass], abs=1e-6
    )
    assert (timeline.origin, timeline.last) == (fresh().window.timeline.origin, times[-1])
    for time in [*chance.sample(times.tolist(), 5), times[0] - 1, times[-1], times[-1] + 1]:
        assert timeline.position_at(time) == times.searchsorted(time)
    for position in chance.sample(range(len(timeline)), 5):
        file, line = timeline.place(position).split(":")
        assert (file, int(line) - 1) == (
            {b"z": "a.ndjson", b"b": "b.ndjson"}[events[position].stream],
            events[position].record["n"],
        )
    ids = [it for batch in timeline.only(["z"]).batches() for it in batch.event_ids().to_pylist()]
    assert Counter(ids) == Counter(it.id for it in first_pass if it.stream == b"z")


@pytest.mark.parametrize("seed", range(4))
def test_priming_sends_the_last_earlier_event_of_each_key_and_stream(scenario, any_memory, seed):
    folder = scenario(irregular(random.Random(seed)))
    whole, window = sent(folder, key="dev"), sent(folder, key="dev", start=at(30))
    earlier = whole[: -len(window)]
    latest = sorted({(it.stream, it.key): n for n, it in enumerate(earlier)}.values())
    events = sent(folder, key="dev", start=at(30), prime=True)
    assert events == [earlier[n]._replace(offset=0) for n in latest] + window


def test_keys_survive_where_only_the_window_or_only_earlier_files_have_them(scenario):
    for early, late in (({"dev": 1}, {}), ({}, {"dev": 1})):
        folder = scenario({"a/1.ndjson": timed(0, **early), "a/2.ndjson": timed(9, **late)})
        events = sent(folder, key="dev", start=at(5), prime=True, copies=2)
        assert Counter(it.key for it in events) == {None: 2, b"1": 1, b"10000000001": 1}


def test_late_events_are_the_share_asked_for_and_come_unchanged_within_the_delay(scenario):
    folder = scenario({"a.ndjson": timed(*range(4000))})
    plain, events = {it.id: it for it in sent(folder)}, sent(folder, late="5%:2m")
    assert sorted((it.id, it.payload) for it in events) == sorted(
        (it.id, it.payload) for it in plain.values()
    )
    delays = [delay for it in events if (delay := it.offset - plain[it.id].offset)]
    assert len(delays) == pytest.approx(200, abs=45)
    assert 0 < min(delays) < 10 < 110 < max(delays) <= 120


def test_the_seed_and_not_the_window_decides_which_are_late_or_doubled(scenario):
    folder = scenario({"a.ndjson": timed(*range(2000))})

    def lots(**options):
        events = sent(folder, late="10%:1m", duplicate="10%", **options)
        return {(it.id, it.delay, it.is_repeat) for it in events}

    assert lots() == lots(end=at(700)) | lots(start=at(700)) == lots(seed=0) != lots(seed=1)
    assert len(lots()) == pytest.approx(2200, abs=45)


def test_a_doubled_event_follows_itself_under_one_id(scenario):
    events = sent(scenario({"a.ndjson": timed(0, 0, 1)}), duplicate="100%")
    assert [it._replace(is_repeat=False) for it in events[1::2]] == events[::2]


def test_late_and_doubled_events_are_listed_with_the_ids_of_their_run(scenario, tmp_path):
    folder = scenario({"a.ndjson": timed(*range(100))})
    schedule = schedule_of(folder, late="20%:9s", duplicate="20%", retime="shift", passes=2)
    retiming = begin_retiming(schedule)
    write_disturbed(Rewriter(schedule, retiming), 150, tmp_path / "list")
    listed = list(map(json.loads, (tmp_path / "list").read_text().splitlines()))
    assert {it["kind"] for it in listed} == {"late", "duplicate"}
    assert [(it["_event_id"], it["late_seconds"], it["place"]) for it in listed] == [
        (it.id.decode(), it.delay / 1e9, f"a.ndjson:{it.record['n'] + 1}")
        for it in read_all(schedule, retiming=retiming)[:150]
        if it.delay or it.is_repeat
    ]


def test_copies_are_other_devices_that_keep_the_rhythm_and_make_no_burst(scenario):
    folder = scenario({"a.ndjson": fleet(60)})
    events = sent(folder, key="dev", copies=1000)
    assert Counter(Counter(it.key for it in events).values()) == {6: 5000}
    assert all(it.key == b"%d" % it.record["dev"] for it in events[::97])
    assert set(Counter(int(it.offset) for it in events).values()) == {500}
    one = [it.offset for it in events if it.key == events[777].key]
    assert np.diff(one) == pytest.approx([10] * 5)


def test_copies_of_a_device_that_reports_several_events_at_a_time_make_no_burst(scenario):
    times = [minute * 60 + n / 1000 for minute in range(10) for n in range(3)]
    events = sent(scenario({"a.ndjson": timed(*times, dev=1)}), key="dev", copies=600)
    assert max(Counter(int(it.offset) for it in events).values()) <= 33


def test_the_originals_are_among_the_copies_as_they_were(scenario):
    folder = scenario({"a.ndjson": fleet(30)})
    originals = sent(folder, key="dev")
    assert [it for it in sent(folder, key="dev", copies=4) if it.record["dev"] < 200] == originals


def test_a_copy_has_another_value_of_the_same_type_in_every_stream_and_pass(scenario):
    values = [
        0,
        -3,
        230000001,
        10**10 + 3,
        2**63 - 1,
        10**30,
        1.5,
        "ship",
        "230000002",
        'a"\\',
        "007",
    ]
    data = ndjson({"timestamp": at(n), "n": n, "p": {"dev": it}} for n, it in enumerate(values))
    events = sent(scenario({"a.ndjson": data, "b.ndjson": data}), key="p.dev", copies=50, passes=2)
    assert set(Counter(it.record["p"]["dev"] for it in events).values()) == {4}
    for event in events:
        old, new = values[event.record["n"]], event.record["p"]["dev"]
        assert type(new) is type(old) and event.key.decode() == str(new)
        assert type(old) is not int or (abs(old) < 2**63) == (abs(new) < 2**63)


def test_varied_fields_change_and_the_key_only_if_it_is_one_of_them(scenario):
    folder = scenario({"a.ndjson": timed(0, site="x", dev=1, name="A")})
    events = sent(folder, key="site", vary=["dev", "name"], copies=2)
    assert [(it.key, it.record["site"], it.record["dev"], it.record["name"]) for it in events] == [
        (b"x", "x", 1, "A"),
        (b"x", "x", 10_000_000_001, "A-copy1"),
    ]


def test_a_crowded_instant_is_copied_without_holding_all_of_it(scenario, monkeypatch):
    monkeypatch.setattr(copies, "_HELD_BYTES", 1000)
    events = sent(scenario({"a.ndjson": fleet(20, devices=30)}), key="dev", copies=3)
    assert [it.offset for it in events] == [0] * 90 + [10] * 90
    assert Counter(Counter(it.key for it in events).values()) == {2: 90}


def test_copies_take_no_cache_and_a_far_position_is_at_hand(scenario, tmp_path):
    folder = scenario({"a.ndjson": fleet(3000)})

    def cache_size():
        return sum(it.stat().st_size for it in (tmp_path / "cache").rglob("*") if it.is_file())

    sent(folder, key="dev")
    before, schedule = cache_size(), schedule_of(folder, key="dev", copies=100_000)
    (last,) = read_all(schedule, 150_000_000 - 1)
    assert last.record == {"timestamp": at(2990), "dev": 99_999 * 10**10 + 104}
    assert cache_size() == before


@pytest.mark.parametrize("options", [{}, {"key": "dev"}, {"vary": "dev"}])
def test_copies_with_nothing_to_vary_are_refused(scenario, options):
    folder = scenario({"a.ndjson": fleet(20), "b.ndjson": timed(0)})
    with pytest.raises(BadInput, match="have nothing to vary") as error:
        schedule_of(folder, copies=2, **options)
    if options:
        (hint,) = error.value.hints
        assert len(sent(folder, copies=2, **options, **{hint.name: [hint.value]})) == 20


def test_a_field_to_vary_without_copies_is_refused(scenario):
    with pytest.raises(BadInput, match="--vary: only copies vary"):
        schedule_of(scenario({"a.ndjson": fleet(20)}), vary="dev")


def test_a_renamed_stream_keeps_its_ids_and_its_turn(scenario):
    folder = scenario({"a.ndjson": timed(0, 1), "b.ndjson": timed(0, 1)})
    names = {b"a": b"b", b"b": b"a"}
    swapped = sent(folder, rename_stream=["a=b", "b=a"])
    assert swapped == [it._replace(stream=names[it.stream]) for it in sent(folder)]
    for rename, words in (("c=d", "no stream 'c'"), ("a=b", "both a and b would be called b")):
        with pytest.raises(BadInput, match=words):
            schedule_of(folder, rename_stream=[rename])


def test_a_misspelt_rename_is_refused_even_when_streams_are_left_out(scenario):
    folder = scenario({"ais.ndjson": timed(0), "b.ndjson": timed(0)})
    with pytest.raises(BadInput, match="no stream 'ias'"):
        schedule_of(folder, stream=["ais"], rename_stream=["ias=staging"])


@pytest.mark.parametrize(
    ("module", "limit", "options"),
    [
        (primed, "MOST_PRIMED_BYTES", {"prime": True, "start": at(50)}),
        (disturbed, "MOST_LATE_BYTES", {"late": "50%:1h"}),
    ],
)
def test_more_than_can_be_held_is_refused(scenario, monkeypatch, module, limit, options):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(BadInput, match="limit of 1,000 bytes"):
        schedule_of(scenario({"a.ndjson": fleet(100, devices=30)}), key="dev", **options)


SHAPES = [
    *({}, {"where": "dev>100"}, {"set": "a=1"}, {"set": "a=2"}, {"drop": "dev"}, {"mask": "dev"}),
    *({"mask": "dev", "mask_key": "another"}, {"rename_stream": "a=b"}, {"copies": 2}),
    *({"copies": 2, "vary": "name"}, {"late": "50%:5s"}, {"late": "50%:5s", "seed": 1}),
    {"duplicate": "50%"},
]


def test_checkpoints_and_backfills_tell_every_shape_from_every_other(scenario):
    folder = scenario({"a.ndjson": fleet(60).replace("}", ', "name": "x"}')})
    schedules = [schedule_of(folder, key="dev", start=at(10), **it) for it in SHAPES]
    records = {
        (it.window.timeline.digests()["a"], shape_mark(it.window.whole.catalogue))
        for it in schedules
    }
    assert len(records) == len(SHAPES)
    assert shape_mark(schedules[0].timeline.catalogue) == ""
    assert schedules[0].timeline is schedules[0].window.timeline
    schedules.append(schedule_of(folder, key="dev", start=at(10), prime=True))
    assert len({it.timeline.fingerprint for it in schedules}) == len(schedules)


def test_a_shaped_replay_resumes_where_it_stopped_and_only_with_its_shape(scenario, tmp_path):
    folder, store = scenario({"a.ndjson": fleet(100)}), api.CheckpointFile(tmp_path / "checkpoint")
    options = {"key": "dev", "mask": "dev", "copies": 3, "late": "20%:30s", "duplicate": "10%"}
    options |= {"start": at(20), "prime": True}

    class Failing(Memory):
        def send(self, lane, batch):
            if len(self.lines) >= 50:
                raise api.DeliveryFailed("gone")
            return super().send(lane, batch[:10])

    first, second = Failing(), Memory()
    with pytest.raises(api.DeliveryFailed):
        api.send(schedule_of(folder, **options), target_of(first), store=store)
    with pytest.raises(BadInput, match="checkpoint is for"):
        api.send(schedule_of(folder, **options, seed=1), target_of(second), store=store)
    api.send(schedule_of(folder, **options), target_of(second), store=store)
    ids = [it["_event_id"].encode() for it in first.events + second.events]
    assert ids == [it.id for it in sent(folder, **options)]


@pytest.mark.parametrize("retime", ["off", "shift", "wall"])
def test_a_shaped_replay_verifies_and_a_changed_byte_does_not(scenario, tmp_path, playhead, retime):
    output, checkpoint = tmp_path / "out.ndjson", tmp_path / "checkpoint"
    options = [
        *("--scenario", scenario({"a.ndjson": fleet(100)}), "--key", "dev", "--start", "+20s"),
        *("--where", "dev>100", "--mask", "dev", "--set", "env=staging", "--rename-stream", "a=b"),
        *("--prime", "--late", "20%:30s", "--duplicate", "10%", "--copies", "3"),
        *("--retime", retime, "--target", "file", "--output", output, "--checkpoint", checkpoint),
    ]
    key = {"PLAYHEAD_MASK_KEY": "a key for tests"}
    done = playhead("replay", *options, "--verify", env=key)
    assert done.returncode == 0 and "108 of 108" in done.stderr, done.stderr
    output.write_text(output.read_text().replace("staging", "stagiNg", 1))
    done = playhead("verify", *options, "--json", env=key)
    assert (done.returncode, json.loads(done.stdout)["altered"]) == (1, 1)


def test_a_column_that_is_named_in_two_letter_cases_varies_once_and_with_its_key(scenario):
    folder = scenario({"a.csv": f"timestamp,Dev\n{at(0)},p\n"})
    events = sent(folder, key="DEV", vary=["dev", "Dev"], copies=2)
    assert [(it.key, it.record["Dev"]) for it in events] == [(b"p", "p"), (b"p-copy1", "p-copy1")]
