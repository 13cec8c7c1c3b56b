"""A window passes over files that cannot hold it, and has the same events as without that."""

import json
from base64 import b64encode
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from playhead import api
from playhead.core.errors import BadInput
from playhead.stages import prepare
from tests.engine.delta_tables import rows
from tests.engine.support import START, at, timed, with_fixtures
from tests.messages.support import capture_file, captured

DAY = 86_400
SPELLINGS = {
    "instant": lambda times: times,
    "seconds": lambda times: times.cast(pa.timestamp("s", "Europe/Helsinki")),
    "local": lambda times: times.cast(pa.timestamp("ns")),
    "epoch": lambda times: times.cast(pa.int64()),
    "text": lambda times: pa.array([it.isoformat() for it in times.to_pylist()], pa.string()),
}


def parquet(*seconds, spelling="instant", **columns):
    table = rows(*seconds, **columns)
    table = table.set_column(0, "timestamp", SPELLINGS[spelling](table["timestamp"]))
    pq.write_table(table, out := pa.BufferOutputStream(), row_group_size=2)
    return bytes(out.getvalue())


def windowed(folder, **options):
    """The events, which must be those that all files give, and how many files were not read."""
    options = api.ReplayOptions(scenario=str(folder), **options)
    whole, pruned = (api.load(options, window_only=it) for it in (False, True))
    assert events_of(pruned) == events_of(whole)
    return [it["n"] for it in events_of(pruned)], pruned.unread


def events_of(loaded):
    batches = prepare(loaded).timeline.batches()
    return [json.loads(line) for batch in batches for line in batch.tagged(b"").to_pylist()]


def days(count=10, **how):
    return {f"d/{day}.parquet": parquet(day * DAY, day * DAY + 60, **how) for day in range(count)}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_parquet_statistics_keep_files_out(scenario, spelling):
    folder = scenario(days(spelling=spelling))
    found, unread = windowed(folder, start=at(5 * DAY + 1), end=at(5 * DAY + 3600))
    assert (found, unread) == ([5 * DAY + 60], 8 if spelling == "text" else 9)


def test_a_delta_log_keeps_files_out_without_a_look_at_them(tmp_path):
    mapping = {"delta.columnMapping.mode": "name"}
    for day in range(4):
        write_deltalake(tmp_path / "t", rows(day * DAY), mode="append", configuration=mapping)
    window = {"start": at(2 * DAY), "end": at(2 * DAY + 1)}
    assert windowed(tmp_path / "t", **window) == ([2 * DAY], 3)
    for file in tmp_path.glob("t/**/*.parquet"):
        if pq.read_table(file).column(1).to_pylist() != [2 * DAY]:
            file.write_bytes(b"not read")
    options = api.ReplayOptions(scenario=str(tmp_path / "t"), **window)
    assert len(events_of(api.load(options, window_only=True))) == 1


def test_an_offset_counts_from_the_first_event_that_the_filter_keeps(scenario):
    found, unread = windowed(scenario(days()), where=[f"n>{DAY}"], start="+3d", end="+3d1s")
    assert (found, unread) == ([4 * DAY + 60], 7)


def test_priming_sees_every_earlier_file(scenario):
    files = days(k=["a", "a"]) | {"d/x.parquet": parquet(30, k=["rare"])}
    found, unread = windowed(scenario(files), key="k", prime=True, start=at(DAY * 3), end="+3d1s")
    assert (found, unread) == ([30, 2 * DAY + 60, 3 * DAY], 6)


def test_a_folder_s_type_is_decided_from_all_folders(scenario):
    files = {f"zip={it}/a.parquet": parquet(n * DAY) for n, it in enumerate(["007", "1", "2"])}
    assert windowed(scenario(files), start=at(2 * DAY)) == ([2 * DAY], 1)


def test_a_field_that_only_other_files_have_is_not_misspelt(scenario):
    folder = scenario(days(3) | {"d/x.parquet": parquet(0, rare=[1])})
    assert windowed(folder, drop=["rare"], start=at(2 * DAY + 1))[0] == [2 * DAY + 60]
    with pytest.raises(BadInput, match="no record has a field"):
        api.load(api.ReplayOptions(scenario=str(folder), key="x", start="+2d"), window_only=True)


def test_an_empty_window_still_knows_when_there_are_events(scenario):
    options = api.ReplayOptions(scenario=str(scenario(days())), start=at(20 * DAY))
    whole = api.merge(api.load(options, window_only=True))
    assert (len(whole), whole.last - whole.first) == (4, (9 * DAY + 60) * 10**9)


def test_beside_messages_with_offsets_no_file_is_passed_over(scenario):
    folder = scenario(days(3) | {"t/0_a.json": '{"n": -1}'})
    assert windowed(folder, start="+2d") == ([2 * DAY, 2 * DAY + 60], 0)


def hub_file(partition, named, *seconds):
    """As IoT Hub routes messages to storage."""
    lines = (
        {
            "EnqueuedTimeUtc": at(it),
            "Properties": {},
            "SystemProperties": {"connectionDeviceId": "pump", "enqueuedTime": at(it)},
            "Body": b64encode(json.dumps({"n": it, "seen": at(-it)}).encode()).decode(),
        }
        for it in seconds
    )
    name = f"space/hub/{partition}/{START + timedelta(seconds=named):%Y/%m/%d/%H/%M}.json"
    return {name: "".join(json.dumps(line) + "\n" for line in lines)}


def hub(hours=12):
    named = [(partition, hour * 3600) for partition in (0, 1) for hour in range(hours)]
    return {k: v for p, it in named for k, v in hub_file(p, it, it + p, it + 840).items()}


def test_a_hub_s_folders_are_one_stream_wherever_the_scenario_begins(scenario):
    folder = scenario(hub(2))
    for root in ("", "space", "space/hub"):
        timeline = api.merge(api.load(api.ReplayOptions(scenario=str(folder / root))))
        assert timeline.counts() == {"hub": 8}


def test_a_hub_s_files_are_passed_over_by_their_names(scenario):
    folder = scenario(hub())
    assert windowed(folder, start=at(7800), end=at(10_801)) == ([8040, 8040, 10_800], 20)
    assert windowed(folder, start="+2h10m", end="+3h1s") == ([8040, 8040, 10_800], 18)
    assert windowed(folder, time_field="seen", start=at(-1)) == ([1, 0], 0)


def test_a_window_of_a_capture_opens_only_its_own_files_and_the_next(scenario):
    def file(minute):
        start = START + timedelta(minutes=minute)
        content = capture_file([captured(minute, b'{"n":%d}' % minute, at=start)])
        return f"space/hub/3/{start:%Y/%m/%d/%H/%M/%S}.avro", content

    folder = scenario(dict(map(file, range(0, 600, 20))))
    window = {"start": at(3600 * 4), "end": at(3600 * 5)}
    assert windowed(folder, **window) == ([240, 260, 280], 27)
    for minute in (*range(0, 240, 20), *range(300, 600, 20)):
        (folder / file(minute)[0]).write_bytes(b"Obj\x01 cut")
    options = api.ReplayOptions(scenario=str(folder), **window)
    assert len(events_of(api.load(options, window_only=True))) == 3


def test_messages_that_were_written_late_are_found(scenario):
    files = hub_file(0, 0, 0) | hub_file(0, 9000, 4000) | hub_file(0, 9300, 4001, 9300)
    files |= hub_file(0, 9600, 9600)
    assert windowed(scenario(files), start=at(3600), end=at(7200)) == ([4000, 4001], 2)


def test_records_in_such_folders_are_never_passed_over_by_name(scenario):
    folder = scenario({f"hub/0/2020/01/0{day}/00/00.json": timed(day) for day in (1, 2)})
    assert windowed(folder, start=at(0), end=at(9)) == ([0, 0], 0)


hours = st.integers(0, 200).map(lambda it: it * 3600)


@seed(17)
@settings(with_fixtures, max_examples=40, deadline=None)
@given(
    st.lists(st.lists(hours, max_size=4), min_size=1, max_size=5),
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(["", "Asia/Tokyo", "America/Denver"]),
    st.tuples(hours, hours).map(sorted),
    st.booleans(),
)
def test_any_window_has_the_same_events(scenario, files, spelling, zone, bounds, as_offsets):
    folder = scenario(
        {f"{n}/a.parquet": parquet(*it, spelling=spelling) for n, it in enumerate(files)}
    )
    start, end = (f"+{it}s" if as_offsets else at(it) for it in bounds)
    windowed(folder, start=start, end=end, timezone=zone)
