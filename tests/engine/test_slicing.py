import json
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playhead.api import BadInput, ReplayOptions, StdoutTarget, load, merge
from playhead.backfill.ledger import Entry, Ledger, Sending
from playhead.backfill.options import DAY
from playhead.backfill.slicing import Grid, Slice, missing_slices
from tests.orchestration.recordings import START, append

SECOND, HOUR = 10**9, 3600 * 10**9
ORIGIN = int(START.timestamp()) * SECOND
# Among them: clocks that change at midnight, by half an hour, and by a whole day.
ZONES = ["UTC", "Europe/Helsinki", "America/Sao_Paulo", "America/Havana", "America/St_Johns"]
ZONES += ["Australia/Lord_Howe", "Pacific/Apia"]
grids = st.builds(
    Grid,
    st.sampled_from([HOUR, 5 * HOUR, DAY, 2 * DAY, 7 * DAY]),
    st.sampled_from(ZONES).map(ZoneInfo),
)


def instant(text):
    return int(datetime.fromisoformat(text).timestamp()) * SECOND


class Record(Ledger):
    def slices(self):
        return [entry.slice for entry in self.entries()]

    def add_slice(self, piece):
        self.add([Entry(piece, Sending())])


def record_in(pages):
    def write(name, page):
        assert len(json.dumps(page)) <= 5000
        pages[name] = json.dumps(page)

    return Record("ships", StdoutTarget(), lambda name: json.loads(pages.get(name, "null")), write)


@pytest.mark.parametrize(
    ("zone", "noon", "hours"),
    [
        ("Europe/Helsinki", "2025-03-30T12:00+03:00", 23),
        ("Europe/Helsinki", "2025-10-26T12:00+02:00", 25),
        ("America/Sao_Paulo", "2018-11-04T12:00-02:00", 23),
        ("Australia/Lord_Howe", "2025-04-06T12:00+10:30", 24.5),
    ],
)
def test_a_day_on_which_the_clocks_change_is_one_slice(zone, noon, hours):
    start, end = Grid(DAY, ZoneInfo(zone)).around(instant(noon))
    assert (end - start, end) == (hours * HOUR, instant(noon) + 12 * HOUR)


@given(grids, st.integers(2005, 2030))
@settings(max_examples=25)
def test_a_year_of_slices_has_no_gap_and_no_overlap(grid, year):
    start, end = grid.around(instant(f"{year}-01-01T00:00Z"))
    for _ in range(366 * DAY // grid.length):
        assert start < end
        assert grid.around(start) == grid.around(end - 1) == (start, end)
        assert grid.around((start + end) // 2) == (start, end)
        following = grid.around(end)
        assert following[0] == end
        start, end = following


@pytest.mark.parametrize("day", ["2011-12-29", "2010-11-06"])
@pytest.mark.parametrize("zone", ["Pacific/Apia", "America/St_Johns"])
def test_a_skipped_or_repeated_date_lies_in_one_slice(zone, day):
    grid, first = Grid(DAY, ZoneInfo(zone)), instant(f"{day}T00:00Z")
    for moment in range(first, first + 3 * DAY, HOUR // 4):
        start, end = grid.around(moment)
        assert start <= moment < end


hours = st.integers(0, 40 * 24)
arrivals = st.lists(st.tuples(st.sampled_from("ab"), hours), max_size=6)
nights = st.lists(st.tuples(arrivals, grids, hours, hours), min_size=1, max_size=4)


def events_in(timeline):
    return {id for batch in timeline.batches() for id in batch.event_ids().to_pylist()}


@given(nights)
@settings(max_examples=40)
def test_whatever_the_ranges_and_grids_the_target_ends_up_with_everything(nights):
    pages, target = {}, set()
    with TemporaryDirectory() as folder:
        append(Path(folder, "a.ndjson"), [0])
        for arrived, grid, *bounds in nights:
            for stream, hour in arrived:
                append(Path(folder, f"{stream}.ndjson"), [hour * 3600])
            timeline = merge(load(ReplayOptions(scenario=folder)))
            start, end = sorted(ORIGIN + hour * HOUR for hour in bounds)
            record, reached = record_in(pages), start
            for piece in missing_slices(timeline, record.slices(), start, end, grid):
                assert reached <= piece.start < piece.end <= min(grid.around(piece.start)[1], end)
                target |= events_in(timeline.between(piece.start, piece.end).only(piece.digests))
                record.add_slice(piece)
                reached = piece.end
            assert events_in(timeline.between(start, end)) <= target
            other = Grid(3 * HOUR, ZoneInfo("Asia/Kathmandu"))
            assert missing_slices(timeline, record_in(pages).slices(), start, end, other) == []


def test_after_five_years_of_nights_a_late_record_costs_its_own_day_and_stream(tmp_path):
    days, grid, pages = 5 * 365, Grid(DAY, ZoneInfo("UTC")), {}
    for stream in "ab":
        append(tmp_path / "s" / f"{stream}.ndjson", range(0, days * 86_400, 43_200))

    def plan():
        timeline = merge(load(ReplayOptions(scenario=str(tmp_path / "s"))))
        return missing_slices(
            timeline, record_in(pages).slices(), ORIGIN, ORIGIN + days * DAY, grid
        )

    record = record_in(pages)
    for piece in (first := plan()):
        record.add_slice(piece)
    assert (len(first), plan()) == (days, [])
    append(tmp_path / "s" / "b.ndjson", [2 * 86_400 + 5])
    assert [(it.start, list(it.digests)) for it in plan()] == [(ORIGIN + 2 * DAY, ["b"])]


def test_a_slice_of_a_thousand_streams_fits_the_variables():
    digests, pages = {f"sensör {n}" * 5: f"{n:016x}" for n in range(1000)}, {}
    record_in(pages).add_slice(Slice(ORIGIN, ORIGIN + DAY, digests))
    read = record_in(pages).slices()
    assert {name: mark for piece in read for name, mark in piece.digests.items()} == digests


def test_two_backfills_keep_each_others_slices():
    pages = {}
    one, other = record_in(pages), record_in(pages)
    slices = [Slice(ORIGIN + n * DAY, ORIGIN + (n + 1) * DAY, {"a": f"{n}"}) for n in range(200)]
    for piece, record in zip(slices, [one, other] * 100, strict=True):
        record.add_slice(piece)
    assert record_in(pages).slices() == slices


def test_a_stored_record_is_read_and_a_later_version_refused():
    stored = Path(__file__).parents[1] / "stored" / "backfill-record-v1.json"
    pages = {name: json.dumps(page) for name, page in json.loads(stored.read_bytes()).items()}
    first = Slice(ORIGIN, ORIGIN + DAY, {"ais": "0f3a9c41d2e87b65", "mac": "b7d01e5a44c3f928"})
    assert record_in(pages).slices()[0] == first
    later = {name: page.replace('"version": 1', '"version": 3') for name, page in pages.items()}
    with pytest.raises(BadInput, match=r"version 3.*Upgrade Playhead"):
        record_in(later)
