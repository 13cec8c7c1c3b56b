"""Small files that are scanned before their turn give what each would give alone."""

import pytest

from playhead.core.errors import BadInput
from playhead.read import loading, scan_ahead
from tests.engine.support import at, ndjson, replay, timed

FILES = {f"s{number:02}.ndjson": timed(number, 30 + number, k=number % 3) for number in range(12)}


@pytest.fixture
def scanned(monkeypatch):
    """The files that were scanned ahead, in groups of two or three."""
    names, scan_files = [], scan_ahead.scan_files

    def noting(files, *keys):
        names.extend(name.rpartition("/")[2] for name, _ in files)
        return scan_files(files, *keys)

    monkeypatch.setattr(scan_ahead, "scan_files", noting)
    monkeypatch.setattr(scan_ahead, "_GROUP_BYTES", 300)
    return names


def events(folder, **options):
    return [it | {"_emit_ts": ""} for it in replay(folder, **options)]


@pytest.mark.parametrize(
    "odd",
    [
        {},
        {"s04.ndjson": ndjson([{"ts_epoch_ms": 1742275801500, "k": 1}])},
        {"s04.ndjson": timed(4, 5).rstrip()},
        {"s04.ndjson": "\ufeff" + timed(4, 5).replace("\n", "\r\n\r\n")},
        {"s04.ndjson": f'[\n{{"timestamp": "{at(4)}", "k": 1}}\n]\n'},
        {"scenario.yaml": "streams:\n  s04:\n    key: n\n"},
    ],
    ids=["alike", "other time field", "no last newline", "from Windows", "array", "other key"],
)
def test_the_events_are_the_same(scenario, scanned, tmp_path, monkeypatch, odd):
    folder = scenario(FILES | odd)
    ahead = events(folder)
    assert sorted(scanned) == sorted(FILES)
    monkeypatch.setenv("PLAYHEAD_CACHE_DIR", str(tmp_path / "another cache"))
    monkeypatch.setattr(loading, "lone_small", lambda files: [])
    assert events(folder) == ahead
    assert len(ahead) >= 2 * len(FILES) - 1


def test_a_bad_line_is_named_with_its_own_file(scenario, scanned):
    with pytest.raises(BadInput, match=r"s07\.ndjson:3: "):
        replay(scenario(FILES | {"s07.ndjson": timed(1, 2) + "{oh\n" + timed(3)}))
    assert "s07.ndjson" in scanned


def test_a_cached_load_scans_nothing_until_a_file_has_grown(scenario, scanned):
    first = events(folder := scenario(FILES))
    scanned.clear()
    assert (events(folder), scanned) == (first, [])
    with (folder / "s04.ndjson").open("a") as file:
        file.write(timed(99))
    assert events(folder)[:-1] == first
    assert "s00.ndjson" not in scanned
