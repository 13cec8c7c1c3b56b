import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.support import START_NS, at, ndjson, replay, schedule_of, timed, with_fixtures


def ids(folder, **options):
    return [event["_event_id"] for event in replay(folder, **options)]


def identical(times):
    return ndjson({"timestamp": at(time)} for time in times)


TIMES = st.lists(st.integers(0, 6), min_size=1, max_size=25)


@with_fixtures
@given(TIMES, TIMES, TIMES)
def test_ids_are_unique_and_outlast_added_records(scenario, tiny_memory, first, second, added):
    before = ids(scenario({"a/1.ndjson": identical(first), "a/2.ndjson": identical(second)}))
    after = ids(scenario({"a/all.ndjson": identical(added + second + first)}))
    assert len(set(before)) == len(first + second)
    assert len(set(after)) == len(first + second + added)
    assert set(before) < set(after)


def test_ids_outlast_another_window_selection_key_and_compression(scenario):
    files = {"a.ndjson": timed(0, 1, 2), "b.ndjson": timed(0, 1, 2)}
    whole = ids(scenario(files))
    assert len(set(whole)) == 6
    assert ids(scenario(files), stream=["b"], start=at(1), key="n") == [whole[3], whole[5]]
    assert ids(scenario({"a.jsonl.gz": gzip.compress(files["a.ndjson"].encode())})) == whole[::2]


def test_ids_differ_by_content_scenario_pass_and_retimed_run(scenario):
    folder = scenario({"a.ndjson": timed(0, 1)})
    seen = ids(folder, passes=3) + ids(scenario({"a.ndjson": timed(0, 1, x=1)}))
    seen += ids(folder, retime="shift") + ids(folder, retime="shift") + ids(folder, retime="wall")
    seen += ids(folder.rename(folder.with_name("other")))
    assert len(set(seen)) == 16


def test_ids_are_the_same_in_every_release(scenario):
    """Consumers and checkpoints hold these."""
    folder = scenario({"a.ndjson": identical([0, 0]), "b.csv": f"timestamp,v\n{at(1)},7\n"})
    assert ids(folder, passes=2) == [
        "c5dac66646449dd87f90aec1236a2f78",
        "c5dac66646449dd8827d419356b4e449",
        "d500103be104f46fa37953439da00ea7",
        "eab95f85ab604f787f90aec1236a2f78",
        "eab95f85ab604f78827d419356b4e449",
        "fadfa8594621a60fa37953439da00ea7",
    ]


def test_a_csv_id_outlasts_a_row_that_changes_its_columns_type(scenario):
    rows = f"timestamp,code\n{at(0)},12\n"
    before, after = (replay(scenario({"a.csv": text})) for text in (rows, f"{rows}{at(1)},x\n"))
    assert (before[0]["code"], after[0]["code"]) == (12, "12")
    assert before[0]["_event_id"] == after[0]["_event_id"]


def test_a_replay_of_a_replay_gets_new_control_fields(scenario):
    first = replay(scenario({"a.ndjson": timed(0)}))
    (second,) = replay(scenario({"b.ndjson": ndjson(first)}))
    assert (second["_stream"], second["_scenario"], second["n"]) == ("b", "demo", 0)
    assert second["_event_id"] != first[0]["_event_id"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", second["_emit_ts"])


def varied_files():
    """Repeats at a crowded instant, disorder, mended lines, a table and many small files."""
    crowd = [{"timestamp": at(5), "v": number * number % 9973} for number in range(40_000)]
    odd = f' {{"timestamp": "{at(2)}", "v": NaN, "_stream": "old"}} \r\n'
    return {
        "crowd/1.ndjson": ndjson(crowd),
        "crowd/2.ndjson": ndjson(crowd[:9000]) + timed(6, 7),
        "odd.ndjson": '{"__meta__": 1}\n' + timed(9, 1, 5, text="é" * 99) + odd * 2,
        "table.csv": f"timestamp,v\n{at(5)},1\n{at(5)},1\n{at(3)},2\n",
        **{f"many/{number:03}.ndjson": timed(number % 7, 8).rstrip() for number in range(100)},
    }


def test_fingerprints_and_digests_are_those_that_version_1_stored(scenario):
    whole = schedule_of(scenario(varied_files())).timeline
    part = whole.between(START_NS + 3 * 10**9, START_NS + 6 * 10**9)
    assert [(it.fingerprint, it.digests()) for it in (whole, part)] == [
        (
            "840285297a4817adf4bfafeba0128534",
            {
                "crowd": "8652c3dceb15575c",
                "many": "7871aba3acd2340b",
                "odd": "5b39243ae0494324",
                "table": "71af6e134d2bf56a",
            },
        ),
        (
            "b924c8daf4335a90c55ef099693f2457",
            {
                "crowd": "63daeab644023b81",
                "many": "46e69bca1bcd01f8",
                "odd": "2b8cc0937258be33",
                "table": "71af6e134d2bf56a",
            },
        ),
    ]


def test_one_record_in_folders_that_give_the_time_is_two_events(scenario):
    folder = scenario({f"a/day=2025-03-{day}/part.ndjson": '{"v": 1}\n' for day in (17, 18)})
    both = ids(folder, time_field="day")
    assert len(set(both)) == 2
    assert ids(folder, time_field="day", start="2025-03-18") == both[1:]


@pytest.mark.parametrize("name", ["a.ndjson", "a.csv"])
def test_one_record_in_both_hours_of_a_clock_change_is_two_events(scenario, name):
    times = [f"2025-10-26 {it}" for it in ("02:45", "03:00", "03:30", "03:00", "03:30", "04:00")]
    lines = ndjson({"timestamp": it} for it in times)
    folder = scenario({name: lines if "json" in name else "\n".join(["timestamp", *times, ""])})
    found = ids(folder, timezone="Europe/Helsinki")
    assert len(set(found)) == 6
    assert [*found[:3], found[5]] == [ids(folder)[row] for row in (0, 1, 3, 5)]
