"""The manual's examples that need something to have been recorded, in their order."""

import re
import shlex
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.engine.support import at
from tests.messages.support import START_MS
from tests.programs import program

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    return re.sub(r" \\\n +", " ", "".join(blocks)).splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("page", ["guides/incident-replay.md", "record.md", "messages.md"])
def test_a_pages_examples_work(page, broker, hub, playhead, tmp_path):
    values = [b'{"order":%d,"createdAt":"%b"}' % (n, at(n).encode()) for n in range(90, 110)]
    times = [START_MS + n for n in range(len(values))]
    broker.produce(
        "orders", [{"value": v, "timestamp": t} for v, t in zip(values, times, strict=True)]
    )
    pq.write_table(pa.table({"timestamp": times, "value": values}), tmp_path / "incident.parquet")
    for example in examples(page):
        command = re.sub(r"(prod|staging):9092", broker.bootstrap_servers, example)
        command = re.sub(r"--namespace \S+ --hub \w+", shlex.join(hub.options), command)
        assert "windows.net" not in command
        name, *arguments = shlex.split(command)
        if name == "kcat":
            dump = subprocess.check_output([program(name), *arguments[:-2]])
            (tmp_path / arguments[-1]).write_bytes(dump)
            continue
        done = playhead(*arguments)
        assert done.returncode == 0, (example, done.stderr)
        if "eventhub" not in arguments:
            assert re.search(r"\b(20|9)\b", done.stdout + done.stderr), example
