"""The tape as an index: its size, files that grow or are rewritten, and damage."""

import gzip
import json
import os
import random
import shutil
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead import api
from playhead.core.errors import BadInput
from playhead.read import bundles, growth
from playhead.read.formats import ndjson as ndjson_reader
from playhead.tape.source import FileChanged
from tests.engine.support import (
    START_NS,
    Memory,
    at,
    ndjson,
    payload,
    replay,
    schedule_of,
    target_of,
    timed,
    with_fixtures,
)

HEADER = "timestamp,n,kwh\n"


def rows(*numbers):
    return "".join(f"{at(n)},{n},{n}.25\n" for n in numbers)


def load(path, on_events=lambda count: None, growing=False, **options):
    return api.load(
        api.ReplayOptions(scenario=str(path), **options), on_events=on_events, growing=growing
    )


def events_read(path, **options):
    counts = []
    load(path, counts.append, **options)
    return sum(counts)


def sent(path, **options):
    return [event | {"_emit_ts": ""} for event in replay(path, **options)]


def append(path, text):
    with path.open("a", newline="") as file:
        file.write(text)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("padding", [0, 40, 90, 300])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_cache_of_sorted_ndjson_is_a_fifth_of_it_at_most(scenario, cache, padding, newline):
    chance = random.Random(padding)
    records = [
        {"ts_epoch_ms": 1742275800000 + n * 900 + chance.randrange(900), "id": chance.randrange(50)}
        | ({"text": "x" * chance.randrange(padding, padding + 20)} if padding else {})
        for n in range(5000)
    ]
    lines = '{"__meta__": 1}\n\n' + ndjson(records)
    folder = scenario({"a.ndjson": lines.replace("\n", newline)})
    assert list(map(payload, replay(folder, key="id"))) == records
    assert size_of(cache) <= size_of(folder) / 5


@pytest.mark.parametrize("times", [range(1000), range(1000, 0, -1)], ids=["sorted", "reversed"])
def test_only_the_new_lines_of_a_file_are_read(scenario, cache, times):
    path = scenario({"a.ndjson": timed(*times)}) / "a.ndjson"
    assert events_read(path) == 1000
    append(path, timed(*range(995, 1005)))
    assert [events_read(path), events_read(path)] == [10, 0]
    extended = sent(path)
    assert len(list(cache.rglob("*.tape"))) == 1
    shutil.rmtree(cache)
    assert extended == sent(path)


def test_a_file_that_grew_and_changed_far_inside_is_read_again(scenario):
    lines = timed(*range(3000), v="old")
    path = scenario({"a.ndjson": lines}) / "a.ndjson"
    load(path)
    path.write_text(lines[:-500] + lines[-500:].replace("old", "new", 1) + timed(3000, v="old"))
    assert [event["v"] for event in replay(path)].count("new") == 1


LINES = st.lists(
    st.one_of(
        st.builds(
            lambda s, n: json.dumps({"timestamp": at(s), "n": n}),
            st.integers(0, 9),
            st.integers(0, 2),
        ),
        st.sampled_from(["", " ", "{bad", '{"n": 1}', f' {{"timestamp": "{at(4)}", "v": NaN}}\r']),
    ),
    max_size=25,
)


@settings(with_fixtures, max_examples=40)
@given(LINES, st.lists(st.integers(0, 1200), max_size=4))
def test_a_file_read_as_it_grew_gives_what_it_gives_when_read_at_once(
    scenario, tiny_memory, cache, tmp_path, monkeypatch, lines, cuts
):
    def outcome():
        timeline = api.merge(loaded := load(path, **options))
        places = [timeline.place(position) for position in range(len(timeline))]
        bad = [it.place for source in loaded.tapes for it in source.tape.rejects()]
        return sent(path, **options), places, bad, timeline.fingerprint, timeline.digests()

    monkeypatch.setattr("playhead.read.files._BEGINNING_BYTES", 8)
    start = timed(0)
    text, options = "\n".join(lines), {"on_bad_record": "skip", "rejects": str(tmp_path / "bad")}
    path = scenario({"a.ndjson": start}) / "a.ndjson"
    for cut in sorted(cuts):
        path.write_bytes((start + text[:cut]).encode())
        load(path, **options)
    path.write_bytes((start + text).encode())
    grown = outcome()
    shutil.rmtree(cache)
    assert grown == outcome()


@pytest.mark.parametrize("name", ["a.ndjson", "a.csv"])
def test_a_file_that_grows_during_the_load_is_read_as_far_as_it_was(scenario, tiny_memory, name):
    first, more = (
        (timed(*range(50)), timed(50)) if "json" in name else (HEADER + rows(*range(50)), rows(50))
    )
    path = scenario({name: first}) / name
    assert len(api.merge(load(path, lambda _: append(path, more)))) == 50
    assert len(replay(path)) == len(path.read_text().splitlines()) - name.endswith("csv") > 50


@pytest.mark.parametrize(
    ("name", "whole", "begun"),
    [
        ("a.ndjson", timed(0, 1), timed(2)[:-5]),
        ("a.csv", HEADER + rows(0, 1), rows(2)[:10]),
        ("a.csv", HEADER + rows(0, 1), rows(2)[:-3]),
    ],
)
def test_a_replay_stops_at_the_last_whole_line_of_a_file_being_written(
    scenario, monkeypatch, name, whole, begun
):
    monkeypatch.setattr(growth, "QUIET_SECONDS", 30)
    path, is_over = scenario({name: whole + begun}) / name, threading.Event()

    def write():
        while not is_over.wait(0.01):
            append(path, "0")

    (writer := threading.Thread(target=write)).start()
    try:
        assert [event["n"] for event in replay(path)] == [0, 1]
    finally:
        is_over.set()
        writer.join()


CUT_SHORT = [
    ("a.ndjson", timed(0, 1, 2), 5, 3),
    ("a.json", timed(0, 1, 2), 2, 3),
    ("a.csv", HEADER + rows(0, 1, 2), 8, 4),
]


@pytest.mark.parametrize(("name", "text", "missing", "line"), CUT_SHORT)
def test_a_file_that_stays_cut_short_is_refused(scenario, name, text, missing, line):
    with pytest.raises(BadInput) as refusal:
        replay(scenario({name: text[:-missing]}))
    assert (refusal.value.place, refusal.value.line) == (name, line)


@pytest.mark.parametrize(("name", "text", "missing", "_"), CUT_SHORT)
def test_a_backfill_leaves_an_unfinished_line_for_its_next_run(scenario, name, text, missing, _):
    folder = scenario({name: text[:-missing]})
    loaded = load(folder, growing=True)
    assert (len(api.merge(loaded)), list(loaded.unfinished)) == (2, [name])
    append(folder / name, text[-missing:])
    loaded = load(folder, growing=True)
    assert (len(api.merge(loaded)), list(loaded.unfinished)) == (3, [])


@pytest.mark.parametrize("growing", [False, True])
@pytest.mark.parametrize(("name", "text"), [it[:2] for it in CUT_SHORT])
def test_a_finished_file_needs_no_last_newline(scenario, monkeypatch, name, text, growing):
    monkeypatch.setattr(growth, "QUIET_SECONDS", 0.05)
    loaded = load(scenario({name: text.rstrip()}), growing=growing)
    assert (len(api.merge(loaded)), list(loaded.unfinished)) == (3, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace('"n": 1500, "v": "old"', '"n": 1500, "v": "new"'),
        lambda text: text[: len(text) // 2],
        lambda text: " " + text,
    ],
    ids=["one value", "cut short", "moved by a byte"],
)
@pytest.mark.parametrize("padding", [0, 200])
def test_a_source_rewritten_in_mid_play_gives_no_wrong_event(
    scenario, tmp_path, monkeypatch, change, padding
):
    class Rewriting(Memory):
        def send(self, lane, batch):
            if not self.lines:
                path.write_text(change(text))
            return super().send(lane, batch)

    monkeypatch.setattr("playhead.order.span._BATCH_BYTES", 2000)
    monkeypatch.setattr("playhead.order.span._BYTES_PER_RUN", 0)
    text = timed(*range(2000), v="old", text="x" * padding)
    path = scenario({"a.ndjson": text}) / "a.ndjson"
    right, sink, rest = sent(path), Rewriting(), Memory()
    store = api.CheckpointFile(tmp_path / "checkpoint")
    with pytest.raises(FileChanged, match=r"a\.ndjson: was rewritten"):
        api.send(schedule_of(path, pace="accelerated", speed=1000), target_of(sink), store=store)
    path.write_text(text)
    api.send(schedule_of(path), target_of(rest), store=store)
    before, after = ([event | {"_emit_ts": ""} for event in it.events] for it in (sink, rest))
    assert (before, after) == (right[: len(before)], right[-len(after) :])
    assert len(after) < len(right) <= len(before) + len(after)


def test_a_play_goes_on_when_its_source_grows_and_is_replaced(scenario):
    path = scenario({"a.ndjson": timed(0, 1, v="old")}) / "a.ndjson"
    schedule, sink = schedule_of(path), Memory()
    append(path, timed(2, v="new"))
    path.rename(path.with_suffix(".1"))
    path.write_text(timed(0, 1, v="new"))
    api.send(schedule, target_of(sink))
    assert [event["v"] for event in sink.events] == ["old", "old"]


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        ("a.ndjson", timed(*range(3000), text="x" * 100), ""),
        ("a.ndjson", timed(*range(3000), text="x" * 100), timed(*range(2000, 4000))),
        ("a.ndjson", timed(*range(1000, 0, -1)), timed(5)),
        ("a.csv", HEADER + rows(*range(1000)), ""),
    ],
    ids=["in place", "grown", "reversed", "converted"],
)
@pytest.mark.parametrize("share", [0, 0.5, 0.9, 1])
def test_a_damaged_tape_is_made_again(scenario, cache, name, text, added, share):
    path = scenario({name: text}) / name
    load(path, key="n")
    append(path, added)
    right = sent(path, key="n")
    tape = max(cache.rglob("*.tape"), key=os.path.getmtime)
    whole, before = tape.read_bytes(), tape.stat()
    with tape.open("r+b") as file:
        file.seek(int(max(len(whole) - 4096, 0) * share))
        file.write(bytes(min(len(whole), 4096)))
    os.utime(tape, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sent(path, key="n") == right
    assert bytes(4096) not in tape.read_bytes()


def _padded(chance, count):
    """Most lines have the fields, between texts that no edit touches."""
    for number in range(count):
        fields = {"name": "é" * chance.randrange(9), "user": {"id": number % 7}, "gone": [number]}
        some = {name: it for name, it in fields.items() if number < 1 or chance.random() < 0.8}
        yield {
            "timestamp": at(number),
            "kind": 0,
            "a": "x" * 200,
            **some,
            "b": 0,
            "z": "y" * chance.randrange(300),
        }


@pytest.mark.parametrize("seed", range(12))
def test_edited_lines_are_the_same_from_their_file_as_from_a_copy(scenario, request, cache, seed):
    chance = random.Random(seed)
    if seed % 2:
        request.getfixturevalue("tiny_memory")
    edits = {"mask": ["name", "user.id"], "set": ["env=1", "kind=x"], "drop": ["gone"]}
    options = {
        it: edits[it][: chance.randint(1, 2)] for it in chance.sample([*edits], 1 + seed % 3)
    }
    # One stream stays in its file, and the other is sorted and so copied.
    lines, others = ndjson(_padded(chance, 300)), ndjson(list(_padded(chance, 40))[::-1])

    def played(name, content):
        shutil.rmtree(cache, ignore_errors=True)
        folder = scenario({name: content, "b.ndjson": others})
        batches = schedule_of(folder, mask_key="a key", **options).timeline.batches()
        found = [it for batch in batches for it in batch.tagged(b"now").to_pylist()]
        (folder / name).unlink()
        return found, size_of(cache)

    in_place, small = played("a.ndjson", lines)
    copied, large = played("a.ndjson.gz", gzip.compress(lines.encode()))
    assert in_place == copied and len(copied) == 340
    assert small < large - len(lines) / 2


def test_a_damaged_note_is_worked_out_again(scenario, cache):
    folder = scenario({"a.csv": f"timestamp,zip\n{at(0)},00100\n{at(1)},33100\n"})
    right = sent(folder)
    notes = list(cache.rglob("*.note"))
    for note in notes:
        note.write_bytes(note.read_bytes().replace(b"zip", b"zap"))
    assert notes
    assert sent(folder) == right


@pytest.fixture
def small_bundles(monkeypatch):
    monkeypatch.setattr(bundles, "MANY_FILES", 2)
    monkeypatch.setattr(bundles, "_FILES_PER_BUNDLE", 4)


@settings(with_fixtures, max_examples=25)
@given(
    st.lists(LINES, min_size=2, max_size=6),
    st.sampled_from(["a/{}", "a-2025-03-1{}"]),
    st.integers(0, 9),
)
def test_small_files_give_the_same_together_as_one_by_one(
    scenario, tiny_memory, monkeypatch, tmp_path, contents, name, start
):
    def outcome(many):
        monkeypatch.setattr(bundles, "MANY_FILES", many)
        timeline = api.merge(load(folder, **options))
        part = timeline.between(START_NS + start * 10**9, START_NS + 10**10)
        places = [timeline.place(position) for position in range(len(timeline))]
        bad = [json.loads(line)["place"] for line in rejects.read_text().splitlines()]
        return sent(folder, **options), places, bad, part.file_digests(), part.key_fields()

    monkeypatch.setattr(bundles, "_FILES_PER_BUNDLE", 4)
    files = {name.format(n) + ".ndjson": "\n".join(it) for n, it in enumerate(contents)}
    folder, rejects = scenario(files | {"b.ndjson": timed(3) + "{\n"}), tmp_path / "rejects"
    options = {"on_bad_record": "skip", "rejects": str(rejects), "key": "n"}
    assert outcome(2) == outcome(99)


def test_small_files_share_tapes_and_a_new_one_costs_little(scenario, cache, monkeypatch):
    monkeypatch.setattr(bundles, "_FILES_PER_BUNDLE", 32)
    folder = scenario({f"a/{n:03}.ndjson": timed(*range(n * 9, n * 9 + 9)) for n in range(300)})
    assert events_read(folder) == 2700
    assert len(list(cache.rglob("*.tape"))) < 20
    assert size_of(cache) < size_of(folder) / 5
    (folder / "a/000.ndjson").unlink()
    (folder / "a/300.ndjson").write_text(timed(9999))
    assert 0 < events_read(folder) < 900


def test_a_bad_line_among_small_files_is_named_by_its_own_file(scenario, small_bundles):
    files = {f"a/{n}.ndjson": timed(n, n) for n in range(9)}
    with pytest.raises(BadInput, match=r"^a/6\.ndjson:2: is not valid JSON"):
        replay(scenario(files | {"a/6.ndjson": timed(6) + "{]\n"}))


def test_a_small_file_that_is_gone_stops_the_play(scenario, small_bundles):
    folder = scenario({f"a/{n}.ndjson": timed(n, text="x" * 200) for n in range(9)})
    schedule, sink = schedule_of(folder), Memory()
    (folder / "a/4.ndjson").unlink()
    with pytest.raises(FileChanged, match="rewritten or removed"):
        api.send(schedule, target_of(sink))
    assert not sink.lines


def test_lines_are_found_across_every_kind_of_edge(scenario, monkeypatch):
    monkeypatch.setattr(ndjson_reader, "PIECE_BYTES", 300_000)
    sizes = [8192 - 60, 131_072 - 60, 3, 400_000, 131_072, 7]
    records = [{"timestamp": at(n), "text": "é" * (size // 6)} for n, size in enumerate(sizes * 3)]
    assert list(map(payload, replay(scenario({"a.ndjson": ndjson(records)})))) == records
