import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pytest

from playhead import api
from playhead.core.errors import BadInput
from playhead.read import files
from playhead.tape.cache import Cache
from tests.engine.support import Memory, at, replay, schedule_of, target_of, timed

# A load that has unpacked a file and begun a tape, and then waits.
HALF_DONE = """
from playhead.tape.cache import Cache
cache = Cache()
cache.new_copy().write_bytes(bytes(200_000))
cache.write_tape("key", lambda writer: input("begun\\n"))
"""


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


def test_what_a_killed_load_left_goes_first(scenario, tapes, monkeypatch):
    folder = scenario({"a.csv": f"timestamp\n{at(0)}\n"})
    replay(folder)
    with subprocess.Popen([sys.executable, "-c", HALF_DONE], stdin=PIPE, stdout=PIPE) as other:
        other.stdout.readline()
        replay(scenario({"a.ndjson": timed(1)}))
        kept, parts = tapes(), list(tapes()[0].parent.glob("*.part"))
        assert len(parts) == 3
        other.kill()
    monkeypatch.setenv("PLAYHEAD_CACHE_GB", "0.0001")
    replay(scenario({"a.ndjson": timed(2)}))
    assert not any(part.exists() and part.stat().st_size for part in parts)
    assert set(kept) < set(tapes())


def test_what_two_killed_loads_left_goes_also_where_there_is_room(scenario, tmp_path):
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", HALF_DONE], stdin=PIPE, stdout=PIPE) as other:
            other.stdout.readline()
            other.kill()

    def left():
        return sum(part.stat().st_size for part in (tmp_path / "cache").rglob("*.part"))

    assert left() >= 200_000
    replay(scenario({"a.ndjson.gz": gzip.compress(timed(1).encode())}))
    assert left() == 0


def test_what_a_running_load_has_written_counts(scenario, tapes, monkeypatch):
    monkeypatch.setenv("PLAYHEAD_CACHE_GB", "0.0001")
    cache = Cache()
    with cache.copies:
        (copy := cache.new_copy()).write_bytes(bytes(100_000))
        assert len(replay(scenario({"a.ndjson": timed(1)}))) == 1
        assert (copy.exists(), tapes()) == (True, [])


def replay_under(limit, value, folder):
    command = [sys.executable, "-m", "playhead", "replay", "--scenario", folder]
    return subprocess.run(
        ["bash", "-c", f'ulimit {limit} {value}; exec "$@"', "-", *command],
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("name", ["a.ndjson", "a.ndjson.gz"])
def test_a_full_cache_disk_is_not_blamed_on_the_input(scenario, tmp_path, name):
    lines = timed(*range(3000, 0, -1)).encode()
    folder = scenario({name: gzip.compress(lines) if name.endswith("gz") else lines})
    result = replay_under("-f", 50, folder)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{tmp_path / 'cache'}: there is no room for the cache" in result.stderr
    assert "PLAYHEAD_CACHE_DIR" in result.stderr
    assert not list((tmp_path / "cache").rglob("*.part"))


def test_too_many_open_files_name_the_limit(scenario):
    folder = scenario({f"s{n}.ndjson": timed(n) for n in range(100)})
    result = replay_under("-n", 60, folder)
    assert (result.returncode, result.stdout) == (2, "")
    assert "ulimit -n" in result.stderr
    assert len(replay_under("-n", 200, folder).stdout.splitlines()) == 100


@pytest.mark.parametrize("home", ["a file", "/proc/nobody"])
def test_an_unusable_home_says_where_else_the_cache_can_go(scenario, tmp_path, monkeypatch, home):
    folder = scenario({"a.ndjson": timed(0)})
    (tmp_path / "a file").touch()
    monkeypatch.delenv("PLAYHEAD_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / home))
    with pytest.raises(BadInput, match=r"cache cannot be kept here .* Set PLAYHEAD_CACHE_DIR"):
        replay(folder)
    monkeypatch.setenv("PLAYHEAD_CACHE_DIR", str(tmp_path / "elsewhere"))
    assert len(replay(folder)) == 1


@pytest.mark.parametrize("was_there", [False, True])
def test_only_its_owner_can_read_the_rejects_file(scenario, tmp_path, was_there):
    rejects = tmp_path / "rejects"
    if was_there:
        rejects.touch(0o644)
    replay(scenario({"a.ndjson": timed(0) + "{\n"}), on_bad_record="skip", rejects=str(rejects))
    assert (rejects.stat().st_mode & 0o777, len(rejects.read_text().splitlines())) == (0o600, 1)


def test_a_packed_table_is_unpacked_once(scenario, tmp_path, monkeypatch):
    copies, new_copy = [], Cache.new_copy
    monkeypatch.setattr(Cache, "new_copy", lambda it: copies.append(new_copy(it)) or copies[-1])
    folder = scenario({"a.csv.gz": gzip.compress(b"timestamp,n\n25/03/2025 10:00:00,1\n")})
    assert len(replay(folder)) == len(replay(folder)) == len(copies) == 1
    assert not list((tmp_path / "cache").rglob("*.part"))
