import psutil
import pytest

from playhead import api
from playhead.read import scan_pool
from tests.engine.support import replay, timed

ODD = [
    '{"__meta__": "synthetic"}',
    '{"timestamp": 1742275801, "v": NaN}',
    '{"timestamp": 1742275802, "_stream": "old"}',
    '{"timestamp": 1742275803, "\\u005fstream": "old"}',
    '{"timestamp": 17422',
]
LINES = "".join(timed(*range(300), part=part) + odd + "\n" for part, odd in enumerate(ODD))


def running():
    children = psutil.Process().children()
    alive = [it for it in children if it.status() != psutil.STATUS_ZOMBIE]
    return [it for it in alive if any("json_scan" in word for word in it.cmdline())]


@pytest.mark.parametrize("is_killed", [False, True])
def test_child_processes_change_no_event_and_do_not_outlive_the_load(
    scenario, tmp_path, monkeypatch, is_killed
):
    def on_events(count):
        seen.update(running())
        for process in running() if is_killed else []:
            process.kill()

    def events():
        return [event | {"_emit_ts": ""} for event in replay(folder, **options)]

    folder, seen = scenario({"a.ndjson": LINES, "b.ndjson": timed(1, 2)}), set()
    options = {"on_bad_record": "skip", "rejects": str(tmp_path / "rejects"), "key": "part"}
    alone = events()
    monkeypatch.setenv("PLAYHEAD_CACHE_DIR", str(tmp_path / "another cache"))
    monkeypatch.setattr(scan_pool, "LARGE_LOAD_BYTES", 0)
    loaded = api.load(api.ReplayOptions(scenario=str(folder), **options), on_events=on_events)
    assert seen
    assert (running(), loaded.skipped, len(alone)) == ([], 1, 1505)
    assert events() == alone
