import pytest

from playhead.shape import copies, disturbed, view
from tests.engine.conftest import _own_folder, scenario, tiny_memory

__all__ = ["_own_folder", "scenario", "tiny_memory"]


@pytest.fixture(autouse=True)
def _mask_key(monkeypatch):
    monkeypatch.setenv("PLAYHEAD_MASK_KEY", "a key for tests")


@pytest.fixture(params=["whole", "in small pieces"])
def any_memory(request, monkeypatch):
    """Once as it is, and once with a few events in each span, block and batch."""
    if request.param != "whole":
        request.getfixturevalue("tiny_memory")
        monkeypatch.setattr(view, "BATCH_BYTES", 300)
        monkeypatch.setattr(copies, "BATCH_BYTES", 300)
        monkeypatch.setattr(copies, "SPAN_EVENTS", 11)
        monkeypatch.setattr(disturbed, "_BLOCK_BYTES", 250)
