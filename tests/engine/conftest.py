import itertools

import pytest

from playhead.order import span, span_index
from playhead.read import growth
from playhead.read.formats import ndjson
from playhead.tape import writer
from tests.engine.support import write


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLAYHEAD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(growth, "QUIET_SECONDS", 0)


@pytest.fixture
def scenario(tmp_path):
    """Writes the given files into a new scenario, which is always called `demo`."""
    numbers = itertools.count()
    return lambda files: write(tmp_path / str(next(numbers)) / "demo", files)


@pytest.fixture
def tiny_memory(monkeypatch):
    """A few dozen events now take the path of an input that is larger than memory."""
    monkeypatch.setattr(ndjson, "PIECE_BYTES", 200)
    monkeypatch.setattr(writer, "SORT_BYTES", 400)
    monkeypatch.setattr(writer, "BLOCK_ROWS", 3)
    monkeypatch.setattr(span_index, "SPAN_EVENTS", 7)
    monkeypatch.setattr(span_index, "_EVENTS_PER_RUN", 0)
    monkeypatch.setattr(span, "_BATCH_BYTES", 150)
    monkeypatch.setattr(span, "_BYTES_PER_RUN", 0)
