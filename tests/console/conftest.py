import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from playhead.read.scenarios import BUNDLED
from tests.console.serving import Console
from tests.standins.command import Playhead


@pytest.fixture(scope="package")
def _shared(tmp_path_factory):
    """One server for most tests. Its clock falls silent soon, and its one target is a file."""
    home = tmp_path_factory.mktemp("console")
    folder = shutil.copytree(BUNDLED, home / "scenarios")
    with closing(Playhead(home)) as command:
        options = ["--target", "file", "--output", "sent.ndjson", "--clock-silence", "0.5s"]
        yield Console(command, Path(folder), *options)


@pytest.fixture
def console(_shared):
    yield _shared
    assert _shared.http.delete("/reset").status_code == 204
    said = _shared.log.read_text(encoding="utf-8")
    assert "Traceback" not in said, said
    assert "Warning" not in said, said


@pytest.fixture
def sent(console):
    """`sent()` is what the file has got in this test, and `sent("at")` one field of each."""
    path = console.folder.with_name("sent.ndjson")
    start = path.stat().st_size

    def events(field=None):
        with path.open("rb") as file:
            file.seek(start)
            whole = [json.loads(line) for line in file if line.endswith(b"\n")]
        return [event[field] for event in whole] if field else whole

    return events


@pytest.fixture
def serve(playhead, tmp_path):
    """Starts a server of the test's own, on an empty folder."""
    (tmp_path / "scenarios").mkdir()
    return lambda *options, **how: Console(playhead, tmp_path / "scenarios", *options, **how)
