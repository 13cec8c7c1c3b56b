"""Inputs that are easily held whole, at their real size."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.engine.support import START_NS, at

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

# Prints the most memory, in kB, that a replay has had.
MEASURED = """
import atexit, pathlib, sys
from playhead.cli.app import main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0], file=sys.stderr))
main()
"""


def text(head, row, tail=""):
    def write(path, count):
        with path.open("w") as file:
            file.write(head)
            file.writelines(row % n for n in range(count))
            file.write(tail)

    return write


def repeated(size):
    def write(path, count):
        texts = pa.DictionaryArray.from_arrays([0] * count, ["x" * size])
        table = pa.table({"timestamp": [START_NS + n for n in range(count)], "text": texts})
        pq.write_table(table, path, store_schema=False)

    return write


POINT = json.dumps({"timestamp": at(0), "type": "Feature", "properties": {"pad": "x" * 900}})
FEATURES = text('{"type":"FeatureCollection","features":[', POINT[:-1] + ',"id":%d},', POINT + "]}")
INPUTS = {
    "instant.csv": (text("timestamp,n\n", f"{at(0)},%d\n"), 5_000_000, 0),
    "date.csv": (text("timestamp,n\n", "2025-03-18,%d\n"), 2_000_000, 0),
    "instant.ndjson": (text("", '{"timestamp":"2025-03-18","n":%d}\n'), 3_000_000, 0),
    "long.parquet": (repeated(40_000), 20_000, 0),
    "many.parquet": (repeated(2000), 300_000, 0),
    "map.geojson": (FEATURES, 300_000, 1),
    "array.json": (text("[", POINT[:-1] + ',"id":%d},', POINT + "]"), 300_000, 1),
}


@pytest.mark.parametrize("name", INPUTS)
def test_every_event_is_played_in_under_400_mb(tmp_path, name):
    write, count, more = INPUTS[name]
    write(tmp_path / name, count)
    command = [sys.executable, "-c", MEASURED, "replay", "--scenario", tmp_path / name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        lines = sum(it.count(b"\n") for it in iter(lambda: run.stdout.read(2**20), b""))
        told = run.stderr.read().decode()
    assert (run.returncode, lines) == (0, count + more), told
    assert int(told.split()[-1]) < 400_000
