import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from playhead import api
from playhead.read import files
from tests.engine.support import Memory, replay, schedule_of, target_of, timed


@pytest.fixture
def tapes(tmp_path):
    return lambda: sorted((tmp_path / "cache").rglob("*.tape"))


def events_read(folder, **options):
    counts = []
    api.load(api.ReplayOptions(scenario=str(folder), **options), on_events=counts.append)
    return sum(counts)


def test_only_new_content_or_new_settings_are_read(scenario):
    folder = scenario({"a/1.ndjson": timed(0, 1)})
    assert [events_read(folder), events_read(folder), events_read(folder, key="n")] == [2, 0, 2]
    (folder / "a/2.ndjson").write_text(timed(2))
    assert events_read(folder) == 1


def test_a_rewrite_with_the_same_size_and_mtime_is_noticed(scenario, monkeypatch):
    monkeypatch.setattr(files, "_SETTLED_NANOSECONDS", 0)
    path = scenario({"a.ndjson": timed(0, v=1)}) / "a.ndjson"
    before = path.stat()
    assert replay(path)[0]["v"] == 1
    path.write_text(timed(0, v=2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert replay(path)[0]["v"] == 2


def test_a_file_that_changes_while_it_is_read_leaves_no_stale_tape(scenario, tiny_memory):
    original = timed(*range(400))
    path = scenario({"a.ndjson": original}) / "a.ndjson"
    changes = [timed(999) + original]

    def rewrite_once(_):
        if changes:
            path.write_text(changes.pop())

    loaded = api.load(api.ReplayOptions(scenario=str(path)), on_events=rewrite_once)
    assert len(api.merge(loaded)) == 401
    path.write_text(original)
    assert len(replay(path)) == 400


@pytest.mark.skipif(sys.platform == "win32", reason="open files cannot be deleted there")
def test_a_play_outlives_its_source_and_the_cache(scenario, tmp_path):
    folder = scenario({"a.ndjson": timed(0, 1)})
    schedule, sink = schedule_of(folder), Memory()
    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "cache")
    assert api.send(schedule, target_of(sink)).sent == len(sink.events) == 2


@pytest.mark.parametrize("size", [0, 5, 100, 300])
def test_a_tape_that_was_cut_short_is_made_again(scenario, tapes, size):
    folder = scenario({"a.ndjson": timed(0, 1, 2)})
    replay(folder)
    os.truncate(tapes()[0], size)
    assert len(replay(folder)) == 3


def test_the_cache_keeps_to_its_limit_and_to_its_own_files(scenario, tapes, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYHEAD_CACHE_GB", "0.00001")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "mine.tape").write_text("x" * 99_999)
    for number in range(6):
        assert len(replay(scenario({"a.ndjson": timed(*range(200), v=number)}))) == 200
    assert [path.parent.name for path in tapes()] == ["cache", "tapes", "tapes"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no permission bits")
def test_tapes_are_private(scenario, tapes):
    replay(scenario({"a.ndjson": timed(0)}))
    assert [path.stat().st_mode & 0o077 for path in (tapes()[0], tapes()[0].parent)] == [0, 0]


def test_runs_can_fill_the_cache_at_the_same_time(scenario, tmp_path):
    folder = scenario({"a.ndjson": timed(*range(3000))})
    with ThreadPoolExecutor(4) as pool:
        assert {len(events) for events in pool.map(replay, [folder] * 4)} == {3000}
    assert not list((tmp_path / "cache").rglob("*.part"))
