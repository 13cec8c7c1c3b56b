import pytest

from playhead.read import growth


@pytest.fixture(autouse=True)
def no_wait_for_writers(monkeypatch):
    """A file that was just written, and ends in mid-line, would be watched for a second."""
    monkeypatch.setattr(growth, "QUIET_SECONDS", 0)
