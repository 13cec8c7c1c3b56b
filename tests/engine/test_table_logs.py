"""A table's own log says which rows count."""

import json
import shutil
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from playhead import api
from playhead.backfill.slicing import DAY, Grid, missing_slices
from playhead.core.errors import BadInput
from tests.engine.delta_tables import actions, commit, delete_by_vector, protocol, rows
from tests.engine.support import START_NS, at, payload, replay, schedule_of, timed, write


@pytest.fixture
def table(tmp_path):
    return tmp_path / "a plant #1" / "pumps"


def numbers(scenario, **options):
    return [event["n"] for event in replay(scenario, **options)]


def as_sent(scenario):
    events = [(payload(it), it["_event_id"]) for it in replay(scenario)]
    return events, schedule_of(scenario).timeline.digests()


def test_deleted_and_updated_rows_are_not_played(table):
    changes = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(table, rows(0, 1, level=[1, 1]), configuration=changes)
    write_deltalake(table, rows(2, 3, level=[1, 1]), mode="append")
    DeltaTable(table).delete("n = 1")
    DeltaTable(table).update(new_values={"level": 9}, predicate="n = 2")
    assert (table / "_change_data").is_dir()
    for scenario in (table, table.parent):
        played = [(it["_stream"], it["n"], it["level"]) for it in replay(scenario)]
        assert played == [("pumps", 0, 1), ("pumps", 2, 9), ("pumps", 3, 1)]
    passed_over = api.load(api.ReplayOptions(scenario=str(table))).passed_over
    assert list(passed_over.values()) == ["not in its table's log"] * 2


def test_a_checkpoint_stands_for_the_commits_before_it(table):
    write_deltalake(table, rows(0))
    write_deltalake(table, rows(1), mode="overwrite")
    DeltaTable(table).create_checkpoint()
    write_deltalake(table, rows(2), mode="append")
    (table / "_delta_log" / f"{0:020}.json").unlink()
    assert numbers(table) == [1, 2]


def test_partitions_have_the_types_and_values_of_the_table(table):
    sites = ["007", "a b/c%20=ä", None]
    days = [date(2025, 3, 18)] * 3
    write_deltalake(table, rows(0, 1, 2, site=sites, day=days), partition_by=["site", "day"])
    assert [(it["site"], it["day"]) for it in replay(table)] == [(it, "2025-03-18") for it in sites]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_have_their_present_names(table, mode):
    nested = {"at": [{"x": 1}, None], "parts": [[{"y": 2}], None], "site": ["a", "b"]}
    mapping = {"delta.columnMapping.mode": mode}
    write_deltalake(table, rows(0, 1, **nested), partition_by=["site"], configuration=mapping)
    replay(table)
    [metadata] = actions(table, "metaData")
    renamed = metadata["schemaString"].replace('"name":"x"', '"name":"east"')
    commit(table, {"metaData": metadata | {"schemaString": renamed}})
    assert [(it["n"], it["at"], it["parts"], it["site"]) for it in replay(table)] == [
        (0, {"east": 1}, [{"y": 2}], "a"),
        (1, None, None, "b"),
    ]


def test_deletion_vectors_hold_also_for_a_file_that_is_cached(table):
    count = 40_000  # more than one batch
    write_deltalake(table, rows(*range(count), site=["a%20b c"] * count), partition_by=["site"])
    assert len(schedule_of(table).timeline) == count
    add = delete_by_vector(table, actions(table, "add")[0], [1, 20_000])
    assert numbers(table) == [n for n in range(count) if n not in (1, 20_000)]
    delete_by_vector(table, add, list(range(4000)))
    assert numbers(table, end=at(4002)) == [4000, 4001]


def test_a_compaction_changes_no_event_id_and_no_digest(table):
    tags = pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64()))
    write_deltalake(table, rows(0, 1, tags=tags))
    write_deltalake(table, rows(2, 2, note=["x", "x"]), mode="append", schema_mode="merge")
    before = as_sent(table)
    assert DeltaTable(table).optimize.compact()["numFilesRemoved"] == 2
    assert as_sent(table) == before
    assert before[0][0][0] == {
        "timestamp": at(0)[:-1] + ".000000Z",
        "n": 0,
        "tags": {"a": 1},
        "note": None,
    }


def test_a_row_has_the_id_that_its_parquet_file_gives_it(table, tmp_path):
    data = rows(0, 1, site=["x", "y"], line=[1, 2], level=[1.0, None], at=[{"a": [1]}, None])
    write_deltalake(table, data, partition_by=["site", "line"])
    plain = shutil.copytree(table, tmp_path / "pumps", ignore=shutil.ignore_patterns("_delta_log"))
    assert as_sent(table) == as_sent(plain)


def test_spark_s_old_timestamps_are_instants(table):
    never = pa.array([datetime(9999, 12, 31, tzinfo=UTC)], pa.timestamp("us", "UTC"))
    write_deltalake(table, rows(0, until=never))
    before = as_sent(table)
    [file] = table.glob("*.parquet")
    pq.write_table(
        pq.read_table(file), file, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert as_sent(table) == before


def test_each_table_of_a_lakehouse_is_a_stream(tmp_path):
    write_deltalake(tmp_path / "lake/Tables/dbo/pumps", rows(0))
    write_deltalake(tmp_path / "lake/Tables/dbo/valves", rows(1))
    DeltaTable.create(tmp_path / "lake/Tables/dbo/unused", rows().schema)
    assert schedule_of(tmp_path / "lake").timeline.counts() == {
        "pumps": 1,
        "unused": 0,
        "valves": 1,
    }


def test_the_log_decides_for_listed_files_too(table):
    write_deltalake(table, rows(0))
    write_deltalake(table, rows(1), mode="overwrite")
    write(table.parent, {"scenario.yaml": "streams: {p: {files: pumps/*.parquet}}"})
    assert schedule_of(table.parent).timeline.counts() == {"p": 1}


def test_a_partition_is_not_played_without_its_log(table):
    write_deltalake(table, rows(0, site=["a"]), partition_by=["site"])
    with pytest.raises(BadInput, match="partition of a table") as raised:
        replay(table / "site=a")
    assert numbers(raised.value.hints[0].value) == [0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda it: commit(it, protocol("futureFeature")), "cannot be read: .*futureFeature"),
        (lambda it: (it / "_delta_log" / f"{1:020}.json").unlink(), "cannot be read"),
        (lambda it: (it / "_delta_log" / f"{2:020}.json").write_text("{"), "cannot be read"),
        (lambda it: next(it.glob("*.parquet")).unlink(), "in its table's log, but not among"),
        (lambda it: [file.unlink() for file in it.glob("*.parquet")], "in its table's log"),
    ],
)
def test_a_table_that_cannot_be_read_whole_is_refused(table, damage, cause):
    for second in range(3):
        write_deltalake(table, rows(second), mode="append")
    damage(table)
    write(table.parent, {"other.ndjson": timed(0)})
    with pytest.raises(BadInput, match=f"^pumps.*{cause}"):
        replay(table.parent)
    assert numbers(table.parent, stream=["other"]) == [0]


def batch(*paths):
    added = ({"path": f"file:///out/sink/{it}", "size": 1, "action": "add"} for it in paths)
    return "\n".join(["v1", *map(json.dumps, added)])


def test_a_spark_stream_plays_only_the_files_of_its_log(scenario):
    files = {f"sink/part-0000{n}-c000.json": timed(n, id=n) for n in range(2)}
    folder = scenario(files | {"sink/_spark_metadata/0": batch("part-00001-c000.json")})
    assert [event["id"] for event in replay(folder)] == [1]


def test_a_compacted_spark_log_lists_partitions(scenario):
    files = {f"site={site}/part-0.json": timed(n, id=n) for n, site in enumerate(["a b", "b", "c"])}
    files["_spark_metadata/8"] = batch("site=b/part-0.json")
    files["_spark_metadata/9.compact"] = batch("site=a%20b/part-0.json")
    files["_spark_metadata/10"] = batch("site=c/part-0.json")
    assert [event["id"] for event in replay(scenario(files))] == [0, 2]
    with pytest.raises(BadInput, match="batch 11 is missing"):
        replay(scenario(files | {"_spark_metadata/12": batch()}))


@pytest.mark.parametrize(
    ("kind", "log"),
    [("Iceberg", "metadata/00001-abc.metadata.json"), ("Hudi", ".hoodie/hoodie.properties")],
)
def test_other_tables_with_a_log_are_refused(scenario, kind, log):
    folder = scenario({f"t/{log}": "{}", "t/data/0.ndjson": timed(0), "a.ndjson": timed(1, 2)})
    with pytest.raises(BadInput, match=f"^t: is an Apache {kind} table") as raised:
        replay(folder)
    with pytest.raises(BadInput, match=kind):
        replay(folder / "t")
    write(folder, {"scenario.yaml": f"ignore: {raised.value.hints[0].value}"})
    assert numbers(folder) == [0, 1]


def test_the_markers_of_databricks_leave_out_failed_and_overwritten_files(scenario):
    parts = [f"part-00000-tid-{n}-abc-c000.json" for n in range(3)]
    files = {name: timed(n, id=n) for n, name in enumerate(parts)}
    files |= {f"_started_{n}": "" for n in range(3)}
    files["_committed_0"] = json.dumps({"added": parts[:1], "removed": []})
    files["_committed_1"] = json.dumps({"added": parts[1:2], "removed": parts[:1]})
    folder = scenario({f"t/day=1/{name}": content for name, content in files.items()})
    assert [(it["_stream"], it["id"]) for it in replay(folder)] == [("t", 1)]


def test_a_backfill_has_nothing_to_send_after_a_compaction(table):
    def missing(delivered):
        timeline, grid = schedule_of(table).timeline, Grid(DAY, ZoneInfo("UTC"))
        return missing_slices(timeline, delivered, START_NS - DAY, START_NS + 9 * DAY, grid)

    for seconds in ((0, 86_400), (1, 2 * 86_400), (2,)):
        write_deltalake(table, rows(*seconds), mode="append")
    assert len(delivered := missing([])) == 3
    DeltaTable(table).optimize.compact()
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert missing(delivered) == []
    write_deltalake(table, rows(86_401), mode="append")
    assert [it.start for it in missing(delivered)] == [delivered[1].start]
